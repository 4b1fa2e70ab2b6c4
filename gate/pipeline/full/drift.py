"""Tasks that now fail on the old commit too, where they used to pass. No change is to blame."""

import contextlib
import math
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime

from gate.errors import GateError
from gate.history.rates import evidence
from gate.model.history import Incident
from gate.model.judgement import TaskOutcome
from gate.model.trial import RunRound, Trial
from gate.pipeline.full.plan import FullPlan
from gate.pipeline.full.sampling import Sampler, by_task, count
from gate.stats.belief import Count
from gate.suite.bench.bench import Bench, Placement
from gate.suite.compose import compose
from gate.suite.version import load_suite

_TRIALS, _ROUNDS = 4, 3
# Odds that the old commit's rate changed. One pass at the baseline can never give more than 7.
_FIRM, _THIN = math.log(100), math.log(5)
# So many thin cases come from tasks that seldom pass and were lucky at the baseline.
_THIN_BY_CHANCE = 0.02


def find_drift(
    plan: FullPlan, bench: Bench, outcomes: Sequence[TaskOutcome], now: datetime
) -> list[Incident]:
    open_before = {i.name for i in plan.baseline.open if not i.blocks}
    then = {
        task.id: known.rate
        for task in outcomes
        if task.state in ("failing", "flaky", "steady")
        and (known := plan.references.get(task.id))
        and known.proven
        and known.reliable
        and (task.id in open_before or _fails(task, known.rate))
    }
    today = measure_drift(then, bench.runner(plan.place), open_before, len(plan.references))
    under_own_suite = _passing_under_own_suite(plan, bench, today)
    return [
        Incident(
            kind="suite" if task in under_own_suite else "drift",
            task=task,
            since=now,
            old=plan.old(task),
            evidence=f"passed {_of(then[task])} then, and the old commit passes {_of(seen)} now",
        )
        for task, seen in today.items()
    ]


def measure_drift(
    then: Mapping[str, Count], run: RunRound, known: Collection[str], suite_size: int
) -> dict[str, Count]:
    """The old commit's fresh trials, for the tasks that drifted. `known` ones did so before."""
    sampler, waiting = Sampler(run, "drift"), list(then)
    trials: list[Trial] = []
    today: dict[str, Count] = {}
    for _ in range(_ROUNDS):
        trials += sampler.take(waiting * _TRIALS, ["base"])
        today = {task: count(own, "base") for task, own in by_task(trials, then).items()}
        # A known case that passes once more than usual is not over, so it gets another look.
        waiting = [
            task
            for task in waiting
            if _is_low(today[task], then[task]) != (task in known)
            and (_odds(then[task], today[task]) < _FIRM and today[task][0] < today[task][1])
        ]
    low = {
        task: _odds(then[task], seen) for task, seen in today.items() if _is_low(seen, then[task])
    }
    firm = {task for task, odds in low.items() if odds >= _FIRM or task in known}
    thin = {task for task, odds in low.items() if odds >= _THIN and not today[task][0]} - firm
    drifted = firm | thin if len(thin) > _THIN_BY_CHANCE * suite_size else firm
    return {task: seen for task, seen in today.items() if task in drifted}


def _passing_under_own_suite(plan: FullPlan, bench: Bench, tasks: Collection[str]) -> set[str]:
    """Old commits run under today's suite, so an edit to a grader looks like drift at first."""
    inventory, sites = plan.inventory, {}
    for old in {plan.old(task) for task in tasks}:
        with contextlib.suppress(GateError):
            own = load_suite(inventory.lab.repo, old, plan.job.config_path)
            if own and compose(old, inventory.suite) != old:
                sites[old] = inventory.lab.site(old, own)
    edited = [task for task in tasks if plan.old(task) in sites]
    run = bench.runner(lambda r: Placement(sites[plan.old(r.task)], inventory.tasks[r.task]))
    trials = by_task(Sampler(run, "own-suite").take(edited * _TRIALS, ["base"]), edited)
    return {task for task, own in trials.items() if count(own, "base")[0] >= 0.75 * _TRIALS}


def _fails(task: TaskOutcome, usual: Count) -> bool:
    """On each side that ran it."""
    tallies = [tally for tally in (task.base, task.head) if tally.trials]
    return all(_is_low((tally.passes, tally.trials), usual) for tally in tallies)


def _is_low(seen: Count, usual: Count) -> bool:
    """Below half the usual rate."""
    return 2 * seen[0] * usual[1] < usual[0] * seen[1]


def _odds(then: Count, now: Count) -> float:
    return evidence(*then) + evidence(*now) - evidence(then[0] + now[0], then[1] + now[1])


def _of(seen: Count) -> str:
    return f"{round(seen[0], 2):g} of {seen[1]}"
