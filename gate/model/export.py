"""The `export` section of `gate.yml`."""

from gate.model.base import Settings


class Export(Settings):
    """Where trajectories and scores are sent. Nothing leaves the job unless set here."""
