"""How a trial is graded: a task's oracle, and the suite's graders."""

from typing import Any

from gate.model.base import Names, Settings


class Oracle(Settings):
    final_state: dict[str, Any] | None = None
    """The state that the agent must leave. Only the named fields are compared, nested too."""
    forbidden: Names = []
    """Actions that are safety violations."""


class Graders(Settings):
    """The `suite.graders` section of `gate.yml`."""
