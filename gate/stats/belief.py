"""Bayesian guesses that decide where the next trial goes. No finding rests on them.

A task's pass rate is one of a grid of values. The suite's spread of rates gives the prior, and the
task's history sharpens it, with a small chance that the history no longer applies.
"""

import math
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

Count = tuple[float, int]
"""The sum of the scores, and the number of trials."""

# Finer at the ends, where most real tasks are and where one result means most.
_CELLS = 20
_RATES = [math.sin((cell + 0.5) / _CELLS * math.pi / 2) ** 2 for cell in range(_CELLS)]
STALE = 0.02
# What is left of base's rate when a task breaks, and how much each case counts.
BREAKS = ((0.005, 0.8), (0.2, 0.2))
# A break matters, and can be proved, in proportion to this power of base's rate.
RELIABILITY = 10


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
    reliable = [w + RELIABILITY * math.log(r) for w, r in zip(on_base, _RATES, strict=True)]
    broken = [_total(_weigh(reliable, seen.head, left)) + math.log(share) for left, share in BREAKS]
    return _total(broken) - _total(_weigh(on_base, seen.head))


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
        math.log((1 - STALE) * math.exp(new - total) + STALE * math.exp(old))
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
