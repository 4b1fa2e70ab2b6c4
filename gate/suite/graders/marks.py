"""What each grader says about a trial."""

import hashlib
import json
from dataclasses import dataclass
from typing import Any, Literal

from gate.model.trial import Result, Trial

GraderName = Literal["runner", "state", "checkpoints", "safety", "verifier", "judge"]


@dataclass(slots=True)
class Mark:
    grader: GraderName
    version: str
    """Changes whenever the grader could give the same trial another mark."""
    score: float | None = None
    """`None` when the grader gives no score, for the reason in `lack`."""
    detail: str = ""
    lack: Literal["evidence", "certainty", "service"] | None = None
    """The result omits what the grader reads, the judge cannot tell, or the grader is down."""
    advisory: bool = False


@dataclass(slots=True)
class Graded:
    trial: Trial
    result: Result
    marks: tuple[Mark, ...] = ()

    @property
    def awaits_grading(self) -> bool:
        """The agent's run is sound, but a grader was down: grade it again, do not run it again."""
        return any(mark.lack == "service" and not mark.advisory for mark in self.marks)

    def mark(self, grader: GraderName) -> Mark | None:
        return next((mark for mark in self.marks if mark.grader == grader), None)


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, default=str).encode()).hexdigest()[:12]
