"""The `export` section of `gate.yml`."""

from pydantic import Field

from gate.model.base import Settings
from gate.model.grading import Url


class Export(Settings):
    """Where trajectories and scores are sent. Nothing leaves the job unless set here."""

    otlp: Url | bool = False
    """An OTLP/HTTP collector's address, or `true` to take `OTEL_EXPORTER_OTLP_ENDPOINT`."""
    langfuse: Url | bool = False
    """A Langfuse server's address, or `true` to take `LANGFUSE_BASE_URL`."""
    timeout_seconds: float = Field(60, gt=0, le=3600)
    """How long the whole export may take before the gate gives it up."""
