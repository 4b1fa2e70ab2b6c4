"""What a run may still spend."""

import time
from collections.abc import Callable, Sequence

from gate.model.policy import Policy
from gate.model.trial import Request, Trial


class Budget:
    """Call `grant` before trials start and `charge` as each one ends. It holds no lock.

    A granted trial counts at once, so batches that run side by side cannot overspend the trials.
    """

    def __init__(
        self,
        policy: Policy,
        clock: Callable[[], float] = time.monotonic,
        started: float | None = None,
    ) -> None:
        self._policy = policy
        self._clock = clock
        self._started = clock() if started is None else started
        self._running: set[Request] = set()
        self._finished = 0
        self._priced = 0
        self._dollars = 0.0
        self.reason = ""
        """Which budget ran out, in words. Empty until one does."""

    def grant(self, requests: Sequence[Request]) -> int:
        """How many of these, from the first, may start. A pair is never split."""
        granted = len(requests)
        for room, reason in self._limits():
            if room < granted:
                granted, self.reason = max(0, room), reason
        if 0 < granted < len(requests) and _paired(requests[granted - 1], requests[granted]):
            granted -= 1
        self._running.update(requests[:granted])
        return granted

    def charge(self, trial: Trial) -> None:
        self._running.discard(trial.request)
        if trial.status == "unrun":
            return
        self._finished += 1
        if trial.cost_usd is not None:
            self._priced += 1
            self._dollars += trial.cost_usd

    def seconds_left(self) -> float | None:
        minutes = self._policy.max_minutes
        if minutes is None:
            return None
        left = max(0.0, minutes * 60 - (self._clock() - self._started))
        if not left:
            self.reason = f"the time limit of {minutes:g} minutes (max_minutes) was reached"
        return left

    def _limits(self) -> list[tuple[int, str]]:
        """Each budget that binds, as the trials it has room for and its reason."""
        trials, dollars = self._policy.max_trials, self._policy.max_cost_usd
        limits = []
        if self.seconds_left() == 0:
            limits.append((0, self.reason))
        if trials is not None:
            room = trials - self._finished - len(self._running)
            limits.append((room, f"the budget of {trials} trials (max_trials) was spent"))
        if dollars is not None and self._dollars:
            # Trials still running are expected to cost what the finished ones did.
            affordable = round((dollars - self._dollars) * self._priced / self._dollars, 6)
            room = int(affordable) - len(self._running)
            limits.append((room, f"the budget of ${dollars:g} (max_cost_usd) was spent"))
        return limits


def _paired(first: Request, second: Request) -> bool:
    same_pair = (first.task, first.stage, first.repeat) == (
        second.task,
        second.stage,
        second.repeat,
    )
    return same_pair and first.side != second.side
