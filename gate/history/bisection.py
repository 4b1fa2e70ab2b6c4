"""Finding where a flaky test turned bad, in a row of candidates. No I/O.

No single trial is believed. Each candidate has a probability of being the first bad one, over
unknown pass rates before and after it, and the next trials go where the answer is least certain.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate

from gate.history.rates import evidence
from gate.stats.belief import Count

Probe = Callable[[int, int], Sequence[float]]
"""Runs so many trials at a candidate, and gives their scores. None means that it cannot run."""

# Naming the wrong author costs more than a few trials do.
CERTAIN = 0.995
# A candidate takes a checkout and a set-up, so it gets a few trials side by side.
_TRIALS_A_ROUND = 2


@dataclass(frozen=True)
class Search:
    chances: list[float]
    """For each candidate, that it is the first bad one."""

    @property
    def found(self) -> int | None:
        best = self.likeliest()[0]
        return best if self.chances[best] >= CERTAIN else None

    def likeliest(self) -> list[int]:
        """The fewest candidates that hold the first bad one with 95% probability."""
        ranked = sorted(range(len(self.chances)), key=lambda index: -self.chances[index])
        held = list(accumulate(self.chances[index] for index in ranked))
        return ranked[: 1 + sum(share < 0.95 for share in held)]


def bisect(weights: Sequence[float], probe: Probe, good: Count, bad: Count, most: int) -> Search:
    """Spend at most `most` trials. `weights` say how likely each candidate is beforehand.

    `good` was measured before the first candidate, and `bad` at the last.
    """
    counts: list[Count] = [(0, 0)] * len(weights)
    testable = set(range(len(weights) - 1))
    while True:
        search = Search(_chances(weights, counts, good, bad))
        bad_by = list(accumulate(search.chances))
        doubtful = [index for index in testable if 4 * _doubt(bad_by[index]) > 1 - CERTAIN]
        if search.found is not None or not doubtful or most <= 0:
            return search
        index = max(doubtful, key=lambda index: _doubt(bad_by[index]))
        # Where the two rates are close, a pair of trials says too little to be worth a round.
        gap = max(0.1, _rate(good) - _rate(bad))
        trials = min(most, max(_TRIALS_A_ROUND, int(0.5 / gap**2)))
        scores = probe(index, trials)
        most -= trials
        counts[index] = (counts[index][0] + sum(scores), counts[index][1] + len(scores))
        if not scores:
            testable.remove(index)


def _doubt(chance: float) -> float:
    return min(chance, 1 - chance)


def _rate(count: Count) -> float:
    return (count[0] + 1) / (count[1] + 2)


def _chances(
    weights: Sequence[float], counts: Sequence[Count], good: Count, bad: Count
) -> list[float]:
    before = good
    after = (bad[0] + sum(c[0] for c in counts), bad[1] + sum(c[1] for c in counts))
    logs = []
    for weight, (passes, trials) in zip(weights, counts, strict=True):
        logs.append(math.log(weight) + evidence(*before) + evidence(*after))
        before = (before[0] + passes, before[1] + trials)
        after = (after[0] - passes, after[1] - trials)
    top = max(logs)
    shares = [math.exp(value - top) for value in logs]
    total = sum(shares)
    return [share / total for share in shares]
