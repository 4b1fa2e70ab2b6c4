import random
from math import comb

import pytest
from scipy import stats as scipy

from gate.stats.noise import Noise, measure_noise

# Under Beta(3, 1) the mean rate is 3/4, and two trials differ with a chance of 2 * 3 / (4 * 5).
BETA = Noise(0.75, 0.3)


def test_passes_follow_the_beta_binomial_distribution():
    found = [comb(5, passes) * BETA.chance_of(passes, 5) for passes in range(6)]
    assert found == pytest.approx(scipy.betabinom.pmf(range(6), 5, 3, 1))


@pytest.mark.parametrize(
    ("noise", "steadiness"),
    [(BETA, 0.2), (Noise(0.5, 0), 1), (Noise(0.5, 0.6), 0), (Noise(1, 0), 1)],
)
def test_steadiness_runs_from_coins_to_certainty(noise, steadiness):
    assert noise.steadiness == pytest.approx(steadiness)


def test_rates_are_drawn_from_a_beta_distribution():
    expected = random.Random(0).betavariate(2.25, 0.75)
    assert Noise(0.75, 0.28125).draw_rate(random.Random(0)) == expected


def test_coins_all_have_the_mean_rate():
    assert Noise(0.25, 0.375).draw_rate(random.Random(0)) == 0.25


def test_a_deterministic_task_passes_if_its_draw_is_below_the_rate():
    draw = random.Random(0).random()
    assert [Noise(rate, 0).draw_rate(random.Random(0)) for rate in (draw, draw + 0.01)] == [0, 1]


def test_flips_are_measured_on_the_tasks_that_were_repeated():
    # Of the six pairs among four trials with one failure, three differ.
    assert measure_noise([(3, 4), (2, 2), (0, 1), (0, 0)]) == pytest.approx((1.75 / 3, 0.25))
    assert measure_noise([(1, 1), (0, 1)]) == (0.5, None)


def test_a_deterministic_task_never_mixes_passes_and_failures():
    assert [Noise(0.75, 0).chance_of(passes, 2) for passes in range(3)] == [0.25, 0, 0.75]
