"""The trials of a run, as the report states them."""

from collections.abc import Collection, Sequence

from gate.engine.gain import GAIN
from gate.engine.log import SCREEN, TaskLog, samples
from gate.engine.losses import is_excused, is_new, last_unscored
from gate.engine.run import Run
from gate.engine.spending import MEASURES, Measure
from gate.engine.total import MAX_LOOKS, TOTAL
from gate.model.judgement import Tally, TaskOutcome, TaskState
from gate.model.statistics import Change, FlakyTask, Statistics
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
    failures = [trial.detail for trial in log.scored["head"] if trial.score < 1 and trial.detail]
    detail = failures[-1] if failures else ""
    if state == "not_evaluated" or (not log.scored["head"] and log.unscored("head")):
        detail = last_unscored(log).detail or last_unscored(log).status
    return TaskOutcome(
        id=log.id,
        state=state,
        base=_tally(log, "base"),
        head=_tally(log, "head"),
        detail=detail,
        false_claims=sum(trial.false_claim for trial in log.scored["head"]),
        touches=sorted({module for trial in log.trials for module in trial.touches}),
    )


def _tally(log: TaskLog, side: Side) -> Tally:
    passes, trials = log.count(side)
    unbiased = [trial for trial in log.scored[side] if trial.request.stage in _UNBIASED]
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
        _spent(measure, tasks) if any(measure.read(t) is not None for t in trials) else None
        for measure in MEASURES
    )
    return stats


def _spent(measure: Measure, tasks: Sequence[TaskLog]) -> Change | None:
    confirmed = all(log.asked(measure.kind) for log in tasks)
    return measure.change(tasks, measure.kind if confirmed else SCREEN)


def _rates(run: Run, tasks: Sequence[TaskLog], gain_tested: bool) -> Statistics | None:
    if not tasks:
        return None
    if gain_tested:
        return summarise(samples(tasks, GAIN))
    if any(f.kind == "total" for f in run.findings) and (confirming := samples(tasks, TOTAL)):
        return summarise(confirming, looks=MAX_LOOKS)
    screened = samples(tasks, SCREEN)
    paired = all(log.asked(SCREEN, "base") for log in tasks)
    return summarise(screened, "screen" if paired else "history") if screened else None
