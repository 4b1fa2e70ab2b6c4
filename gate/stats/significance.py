"""Fixed-sample tests. All are two-sided."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence

# Divisible by 1 to 12, so that means over so many repeats tie exactly.
_RESOLUTION = 27720
# Additions that the exact distribution may take: a few hundredths of a second.
_EXACT_WORK = 300_000


def steps(differences: Iterable[float]) -> list[int]:
    """The differences that are not zero, as whole numbers in the same proportions."""
    scaled = [step for value in differences if (step := round(value * _RESOLUTION))]
    divisor = math.gcd(*scaled)
    return [step // divisor for step in scaled]


def smallest_p(informative: int) -> float:
    """The lowest p-value that so many non-zero differences can give."""
    return min(1.0, 2 * 0.5**informative)


def sign_flip_p(differences: Iterable[float]) -> float:
    """The paired permutation test; for single pass/fail pairs, the exact McNemar test.

    Null: each difference is as likely to have the other sign. Give one difference for each
    independent unit. Exact, except where the units are so many that their sum is normal.

    >>> sign_flip_p([1, 1, 1, 1, 1, 0, 0])
    0.0625
    """
    signed = steps(differences)
    sizes = [abs(step) for step in signed]
    lesser = (sum(sizes) - abs(sum(signed))) // 2
    if len(sizes) * min(2 ** len(sizes), lesser) > _EXACT_WORK:
        z = (abs(sum(signed)) - 1) / math.hypot(*sizes)
        return min(1.0, _normal_p(z))
    chances = {0: 1.0}
    for size in sizes:
        following: dict[int, float] = defaultdict(float)
        for total, chance in chances.items():
            following[total] += chance / 2
            if total + size <= lesser:
                following[total + size] += chance / 2
        chances = following
    return min(1.0, 2 * sum(chances.values()))


def two_proportion_p(passes_a: float, trials_a: int, passes_b: float, trials_b: int) -> float:
    """The pooled z-test. Null: two independent samples share one rate.

    >>> round(two_proportion_p(7, 8, 8, 8), 3)
    0.302
    """
    pooled = (passes_a + passes_b) / (trials_a + trials_b)
    variance = pooled * (1 - pooled) * (1 / trials_a + 1 / trials_b)
    if variance <= 0:
        return 1.0
    return _normal_p(abs(passes_a / trials_a - passes_b / trials_b) / math.sqrt(variance))


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's (1979) adjusted p-values, in the order given. Valid under any dependence."""
    adjusted: dict[int, float] = {}
    highest = 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = max(highest, min(1.0, p_values[index] * (len(p_values) - rank)))
        adjusted[index] = highest
    return [adjusted[index] for index in range(len(p_values))]


def _normal_p(z: float) -> float:
    return math.erfc(z / math.sqrt(2))
