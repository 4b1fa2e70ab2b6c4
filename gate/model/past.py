"""What the history teaches a new run."""

from dataclasses import dataclass, field

from gate.model.base import Record

Edges = dict[str, dict[str, str]]
"""Task, then a module that it touches, then where that is known from, in words."""


@dataclass(frozen=True, slots=True)
class TaskPast:
    """From unbiased trials of the task's present definition."""

    passes: float = 0
    trials: int = 0
    cost_usd: float | None = None
    seconds: float | None = None
    dead: bool = False
    """Its latest trials on the default branch were all void."""


class Calibration(Record):
    """How well this repository's predictions have done."""


@dataclass(frozen=True)
class Past:
    tasks: dict[str, TaskPast] = field(default_factory=dict)
    seen: Edges = field(default_factory=dict)
    """Touches that traces or results showed."""
    missed: Edges = field(default_factory=dict)
    """Touches learned from regressions that the selection missed."""
    calibration: Calibration | None = None
    """`None` until there is enough data to show."""
    damaged: list[str] = field(default_factory=list)
    """Records that were skipped."""
