"""The bench runs the engine's rounds, and pays for no trial twice."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from gate.bench import in_flight
from gate.bench.batch import Batch
from gate.bench.batching import Pace, Queue
from gate.bench.throttle import Throttle, wait_before
from gate.engine.budget import Budget
from gate.evidence.folder import RunFolder
from gate.model.progress import Progress, ShowProgress
from gate.model.task import Task
from gate.model.trial import Request, Result, RunRound, Trial
from gate.suite.graders import Grader
from gate.suite.lab.site import Lab, Site
from gate.suite.version import SuiteVersion

NO_SUCH_TASK = "This side has no such task."
_TICK_SECONDS = 0.5


class Placement(NamedTuple):
    site: Site
    task: Task


Place = Callable[[Request], Placement | None]
"""Where a request runs. With `None`, that side has no such task, and the trial is skipped."""


class Bench:
    def __init__(
        self,
        lab: Lab,
        suite: SuiteVersion,
        folder: RunFolder,
        *,
        budget: Budget | None = None,
        stored: Iterable[Trial] = (),
        usual_seconds: Mapping[str, float] | None = None,
        show: ShowProgress = lambda progress: None,
    ) -> None:
        """`suite` gives the graders, the concurrency and the budget. `stored` trials are reused."""
        self.trials: dict[Request, Trial] = {t.request: replace(t, reused=True) for t in stored}
        self._lab = lab
        self._settings = suite.config.suite
        self._policy = suite.config.policy
        self._budget = budget or Budget(self._policy)
        self._folder = folder
        self._grader = Grader(
            suite.config, lab.site(suite.commit, suite).workspace, folder.redactor
        )
        self._salvaged = in_flight.salvage(folder.path)
        self._usual_seconds = dict(usual_seconds or {})
        self._show = show
        self._pace = Pace()
        self._throttle = Throttle(self._settings.concurrency)
        self._misses: Counter[tuple[Site, str]] = Counter()
        self._hung: set[tuple[Site, str]] = set()
        self._working: set[Site] = set()
        self._rounds = 0
        self._cost_usd: float | None = None

    def runner(self, place: Place, label: str = "") -> RunRound:
        """For the engine. A `label` keeps apart the trials of comparisons that share the bench."""

        def run_labelled(requests: Sequence[Request]) -> list[Trial]:
            trials = self.run([r._replace(stage=f"{label}/{r.stage}") for r in requests], place)
            return [replace(t, request=r) for t, r in zip(trials, requests, strict=True)]

        return run_labelled if label else lambda requests: self.run(requests, place)

    def violating(self, label: str = "") -> list[Trial]:
        """The trials so far with a forbidden action, named as that label's engine names them."""
        found = []
        for trial in (trial for trial in self.trials.values() if trial.violations):
            own, _, stage = trial.request.stage.rpartition("/")
            if own == label:
                found.append(replace(trial, request=trial.request._replace(stage=stage)))
        return found

    def run(self, requests: Sequence[Request], place: Place) -> list[Trial]:
        placed, ungraded = {}, {}
        for request in requests:
            if request in self.trials:
                continue
            if (placement := place(request)) is None:
                self.trials[request] = Trial(request, "skipped", detail=NO_SUCH_TASK)
            elif result := self._salvaged.pop(request, None) or self._folder.ungraded(request):
                ungraded[request] = placement, result
            else:
                placed[request] = placement
        self._back_off([*placed, *ungraded])
        if ungraded:
            self._grade(ungraded)
        if placed:
            self._run_round(placed)
        self._budget.seconds_left()  # It notes the reason if the deadline cut a batch short.
        return [
            self.trials.get(request) or Trial(request, "unrun", detail=self._budget.reason)
            for request in requests
        ]

    def _back_off(self, requests: Iterable[Request]) -> None:
        earlier = (
            self.trials.get(r._replace(attempt=r.attempt - 1)) for r in requests if r.attempt
        )
        seconds = wait_before(filter(None, earlier), self._settings.retry_seconds)
        left = self._budget.seconds_left()
        time.sleep(seconds if left is None else max(0, min(seconds, left)))

    def _grade(self, ungraded: Mapping[Request, tuple[Placement, Result]]) -> None:
        """Results that a killed run left, or that a grader's outage did. No agent runs."""

        def record(request: Request) -> Trial:
            (site, task), result = ungraded[request]
            return Batch(site, {request: task}, self._grader, self._folder).record(request, result)

        with ThreadPoolExecutor(self._throttle.allowed) as pool:
            self.keep(pool.map(record, ungraded))

    def _run_round(self, placed: Mapping[Request, Placement]) -> None:
        self._rounds += 1
        batches = self._batches(placed)
        running: dict[Future[list[Trial]], Batch] = {}
        started, done = time.monotonic(), 0
        with ThreadPoolExecutor(self._settings.concurrency) as pool:
            try:
                while True:
                    for batch in islice(batches, max(0, self._throttle.allowed - len(running))):
                        running[pool.submit(batch.run)] = batch
                    self._report(running.values(), done, len(placed), started)
                    if not running:
                        return
                    for future in wait(running, _TICK_SECONDS, FIRST_COMPLETED).done:
                        done += len(running[future].tasks)
                        self._absorb(running.pop(future), future.result())
            except BaseException:
                self._lab.processes.stop_all()
                raise

    def _batches(self, placed: Mapping[Request, Placement]) -> Iterator[Batch]:
        """Each is sized when a worker is free for it, from all that is known by then."""
        queue = Queue(
            # Longest first, so that no long trial starts when the other workers are about to rest.
            sorted(placed, key=lambda request: -self._usual_seconds.get(request.task, 0)),
            site_of=lambda request: placed[request].site,
            isolation=lambda request: self._isolation(placed[request]),
            workers=self._settings.concurrency,
        )
        while queue:
            # A dollar budget can only size a batch once some trial has shown what one costs.
            probing = self._policy.max_cost_usd and not self._working
            requests = queue.take(self._pace, 1 if probing else self._settings.batch_size)
            if not (granted := requests[: self._budget.grant(requests)]):
                return
            tasks = {request: placed[request].task for request in granted}
            left = self._budget.seconds_left()
            deadline = None if left is None else time.monotonic() + left
            site = placed[granted[0]].site
            hung = all((site, request.task) in self._hung for request in granted)
            idle = self._pace.patience_after_a_hang() if hung else None
            yield Batch(site, tasks, self._grader, self._folder, deadline, idle)

    def _isolation(self, placement: Placement) -> int:
        """A task that crashes the runner takes its batch with it, so the missing are split up.

        Where nothing has ever run, the cause is not one task, and splitting further only costs.
        """
        misses = self._misses.get((placement.site, placement.task.id), 0)
        return misses if placement.site in self._working else min(misses, 1)

    def _absorb(self, batch: Batch, trials: list[Trial]) -> None:
        self.keep(trials)
        self._throttle.note(trials)
        missing = [(batch.site, request.task) for request in batch.missing]
        self._misses.update(missing)
        self._hung.update(missing if batch.timed_out else ())
        if len(batch.missing) < len(trials):
            self._working.add(batch.site)
        if not batch.missing:
            timed = [trial.seconds for trial in trials if trial.seconds is not None]
            self._pace.note(len(trials), batch.seconds, sum(timed) if timed else None)

    def keep(self, trials: Iterable[Trial]) -> None:
        """Count trials as this run's own, and charge them to its budget."""
        for trial in trials:
            self.trials[trial.request] = trial
            self._budget.charge(trial)
            if trial.cost_usd is not None:
                self._cost_usd = (self._cost_usd or 0) + trial.cost_usd
            if trial.seconds is not None:
                self._usual_seconds.setdefault(trial.request.task, trial.seconds)

    def _report(self, running: Iterable[Batch], done: int, total: int, started: float) -> None:
        partial = sum(in_flight.count_finished(b.scratch) for b in running if b.scratch)
        done = min(total, done + partial)
        left = (time.monotonic() - started) * (total - done) / done if done else None
        self._show(Progress(self._rounds, done, total, self._cost_usd, left))
