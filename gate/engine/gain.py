"""Is the gain real? The screen can only call for the test, which runs on fresh pairs."""

import math

from gate.engine.log import SCREEN, TaskLog
from gate.engine.run import Run
from gate.model.trial import Request
from gate.stats.intervals import ALPHA
from gate.stats.significance import smallest_p
from gate.stats.summary import Sample, by_set, units_of

GAIN = "gain"
REPEATS = 3
"""Fresh pairs a task behind a gain, unless the first shows that the suite is deterministic."""

# How many standard errors better the screen must look. A `fix` prediction lowers the bar.
SURPRISING = 2.0
SURPRISING_COLD = 1.5
PREDICTED = 1.0
FUTILE = 0.5


class Gain:
    def __init__(self, run: Run, predicted: bool) -> None:
        self._run = run
        self._predicted = predicted
        self._sweeps = 0

    def step(self) -> list[Request]:
        tasks = self._run.usable()
        blocked = any(not finding.accepted for finding in self._run.findings)
        if blocked or self._sweeps == REPEATS:
            return []
        screen = _samples(tasks, SCREEN)
        if not self._sweeps:
            wanted = 1 if _promising(screen, self._bar(tasks)) else 0
        else:
            fresh = _samples(tasks, GAIN)
            # Which tasks differ does not depend on which side is which, so stopping on it keeps
            # the sign-flip test exact. Giving up can only lose a gain, never make one.
            settled = _moved(fresh) == _moved(screen) or not _promising(fresh, FUTILE)
            wanted = 0 if settled else REPEATS - 1
        self._sweeps += wanted
        return [request for log in tasks for request in log.ask(GAIN, wanted)]

    def _bar(self, tasks: list[TaskLog]) -> float:
        if self._predicted:
            return PREDICTED
        return SURPRISING if any(log.history[1] for log in tasks) else SURPRISING_COLD


def _samples(tasks: list[TaskLog], stage: str) -> list[Sample]:
    return [sample for log in tasks if (sample := log.sample(stage))]


def _moved(samples: list[Sample]) -> set[tuple[str, float]]:
    return {(sample.task, abs(sample.difference)) for sample in samples if sample.difference}


def _promising(samples: list[Sample], bar: float) -> bool:
    """Some set looks better by `bar` standard errors, on enough units to prove it."""
    for members in by_set(samples).values():
        totals = units_of(members).totals
        better = sum(total > 0 for total in totals)
        if smallest_p(better) < ALPHA and sum(totals) > bar * math.hypot(*totals):
            return True
    return False
