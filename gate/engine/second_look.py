"""Running a red gate again adds evidence to its findings. It does not roll the dice again."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from gate.engine.log import TaskLog
from gate.engine.run import Run
from gate.model.judgement import Finding
from gate.model.trial import Request
from gate.stats.betting import mean_evidence
from gate.stats.summary import mean

# However often it is run again, a regression half as large as it first looked is cleared at most
# one time in 100, and a larger one far less often.
_TURNED = math.log(100)


@dataclass
class Appeal:
    """How to add evidence to one finding."""

    finding: Finding
    tasks: Sequence[TaskLog]
    stage: str
    """The stage whose pairs convicted."""
    pairs: int
    """How many each look adds."""
    harm: Callable[[str], list[float]]
    """For each pair of a stage, how much worse head did, from -1 to 1."""

    @property
    def again(self) -> str:
        return f"{self.stage}-again"

    def turned(self) -> bool:
        """Whether the added pairs prove the harm to be under half of what was first seen."""
        claimed = mean(self.harm(self.stage))
        relief = [-harm for harm in self.harm(self.again)]
        return mean_evidence(relief, -claimed / 2) >= _TURNED


def drops(tasks: Sequence[TaskLog]) -> Callable[[str], list[float]]:
    return lambda stage: [base - head for log in tasks for base, head in log.paired_scores(stage)]


class SecondLooks:
    def __init__(self, run: Run, appeals: Sequence[Appeal], looks: int) -> None:
        self._run = run
        self._appeals = [appeal for appeal in appeals if not appeal.finding.accepted]
        self._left = looks

    def step(self) -> list[Request]:
        for appeal in [appeal for appeal in self._appeals if appeal.turned()]:
            self._appeals.remove(appeal)
            self._run.findings.remove(appeal.finding)
            name = appeal.finding.task or f"the {appeal.finding.kind}"
            self._run.cautions.append(
                f"An earlier run blocked on {name}; {len(appeal.harm(appeal.again))} further "
                "pairs showed that to be a false alarm."
            )
        if not self._left:
            return []
        self._left -= 1
        return [
            request
            for appeal in self._appeals
            for log in appeal.tasks
            for request in log.ask(appeal.again, math.ceil(appeal.pairs / len(appeal.tasks)))
        ]
