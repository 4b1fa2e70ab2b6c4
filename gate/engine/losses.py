"""Tasks that never gave a score on one side: which are excused, and which stop the gate."""

from gate.engine.log import TaskLog
from gate.engine.run import Run
from gate.model.judgement import Finding, Obstacle
from gate.model.phrases import counted
from gate.model.trial import SIDES, Trial


def last_unscored(log: TaskLog) -> Trial:
    return (log.unscored("head") or log.unscored("base"))[-1]


def is_new(log: TaskLog) -> bool:
    """Head runs it and base cannot, because the change added it or stopped skipping it."""
    return bool(_absent_on_base(log) and log.scored["head"])


def is_excused(log: TaskLog) -> bool:
    """Base gives nothing to compare with, for a reason that is known and is not the change."""
    still_dead = log.subject.dead and not log.scored["base"]
    return still_dead or bool(_absent_on_base(log) and log.on("head", "skipped"))


def _absent_on_base(log: TaskLog) -> bool:
    return not log.scored["base"] and bool(log.subject.new or log.on("base", "skipped"))


def settle_losses(run: Run) -> list[Obstacle]:
    """Report the tasks that head alone skips, and return what the other losses leave unknown."""
    named = {finding.task for finding in run.findings if finding.kind in ("errors", "skipped")}
    stuck = []
    for log in run.faulty.values():
        if log.id not in run.lost or log.id in named or is_new(log) or is_excused(log):
            continue
        last = last_unscored(log)
        if last.status == "skipped" and log.scored["base"] and not log.on("base", "skipped"):
            run.report(Finding(kind="skipped", task=log.id, detail=last.detail))
        else:
            stuck.append(log)
    return [_obstacle(stuck)] if stuck else []


def _obstacle(stuck: list[TaskLog]) -> Obstacle:
    last = last_unscored(stuck[0])
    sides = [side for side in SIDES if any(log.unscored(side) for log in stuck)]
    where = "both sides" if len(sides) == 2 else sides[0]
    tasks = counted(len(stuck), "task")
    return Obstacle(
        kind="errors",
        message=f"{tasks} kept giving no result on {where}: {last.detail or 'no reason given'}",
        tasks=[log.id for log in stuck],
        output=last.output,
    )
