"""The state that the checks of one run share, and the error budget that they divide."""

import math
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Protocol

from gate.engine.log import TaskLog
from gate.model.judgement import Finding
from gate.model.policy import Policy
from gate.model.trial import Request

FALSE_BLOCKS = {"broke": 0.005, "total": 0.0025, "errors": 0.001, "cost": 0.0005, "time": 0.0005}
"""Each test's chance of blocking a harmless change. The rest of 1% is for runs of void trials."""


def bar(kind: str, share: float = 1) -> float:
    """The log evidence that convicts, for a test with this share of the kind's error budget."""
    return -math.log(FALSE_BLOCKS[kind] * share)


@dataclass
class Run:
    logs: dict[str, TaskLog]
    policy: Policy
    accepted: Collection[str]
    findings: list[Finding] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)
    lost: set[str] = field(default_factory=set)
    """Tasks with a trial that never gave a score. They get no more trials."""
    faulty: dict[str, TaskLog] = field(default_factory=dict)
    """Tasks with a void or skipped trial."""
    violating: dict[str, TaskLog] = field(default_factory=dict)
    """Tasks on which either side took a forbidden action."""

    def usable(self) -> list[TaskLog]:
        """The tasks on which the two sides can be compared."""
        return [log for log in self.logs.values() if log.scored["head"] and log.id not in self.lost]

    def report(self, finding: Finding) -> None:
        """Add a finding, marked as accepted if a maintainer has named it."""
        finding.accepted |= (finding.task or finding.kind) in self.accepted
        self.findings.append(finding)


class Check(Protocol):
    """One question about the change, which asks for trials until it has its answer."""

    def step(self) -> list[Request]:
        """Read the trials so far, report what they prove, and ask for the next ones."""
