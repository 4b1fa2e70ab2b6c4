"""The figures that a report states. Rates and differences are shares: 0.05 is five points."""

from typing import Literal

from gate.model.base import Record

Reading = Literal["significant", "powerless", "uninformative", "bounded"]


class SideRate(Record):
    """One side's pass rate, with each task's repeats averaged first."""

    rate: float = 0
    passes: float = 0
    """The rate times the number of tasks."""
    low: float = 0
    """The 95% Wilson interval, with `high`."""
    high: float = 1
    extreme: Literal["ceiling", "floor"] | None = None
    pass_k: float | None = None
    """The chance that `Statistics.repeats` trials of a task all pass."""
    voids: int = 0
    refusals: int = 0


class SetGain(Record):
    """The test for a gain on one set of tasks."""

    name: str
    """Empty for the tasks that belong to no set."""
    tasks: int
    difference: float
    low: float
    high: float
    p_value: float
    """After Holm's correction over the sets."""
    gain: bool


class FlakyTask(Record):
    """A task that both passed and failed on one side. The counts cover all its trials."""

    id: str
    base_passes: float
    base_trials: int
    head_passes: float
    head_trials: int


class Change(Record):
    """A measure on each side, over the tasks that report it on both."""

    base: float
    head: float


class Statistics(Record):
    gain: bool = False
    """A significant gain was shown on fresh pairs."""
    source: Literal["screen", "history", "fresh", "stored"] = "screen"
    """The first trials of both sides; head's against base's history; or later, fresh pairs."""
    tasks: int = 0
    units: int = 0
    """Tasks, with those that share a cluster counted once."""
    repeats: int = 1
    """The fewest trials behind any task's mean."""
    base: SideRate = SideRate()
    head: SideRate = SideRate()
    difference: float = 0
    """Head minus base."""
    low: float = -1
    """The 95% interval of the difference, with `high`."""
    high: float = 1
    correlation: float | None = None
    p_value: float | None = None
    """Two-sided and paired. `None` against history, which is not paired in time."""
    unpaired_p_value: float = 1
    """The two-proportion z-test, for reference only."""
    better: int = 0
    """Units on which head did better. With `worse`, these are the informative ones."""
    worse: int = 0
    largest_share: float = 0
    """The largest one unit's share of all the movement."""
    smallest_p: float = 1
    reading: Reading = "powerless"
    cause: Literal["few_tasks", "ties"] | None = None
    """Why the comparison is powerless."""
    detectable: float | None = None
    """The mean change over the informative units that would be found with 80% power."""
    sets: list[SetGain] = []
    flaky: list[FlakyTask] = []
    cost_usd: Change | None = None
    """The mean cost of a trial."""
    p90_seconds: Change | None = None

    @property
    def ruled_out(self) -> float:
        """Drops in the pass rate larger than this lie outside the interval."""
        return max(0.0, -self.low)
