"""Running a red gate again adds evidence to its findings. It does not roll the dice again."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from gate.engine.breaks import CONFIRM
from gate.engine.errors import ERRORS
from gate.engine.log import TaskLog
from gate.engine.run import Run
from gate.engine.spending import Spending
from gate.engine.total import TOTAL
from gate.model.judgement import Finding
from gate.model.trial import Request
from gate.stats.betting import mean_evidence
from gate.stats.summary import mean

# However often it is run again, a regression half as large as it first looked is cleared at most
# one time in 100, and a larger one far less often.
_TURNED = math.log(100)
# Pairs that a look adds: about what it takes to clear a typical false alarm.
_PAIRS, _PAIRS_FOR_TOTAL = 24, 300
# Each re-run of a change that broke many tasks must stay affordable.
_MAX_APPEALS = 5


class Appeal(NamedTuple):
    """How to add evidence to one finding."""

    finding: Finding
    tasks: Sequence[TaskLog]
    stage: str
    """The stage whose pairs convicted."""
    harm: Callable[[TaskLog, str], list[float]]
    """For each of a task's pairs in a stage, how much worse head did, from -1 to 1."""

    @property
    def again(self) -> str:
        return f"{self.stage}-again"

    def harms(self, stage: str) -> list[float]:
        return [harm for log in self.tasks for harm in self.harm(log, stage)]

    def turned(self) -> bool:
        """Whether the added pairs prove the harm to be under half of what was first seen."""
        claimed = max(0, mean(self.harms(self.stage) or [1]))
        return mean_evidence([-harm for harm in self.harms(self.again)], -claimed / 2) >= _TURNED

    def ask(self) -> list[Request]:
        pairs = _PAIRS_FOR_TOTAL if self.stage == TOTAL else _PAIRS
        repeats = math.ceil(pairs / len(self.tasks))
        return [request for log in self.tasks for request in log.ask(self.again, repeats)]


class SecondLooks:
    def __init__(
        self, run: Run, looks: int, total: Sequence[TaskLog], spending: Mapping[str, Spending]
    ) -> None:
        self._run = run
        self._left = looks
        self._appeals = []
        for finding in run.findings:
            tasks = [run.logs[finding.task]] if finding.task else total
            if finding.accepted:
                continue
            if finding.kind in spending:
                check = spending[finding.kind]
                self._appeals.append(Appeal(finding, check.drivers, finding.kind, check.excesses))
            elif finding.kind == "errors":
                self._appeals.append(Appeal(finding, tasks, ERRORS, _extra_errors))
            elif finding.kind in ("broke", "total"):
                stage = CONFIRM if finding.task else TOTAL
                self._appeals.append(Appeal(finding, tasks, stage, _drops))

    def step(self) -> list[Request]:
        for appeal in [appeal for appeal in self._appeals[:_MAX_APPEALS] if appeal.turned()]:
            self._appeals.remove(appeal)
            self._run.findings.remove(appeal.finding)
            name = appeal.finding.task or f"the {appeal.finding.kind}"
            self._run.cautions.append(
                f"An earlier run blocked on {name}; {len(appeal.harms(appeal.again))} further "
                "pairs showed that to be a false alarm."
            )
        if not self._left:
            return []
        self._left -= 1
        return [request for appeal in self._appeals[:_MAX_APPEALS] for request in appeal.ask()]


def _drops(log: TaskLog, stage: str) -> list[float]:
    return [base - head for base, head in log.paired_scores(stage)]


def _extra_errors(log: TaskLog, stage: str) -> list[float]:
    errors: Counter[int] = Counter()
    for trial in log.trials:
        if trial.request.stage == stage:
            sign = 1 if trial.request.side == "head" else -1
            errors[trial.request.repeat] += sign * (trial.status != "scored")
    return list(errors.values())
