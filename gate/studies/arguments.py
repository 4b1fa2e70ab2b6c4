"""What the studies make of options and of the policy."""

from collections.abc import Sequence

from gate.errors import BadInput
from gate.model.policy import Policy
from gate.model.task import Task, matching


def quarantined(tasks: Sequence[Task], policy: Policy) -> set[str]:
    ids = {task.id for task in tasks if not task.critical}
    return {task for pattern in policy.quarantine for task in matching(pattern, ids)}


def share(option: str, value: float, *, ends: bool = True) -> float:
    """`ends` admits 0 and 1 themselves."""
    if 0 < value < 1 or (ends and value in (0, 1)):
        return value
    fix = f"For {value:g}%, use {value / 100:g}." if 1 <= value < 100 else "For 10%, use 0.1."
    raise BadInput(option, f"it is {value:g}, but must lie between 0 and 1.", fix)
