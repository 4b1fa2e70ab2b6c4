"""The trials of a run, as the report states them."""

from collections.abc import Collection, Sequence

from gate.engine.faults import is_excused, is_new, last_unscored
from gate.engine.gain import GAIN
from gate.engine.log import SCREEN, TaskLog
from gate.engine.run import Run
from gate.engine.spending import COST, TIME
from gate.engine.total import MAX_LOOKS, TOTAL
from gate.model.judgement import Tally, TaskOutcome, TaskState
from gate.model.statistics import FlakyTask, Statistics
from gate.model.trial import Side, Trial
from gate.stats.summary import mean, summarise

# Every task gets these trials, or none does, whatever its own results.
_UNBIASED = (SCREEN, GAIN)


def state_of(
    log: TaskLog,
    run: Run,
    regressed: Collection[str],
    fixed: Collection[str],
    left_open: Collection[str],
) -> TaskState:
    if log.id in regressed:
        return "regressed"
    if log.id in run.lost:
        return "new" if is_new(log) else "not_evaluated" if is_excused(log) else "open"
    passes, trials = log.count("head")
    if log.id in left_open or not trials:
        return "open"
    base_passes, base_trials = log.count("base")
    if log.id in fixed or (base_trials > 1 and not base_passes and passes == trials > 1):
        return "improved"
    if _wavers(log):
        return "flaky"
    if 2 * passes < trials:
        return "failing"
    # One failure on base and one pass on head is a change or a flake; history may say which.
    if base_trials and 2 * base_passes < base_trials:
        return "flaky" if log.history[0] else "improved"
    return "steady"


def _wavers(log: TaskLog) -> bool:
    """It both passed and failed on one side. A score passes here from one half up."""
    if len(log.trials) < 2:
        return False
    seen = {(t.request.side, t.score >= 0.5) for t in log.trials if t.status == "scored"}
    return len(seen) > len({side for side, _ in seen})


def outcome_of(log: TaskLog, state: TaskState) -> TaskOutcome:
    head = [trial for trial in log.trials if trial.request.side == "head"]
    failures = [trial.detail for trial in head if trial.status == "scored" and trial.score < 1]
    unscored = not log.count("head")[1] or state == "not_evaluated"
    detail = next((detail for detail in reversed(failures) if detail), "")
    if unscored and any(trial.status != "scored" for trial in log.trials):
        detail = last_unscored(log).detail or last_unscored(log).status
    return TaskOutcome(
        id=log.id,
        state=state,
        base=_tally(log, "base"),
        head=_tally(log, "head"),
        detail=detail,
        false_claims=sum(trial.false_claim for trial in head),
        touches=sorted({module for trial in log.trials for module in trial.touches}),
    )


def _tally(log: TaskLog, side: Side) -> Tally:
    passes, trials = log.count(side)
    scored = log.on(side)
    # Base joins the screen late only after a void, which says nothing of how the task scores.
    unbiased = [trial for trial in scored if trial.request.stage in _UNBIASED]
    return Tally(
        passes=passes,
        trials=trials,
        voids=len(log.on(side, "void")),
        unbiased_passes=sum(trial.score for trial in unbiased),
        unbiased_trials=len(unbiased),
        cost_usd=_known_mean([trial.cost_usd for trial in unbiased]),
        seconds=_known_mean([trial.seconds for trial in unbiased]),
    )


def _known_mean(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return mean(known) if known else None


def statistics_of(run: Run, trials: Sequence[Trial], gain_tested: bool) -> Statistics | None:
    """From the freshest stage that covers the tasks, never from the follow-ups of suspects."""
    tasks = run.usable()
    stats = _rates(run, tasks, gain_tested)
    if stats is None:
        return None
    for trial in trials:
        side = stats.base if trial.request.side == "base" else stats.head
        if trial.status == "void":
            side.voids += 1
        if trial.refused:
            side.refusals += 1
    stats.flaky = [
        FlakyTask(
            id=log.id,
            base_passes=log.count("base")[0],
            base_trials=log.count("base")[1],
            head_passes=log.count("head")[0],
            head_trials=log.count("head")[1],
        )
        for log in tasks
        if _wavers(log)
    ]
    stats.cost_usd, stats.p90_seconds = (
        measure.change(tasks, measure.kind if all(t.asked(measure.kind) for t in tasks) else SCREEN)
        for measure in (COST, TIME)
    )
    return stats


def _rates(run: Run, tasks: Sequence[TaskLog], gain_tested: bool) -> Statistics | None:
    if any(finding.kind == "total" for finding in run.findings):
        samples = [sample for log in tasks if (sample := log.sample(TOTAL))]
        return summarise(samples, looks=MAX_LOOKS) if samples else None
    stage = GAIN if gain_tested else SCREEN
    samples = [sample for log in tasks if (sample := log.sample(stage))]
    if not samples:
        return None
    if gain_tested:
        return summarise(samples)
    paired = all(log.asked(SCREEN, "base") for log in tasks)
    return summarise(samples, "screen" if paired else "history")
