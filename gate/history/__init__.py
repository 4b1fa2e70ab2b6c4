"""Past runs, and what they teach: pass rates, touches, calibration."""

from collections.abc import Sequence

from gate.git import Repo
from gate.model.past import Past
from gate.model.task import Task


def recall(repo: Repo, tasks: Sequence[Task], name: str = "") -> Past:
    return Past()
