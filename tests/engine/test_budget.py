import pytest

from gate.engine.budget import Budget
from gate.model.policy import Policy
from gate.model.trial import Request, Trial

PAIRS = [Request(f"t{number}", side, "screen") for number in range(5) for side in ("base", "head")]


def test_trials_count_from_when_they_are_granted_and_pairs_stay_whole():
    budget = Budget(Policy(max_trials=7))
    assert (budget.grant(PAIRS[:4]), budget.reason, budget.seconds_left()) == (4, "", None)
    assert budget.grant(PAIRS[4:]) == 2
    budget.charge(Trial(PAIRS[0], "scored"))
    budget.charge(Trial(PAIRS[1], "unrun"))
    assert budget.grant(PAIRS[6:]) == 2


def test_dollars_buy_trials_at_the_price_seen_so_far():
    budget = Budget(Policy(max_cost_usd=0.7))
    assert budget.grant(PAIRS[:3]) == 3
    for request in PAIRS[:2]:
        budget.charge(Trial(request, "scored", cost_usd=0.1))
    assert budget.grant(PAIRS[4:]) == 4
    assert budget.reason == "the budget of $0.7 (max_cost_usd) was spent"


def test_nothing_starts_after_the_deadline():
    now = [100.0]
    budget = Budget(Policy(max_minutes=2), lambda: now[0])
    now[0] += 119.5
    assert (budget.seconds_left(), budget.grant(PAIRS)) == (0.5, 10)
    now[0] += 1
    assert (budget.seconds_left(), budget.grant(PAIRS)) == (0, 0)
    assert budget.reason == "the time limit of 2 minutes (max_minutes) was reached"


def test_the_clock_runs_from_when_the_job_started():
    budget = Budget(Policy(max_minutes=1), lambda: 100, started=50)
    assert (budget.seconds_left(), budget.reason) == (10, "")
    assert Budget(Policy(max_minutes=1), lambda: 100, started=40).grant(PAIRS[::2]) == 0


def test_a_budget_that_is_exactly_enough_did_not_run_out():
    budget = Budget(Policy(max_trials=4))
    assert (budget.grant(PAIRS[:4]), budget.reason) == (4, "")
    assert budget.grant(PAIRS[4:6]) == 0


def test_room_for_one_trial_starts_no_pair():
    assert Budget(Policy(max_trials=1)).grant(PAIRS) == 0


@pytest.mark.parametrize(("dollars", "granted"), [(2.9999996, 2), (2.999999, 1)])
def test_a_trial_is_affordable_to_within_a_millionth_of_its_price(dollars, granted):
    budget = Budget(Policy(max_cost_usd=dollars))
    budget.charge(Trial(PAIRS[1], "scored", cost_usd=1))
    assert budget.grant(PAIRS[::2]) == granted
