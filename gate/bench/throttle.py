"""Backing off when a provider struggles. No I/O."""

import re
from collections.abc import Iterable

from gate.model.trial import Trial

_RATE_LIMIT = re.compile(r"\b(?:429|529)\b|rate.?limit|too many requests|overloaded", re.IGNORECASE)
_PASSING_FAULT = re.compile(
    r"\b50[0234]\b|quota|unavailable|capacity|connect|time.?out|timed.out|temporar", re.IGNORECASE
)
_LONGEST_WAIT_SECONDS = 60  # Providers count their limits by the minute.
_SHORT_WAIT = 0.05  # Waiting seldom cures a crash, and the author is waiting too.


def _said(trial: Trial) -> str:
    return f"{trial.detail}\n{trial.output}"


def wait_before(retried: Iterable[Trial], first_wait: float) -> float:
    """The seconds to wait before these void trials run again."""

    def wait(trial: Trial) -> float:
        seconds: float = min(first_wait * 2**trial.request.attempt, _LONGEST_WAIT_SECONDS)
        passing = _RATE_LIMIT.search(_said(trial)) or _PASSING_FAULT.search(_said(trial))
        return seconds if passing else seconds * _SHORT_WAIT

    return max(map(wait, retried), default=0)


class Throttle:
    """Halves the batches in flight after a rate limit, and adds one back after a clean batch."""

    def __init__(self, most: int) -> None:
        self._most = self.allowed = most

    def note(self, trials: Iterable[Trial]) -> None:
        if any(trial.status == "void" and _RATE_LIMIT.search(_said(trial)) for trial in trials):
            self.allowed = max(1, self.allowed // 2)
        else:
            self.allowed = min(self._most, self.allowed + 1)
