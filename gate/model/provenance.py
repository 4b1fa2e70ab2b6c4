"""The run manifest: what exactly was compared."""

from gate.model.base import Record


class Part(Record):
    """One module of the agent."""

    kind: str | None = None
    digest: str
    """A hash of the names and content of the files that hold it."""


class Agent(Record):
    """The agent on one side."""

    commit: str
    models: list[str] = []
    """The models that its trajectories name."""
    modules: dict[str, Part] = {}


class Provenance(Record):
    gate: str = ""
    """The gate's own version."""
    base: Agent
    head: Agent
    changed_modules: list[str] = []
    versions: dict[str, str] = {}
    """What `versions` in the config states."""
    runner: str = ""
    suite_paths: list[str] = []
    """Where the tasks and their graders are, which no agent should read."""
    suite: str = ""
    """A hash of base's files under `suite.paths`."""
    dataset: str = ""
    """A hash of the tasks' definitions."""
    graders: dict[str, str] = {}
    image: str | None = None
    resources: dict[str, str] = {}
    schedule: dict[str, int | float | None] = {}
    seed: int = 0
