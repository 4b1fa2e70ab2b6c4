"""Bayesian guesses that decide where the next trial goes. No finding rests on them.

A task's pass rate is one of a grid of values. The suite's spread of rates gives the prior, and the
task's history sharpens it, with a small chance that the history no longer applies.
"""

import math
from collections.abc import Iterable
from functools import lru_cache
from itertools import product
from typing import NamedTuple

Count = tuple[float, int]
"""The sum of the scores, and the number of trials."""

# Finer at the ends, where most real tasks are and where one result means most.
_CELLS = 20
_RATES = [math.sin((cell + 0.5) / _CELLS * math.pi / 2) ** 2 for cell in range(_CELLS)]
_STALE = 0.02
# Two ways to break: the task never passes again, or seldom does. Each has the share of passes that
# is left, the power of base's rate by which a task is a likely victim, and its weight. A flaky task
# that gets flakier takes many trials to prove, so the second looks only at the most reliable.
_BREAKS = ((0.005, 9, 0.65), (0.2, 20, 0.35))


class Prior(NamedTuple):
    """A beta distribution over a suite's pass rates."""

    passes: float
    fails: float


class Seen(NamedTuple):
    """All that is known about one task."""

    prior: Prior
    history: Count
    base: Count
    head: Count


def fit_prior(counts: Iterable[Count]) -> Prior:
    """Match the suite's mean rate, and how often two trials of one task disagree."""
    # Two imagined tasks keep a small suite from looking certain.
    tasks, passes, repeated, disagreement = 2, 1.0, 2, 0.15
    for total, trials in counts:
        tasks += 1
        passes += total / trials
        if trials > 1:
            repeated += 1
            disagreement += total * (trials - total) / (trials * (trials - 1))
    rate = passes / tasks
    flakiness = min(0.7, disagreement / repeated / (rate * (1 - rate)))
    strength = flakiness / (1 - flakiness)
    return Prior(rate * strength, (1 - rate) * strength)


@lru_cache(maxsize=1 << 14)
def break_odds(seen: Seen) -> float:
    """The log Bayes factor of "it usually passes on base, and broke" against "no change"."""
    on_base = _weigh(_before(seen.prior, seen.history), seen.base)
    broken = [
        _total(_weigh(_weigh(on_base, (power, power)), seen.head, left))
        + math.log(share / _reliable_share(seen.prior, power))
        for left, power, share in _BREAKS
    ]
    return _total(broken) - _total(_weigh(on_base, seen.head))


@lru_cache(maxsize=1 << 14)
def outlook(seen: Seen, on_base: int, on_head: int) -> list[tuple[float, float]]:
    """If nothing changed: each result of so many more trials, as its chance and `break_odds`."""
    results = []
    for base, head in product(range(on_base + 1), range(on_head + 1)):
        after = seen._replace(
            base=(seen.base[0] + base, seen.base[1] + on_base),
            head=(seen.head[0] + head, seen.head[1] + on_head),
        )
        orders = math.comb(on_base, base) * math.comb(on_head, head)
        results.append((orders * math.exp(fit(after, 1, 1) - fit(seen, 1, 1)), break_odds(after)))
    return results


@lru_cache(maxsize=16)
def _reliable_share(prior: Prior, power: int) -> float:
    """Where few tasks are reliable, each of them is the likelier to be the one that broke."""
    return max(0.1, math.exp(_total(_weigh(_beta(*prior), (power, power)))))


@lru_cache(maxsize=1 << 14)
def fit(seen: Seen, base_scale: float, head_scale: float) -> float:
    """The log likelihood of the trials, if each side keeps this share of the usual passes."""
    on_base = _weigh(_before(seen.prior, seen.history), seen.base, base_scale)
    return _total(_weigh(on_base, seen.head, head_scale))


@lru_cache(maxsize=1 << 14)
def expected_rate(seen: Seen, head_scale: float = 1) -> float:
    """Base's likely pass rate, if head keeps this share of its passes."""
    weights = _weigh(_weigh(_before(seen.prior, seen.history), seen.base), seen.head, head_scale)
    total = _total(weights)
    return sum(math.exp(w - total) * rate for w, rate in zip(weights, _RATES, strict=True))


@lru_cache(maxsize=1 << 12)
def _before(prior: Prior, history: Count) -> list[float]:
    usual = _beta(*prior)
    learned = _weigh(usual, history)
    total = _total(learned)
    return [
        math.log((1 - _STALE) * math.exp(new - total) + _STALE * math.exp(old))
        for new, old in zip(learned, usual, strict=True)
    ]


@lru_cache(maxsize=16)
def _beta(passes: float, fails: float) -> list[float]:
    weights = [(passes - 0.5) * math.log(r) + (fails - 0.5) * math.log1p(-r) for r in _RATES]
    # The density is unbounded at the ends, so the outer cells are integrated, not sampled.
    weights[0] += (2 * passes - 1) * math.log(2) - math.log(2 * passes)
    weights[-1] += (2 * fails - 1) * math.log(2) - math.log(2 * fails)
    total = _total(weights)
    return [weight - total for weight in weights]


def _weigh(weights: list[float], count: Count, scale: float = 1) -> list[float]:
    passes, trials = count
    if not trials:
        return weights
    return [
        weight + passes * passed + (trials - passes) * failed
        for weight, (passed, failed) in zip(weights, _log_chances(scale), strict=True)
    ]


@lru_cache(maxsize=64)
def _log_chances(scale: float) -> list[tuple[float, float]]:
    return [(math.log(rate * scale), math.log1p(-rate * scale)) for rate in _RATES]


def _total(logs: list[float]) -> float:
    top = max(logs)
    return top + math.log(sum([math.exp(value - top) for value in logs]))
