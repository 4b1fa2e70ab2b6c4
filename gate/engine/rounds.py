"""Runs rounds of trials, and asks again for those that gave no score."""

from collections.abc import Sequence

from gate.engine.log import SCREEN, TaskLog
from gate.engine.run import Run
from gate.model.trial import Request, RunRound, Trial

ERRORS = "errors"
"""The stage that counts void trials, and so never retries them."""

# Attempts at one trial. Errors that have been seen to pass are waited out: at a void rate of one
# half, one trial in a million lasts through twenty attempts.
_TRANSIENT = 20
_LASTING = 9
_OUTAGE = 6
_EXPECTED = 3


class Rounds:
    def __init__(self, run: Run, run_round: RunRound) -> None:
        self._run = run
        self._run_round = run_round
        self._anything_ran = False
        self._recovered = False
        self.count = 0
        self.cut: list[Trial] = []
        """Trials that a budget or deadline cut off. No round follows them."""

    def play(self, requests: Sequence[Request]) -> list[Request]:
        """Run one round, and return what it leaves to be tried again."""
        trials = self._run_round(requests)
        self.count += any(trial.status != "unrun" for trial in trials)
        unscored = []
        for request, trial in zip(requests, trials, strict=True):
            if trial.status == "unrun":
                self.cut.append(trial)
                continue
            self._run.logs[request.task].add(trial)
            if trial.status == "scored":
                self._anything_ran = True
                self._recovered |= request.attempt > 0
            elif request.stage != ERRORS:
                unscored.append(trial)
        return [request for trial in unscored for request in self._follow_up(trial)]

    def _follow_up(self, trial: Trial) -> list[Request]:
        request = trial.request
        log = self._run.logs[request.task]
        if request.attempt + 1 >= self._attempts(trial, log):
            self._run.lost.add(log.id)
            return []
        again = [request._replace(attempt=request.attempt + 1)]
        if not log.asked(SCREEN, "base") and (request.attempt or trial.status == "skipped"):
            # Only base can tell whether the change is to blame.
            again += log.ask(SCREEN, sides=["base"])
        return again

    def _attempts(self, trial: Trial, log: TaskLog) -> int:
        if trial.status == "skipped":
            # A skip on one side may be a passing condition, such as a service that was down.
            return 1 if log.on("base", "skipped") and log.on("head", "skipped") else _EXPECTED
        base_never_ran = not log.count("base")[1]
        new_on_base = log.subject.new and trial.request.side == "base"
        if base_never_ran and (log.subject.dead or new_on_base):
            return _EXPECTED
        if not self._anything_ran:
            return _OUTAGE
        return _TRANSIENT if self._recovered else _LASTING
