"""Confidence intervals for rates and paired differences."""

import math
from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

ALPHA = 0.05
"""Two-sided, so a gain is claimed wrongly at most 2.5% of the time."""


class Interval(NamedTuple):
    low: float
    high: float


def critical_z(alpha: float = ALPHA) -> float:
    """The two-sided normal critical value."""
    return NormalDist().inv_cdf(1 - alpha / 2)


def wilson(passes: float, trials: float, alpha: float = ALPHA) -> Interval:
    """Wilson's (1927) score interval for a rate, over independent trials.

    >>> [round(end, 2) for end in wilson(7, 8)]
    [0.53, 0.98]
    """
    if not trials:
        return Interval(0.0, 1.0)
    z = critical_z(alpha)
    centre = (passes + z * z / 2) / (trials + z * z)
    half = z * math.sqrt(passes * (trials - passes) / trials + z * z / 4) / (trials + z * z)
    return Interval(max(0.0, centre - half), min(1.0, centre + half))


def normal_interval(mean: float, standard_error: float, alpha: float = ALPHA) -> Interval:
    half = critical_z(alpha) * standard_error
    return Interval(mean - half, mean + half)


def difference_interval(
    totals: Sequence[float], sizes: Sequence[int], alpha: float = ALPHA
) -> Interval:
    """An interval for the mean paired difference a task, over independent units.

    Unit i holds `sizes[i]` tasks whose differences add up to `totals[i]`. One imagined unit is
    added in each direction, as large as the largest change seen, so that a few ties do not pass
    for certainty. For single pass/fail pairs this is Bonett and Price's (2012) interval.
    """
    size = sum(sizes) / len(sizes)
    units: list[tuple[float, float]] = list(zip(totals, sizes, strict=True))
    step = max(abs(total) / n for total, n in units) or 1.0
    units += [(step * size, size), (-step * size, size)]
    tasks = sum(n for _, n in units)
    mean = sum(totals) / tasks
    spread = math.sqrt(sum((total - mean * n) ** 2 for total, n in units))
    low, high = normal_interval(mean, spread / tasks, alpha)
    # The imagined units pull the centre towards zero, which must not push out what was seen.
    seen = sum(totals) / sum(sizes)
    return Interval(max(-1.0, min(low, seen)), min(1.0, max(high, seen)))
