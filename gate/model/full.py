"""The report of a full run."""

from pydantic import AwareDatetime

from gate.model.history import Incident
from gate.model.report import Report


class FullReport(Report):
    """`base` is the approved baseline, and is empty where there was none to compare with."""

    approved_at: AwareDatetime | None = None
    """When the baseline was measured."""
    incidents: list[Incident] = []
    """All that is open after this run, whether it is new or not."""
    resolved: list[Incident] = []
    """What was open before this run, and no longer is."""
    search_trials: int = 0
    """The part of `trials` that went to finding culprits."""
    carried: int = 0
    """Merged changes that this run added to the history."""
    recorded: bool = False
    folder: str = ""
    """The run folder, which holds every trial."""
