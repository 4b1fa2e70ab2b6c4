"""Trials that gave no score: whose doing are they, and what do they stand in the way of?"""

import math

from gate.engine.log import TaskLog
from gate.engine.rounds import ERRORS
from gate.engine.run import FALSE_BLOCKS, Run
from gate.model.judgement import Finding, Obstacle
from gate.model.trial import SIDES, Request, Side, Trial
from gate.stats.betting import drop_evidence

MAX_SUSPECTS = 8
MIN_PAIRS = 3
MAX_LOOKS = 16


class Errors:
    """Does head error where base does not? A retry that passes must not hide it.

    A crash voids a whole batch, so a round counts once, however many trials it holds: for each
    side, whether any was void. That is tested for each suspect, and for all of them together.
    """

    def __init__(self, run: Run) -> None:
        self._run = run
        self._looks: dict[str, list[tuple[float, float]]] = {}
        """For each suspect and round: whether head had a void trial, and whether base had."""
        self._pooled: list[tuple[float, float]] = []
        self._open: list[TaskLog] = []
        self._asked = 0
        self._waves = 0
        self._wave = 0
        self._cleared: dict[str, int] = {}
        self._confirmed = False
        self.named: set[str] = set()

    def step(self) -> list[Request]:
        if self._open:
            self._read_round()
        if not self._open:
            self._choose_suspects()
        self._asked = max(2, math.ceil(MIN_PAIRS / max(1, len(self._open))))
        return [request for log in self._open for request in log.ask(ERRORS, self._asked)]

    def _choose_suspects(self) -> None:
        def excess(log: TaskLog) -> int:
            return len(log.on("head", "void")) - len(log.on("base", "void"))

        suspects = [
            log
            for log in self._run.logs.values()
            if log.id not in self.named
            and log.id not in self._run.lost
            and excess(log) > self._cleared.get(log.id, 0)
        ]
        if any(task not in self._run.accepted for task in self.named) or self._waves == 4:
            return
        suspects.sort(key=lambda log: (log.id in self._run.accepted, -excess(log)))
        for log in suspects:
            self._cleared[log.id] = excess(log) + 2
        self._open = suspects[:MAX_SUSPECTS]
        self._looks = {log.id: [] for log in self._open}
        self._pooled = []
        self._waves += bool(suspects)

    def _read_round(self) -> None:
        for log in self._open:
            self._looks[log.id].append((self._voided(log, "head"), self._voided(log, "base")))
        head, base = map(max, zip(*(self._looks[log.id][-1] for log in self._open), strict=True))
        self._pooled.append((head, base))
        # Each wave of suspects gets half of what is left; the pool takes half of that.
        bar = -math.log(FALSE_BLOCKS["errors"] / 2**self._waves / 2)
        pooled = drop_evidence(self._pooled) >= bar
        still_open = []
        for log in self._open:
            looks = self._looks[log.id]
            lead = sum(head - base for head, base in looks)
            if drop_evidence(looks) >= bar + math.log(len(self._looks)) or (pooled and lead > 0):
                self._name(log)
            elif len(looks) < MAX_LOOKS and not pooled and self._worth_another(log):
                still_open.append(log)
        self._open = still_open
        if pooled:
            for log in self._run.logs.values():
                if log.id not in self.named and _errors_on_head_alone(log):
                    self._name(log)

    def _worth_another(self, log: TaskLog) -> bool:
        return any(
            sum(head - base for head, base in looks) >= (len(looks) - 1) / 2 and looks != [(0, 0)]
            for looks in (self._looks[log.id], self._pooled)
        )

    def _voided(self, log: TaskLog, side: Side) -> float:
        first = log.asked(ERRORS) - self._asked
        return float(any(trial.request.repeat >= first for trial in log.on(side, "void", ERRORS)))

    def _name(self, log: TaskLog) -> None:
        self.named.add(log.id)
        self._run.lost.add(log.id)
        last = log.on("head", "void")[-1]
        self._run.report(
            Finding(kind="errors", task=log.id, detail=last.detail, output=last.output)
        )


def _errors_on_head_alone(log: TaskLog) -> bool:
    base_clean = log.count("base")[1] and not log.on("base", "void")
    return bool(base_clean and log.on("head", "void") and not log.count("head")[1])


def last_unscored(log: TaskLog) -> Trial:
    return next(trial for trial in reversed(log.trials) if trial.status != "scored")


def is_new(log: TaskLog) -> bool:
    """Head runs it and base cannot, because the change added it or stopped skipping it."""
    only_head = log.count("head")[1] and not log.count("base")[1]
    return bool(only_head and (log.subject.new or log.on("base", "skipped")))


def is_excused(log: TaskLog) -> bool:
    """Base gives nothing to compare with, for a reason that is known and is not the change."""
    if log.count("base")[1]:
        return False
    absent = log.subject.new or bool(log.on("base", "skipped"))
    return (log.subject.dead and bool(log.on("base", "void"))) or (
        absent and bool(log.on("head", "skipped"))
    )


def settle_lost(run: Run, named: set[str]) -> list[Obstacle]:
    """Report tasks that only head skips, and return what the other lost tasks leave unknown."""
    erring = []
    for log in run.logs.values():
        if log.id not in run.lost or log.id in named or is_new(log) or is_excused(log):
            continue
        skips = log.on("head", "skipped")
        if skips and log.count("base")[1] and not log.on("base", "skipped"):
            run.report(Finding(kind="skipped", task=log.id, detail=skips[-1].detail))
        else:
            erring.append(log)
    if not erring:
        return []
    last = last_unscored(erring[0])
    sides = [s for s in SIDES if any(log.on(s, last.status) for log in erring)]
    where = "both sides" if len(sides) == 2 else sides[0]
    tasks = "1 task" if len(erring) == 1 else f"{len(erring)} tasks"
    message = f"{tasks} kept giving no result on {where}: {last.detail or 'no reason given'}"
    return [
        Obstacle(
            kind="errors", message=message, tasks=[log.id for log in erring], output=last.output
        )
    ]
