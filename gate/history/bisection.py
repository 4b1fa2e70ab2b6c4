"""Finding where a flaky test turned bad, in a row of candidates. No I/O.

No single trial is believed. Each candidate has a probability of being the first bad one, over
unknown pass rates before and after it, and the next trials go where the answer is least certain.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

from gate.history.rates import evidence
from gate.stats.belief import Count

Probe = Callable[[int, int], Sequence[float]]
"""Runs so many trials at a candidate, and gives their scores. None means that it cannot run."""

ChangeProbe = Callable[[int, int | None, int], Sequence[float]]
"""The same, with the first so many changes merged, and perhaps one later change on top."""

# Naming the wrong author costs more than a few trials do.
CERTAIN = 0.995
# A candidate takes a checkout and a set-up, so it gets a few trials side by side.
_TRIALS_A_ROUND = 2
# How often the first bad change does its harm with no help from an earlier one.
_ALONE = 0.7


@dataclass(frozen=True)
class Search:
    chances: list[float]
    """For each candidate, that it is the first bad one."""
    trials: int

    @property
    def found(self) -> int | None:
        best = self.likeliest()[0]
        return best if self.chances[best] >= CERTAIN else None

    def likeliest(self) -> list[int]:
        """The fewest candidates that hold the first bad one with 95% probability."""
        ranked = sorted(range(len(self.chances)), key=lambda index: -self.chances[index])
        held = list(accumulate(self.chances[index] for index in ranked))
        return ranked[: 1 + sum(share < 0.95 for share in held)]


class Blame(NamedTuple):
    culprits: list[int]
    """One change, or two that do harm only together."""
    suspects: list[int]
    """The likeliest, where no culprit is certain."""


def blame(
    weights: Sequence[float], probe: ChangeProbe, good: Count, bad: Count, most: int
) -> Blame:
    """Find the first bad change. Then carry it back in time, to find any partner that it needs."""
    search = bisect(weights, lambda i, trials: probe(i + 1, None, trials), good, bad, most)
    if (last := search.found) is None:
        return Blame([], search.likeliest())
    weights = [_ALONE, *((1 - _ALONE) / last for _ in range(last))]
    left = most - search.trials
    needed = bisect(weights, lambda i, trials: probe(i, last, trials), good, bad, left).found
    return Blame([needed - 1, last] if needed else [last], [])


def bisect(weights: Sequence[float], probe: Probe, good: Count, bad: Count, most: int) -> Search:
    """Spend at most `most` trials. `weights` say how likely each candidate is beforehand.

    `good` was measured before the first candidate, and `bad` at the last.
    """
    counts: list[Count] = [(0, 0)] * len(weights)
    testable = set(range(len(weights) - 1))
    spent = 0
    while True:
        search = Search(_chances(weights, counts, good, bad), spent)
        bad_by = list(accumulate(search.chances))
        doubtful = [index for index in testable if 4 * _doubt(bad_by[index]) > 1 - CERTAIN]
        if search.found is not None or not doubtful or spent >= most:
            return search
        index = max(doubtful, key=lambda index: _doubt(bad_by[index]))
        # Where the two rates are close, a pair of trials says too little to be worth a round.
        gap = max(0.1, _rate(good) - _rate(bad))
        trials = min(most - spent, max(_TRIALS_A_ROUND, int(0.5 / gap**2)))
        scores = probe(index, trials)
        spent += trials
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
