"""A suite's pass rates, summed up in two numbers. The tasks' rates follow a beta distribution."""

import math
import random
from collections.abc import Iterable
from typing import NamedTuple

from gate.stats.summary import mean


class Noise(NamedTuple):
    rate: float
    """The mean pass rate."""
    flips: float
    """The share of tasks whose outcome differs between two runs of the same code."""

    @property
    def steadiness(self) -> float:
        """The correlation between two trials of a task: 1 where the suite is deterministic."""
        most = most_flips(self.rate)
        return max(0.0, 1 - self.flips / most) if most else 1.0

    def chance_of(self, passes: int, trials: int) -> float:
        """Of one given order of so many passes, on a task drawn at random."""
        steady = self.steadiness
        ways = [
            (rate, seen)
            for rate, times in ((self.rate, passes), (1 - self.rate, trials - passes))
            for seen in range(times)
        ]
        # Pólya's urn: each trial is likelier to go as those before it went.
        return math.prod(
            (rate * (1 - steady) + seen * steady) / (1 - steady + before * steady)
            if before
            else rate
            for before, (rate, seen) in enumerate(ways)
        )

    def draw_rate(self, chance: random.Random) -> float:
        """One task's pass rate."""
        steady = self.steadiness
        if steady == 1:
            return float(chance.random() < self.rate)
        if steady == 0:
            return self.rate
        strength = 1 / steady - 1
        return chance.betavariate(self.rate * strength, (1 - self.rate) * strength)


def most_flips(rate: float) -> float:
    """Reached when every task is a coin with this rate."""
    return 2 * rate * (1 - rate)


def measure_noise(counts: Iterable[tuple[float, int]]) -> tuple[float, float | None]:
    """The rate and flips, from each task's passes and trials. Flips take a repeat to see.

    >>> measure_noise([(2, 2), (1, 2), (2, 2), (0, 2)])
    (0.625, 0.25)
    """
    tried = [(passes, trials) for passes, trials in counts if trials]
    rate = mean([passes / trials for passes, trials in tried])
    flips = [2 * passes * (n - passes) / (n * (n - 1)) for passes, n in tried if n > 1]
    return rate, mean(flips) if flips else None
