"""Plays the rounds of one run: the screen, then whatever the checks ask for, batched together."""

from collections.abc import Sequence

from gate.engine.breaks import CONFIRM, Breaks
from gate.engine.faults import Errors, settle_lost
from gate.engine.gain import GAIN, Gain
from gate.engine.log import SCREEN, TaskLog
from gate.engine.predictions import FIX, Fixes
from gate.engine.rounds import Rounds
from gate.engine.run import Check, Run
from gate.engine.safety import Safety
from gate.engine.second_look import Appeal, SecondLooks, drops
from gate.engine.spending import MEASURES, Spending
from gate.engine.total import TOTAL, Total
from gate.model.judgement import Obstacle, Prediction
from gate.model.trial import SIDES, Request, RunRound
from gate.stats.belief import Count, fit_prior


class Inquiry:
    def __init__(
        self, run: Run, run_round: RunRound, predictions: Sequence[Prediction], second_looks: int
    ) -> None:
        self._run = run
        self.rounds = Rounds(run, run_round)
        self._errors = Errors(run)
        self._unanswered: list[Request] = []
        to_fix = {p.task for p in predictions if p.expect == "fix"}
        self.fixes = Fixes(run, to_fix)
        self._play([r for log in run.logs.values() for r in self._screen(log, log.id in to_fix)])

        prior = fit_prior(_on_base(log) for log in run.usable())
        safety = Safety(run)
        breaks = Breaks(run, prior, {p.task for p in predictions})
        total = Total(run, prior, breaks)
        spending = {
            measure.kind: Spending(run, measure, allowed)
            for measure in MEASURES
            if (allowed := measure.allowed(run.policy)) is not None and run.usable()
        }
        self._examine(
            [safety, breaks, total, *spending.values()], [self.fixes, Gain(run, bool(to_fix))]
        )
        if second_looks:
            appeals = []
            for finding in run.findings:
                if finding.kind == "broke" and finding.task:
                    tasks = [run.logs[finding.task]]
                    appeals.append(Appeal(finding, tasks, CONFIRM, 16, drops(tasks)))
                elif finding.kind == "total":
                    appeals.append(Appeal(finding, total.tested, TOTAL, 200, drops(total.tested)))
                elif finding.kind == "cost" or finding.kind == "time":
                    check = spending[finding.kind]
                    appeals.append(Appeal(finding, check.drivers, finding.kind, 24, check.excesses))
            self._examine([SecondLooks(run, appeals, second_looks)], [])
        safety.conclude()

        unanswered = self._unanswered + [trial.request for trial in self.rounds.cut]
        self._blocking = [r for r in unanswered if r.stage not in (GAIN, FIX)]
        self.left_open = breaks.undecided | {r.task for r in self._blocking if r.stage != TOTAL}
        tested = all(log.asked(GAIN) for log in run.usable())
        self.gain_tested = tested and not any(r.stage == GAIN for r in unanswered)

    def _screen(self, log: TaskLog, to_fix: bool) -> list[Request]:
        subject, policy = log.subject, self._run.policy
        unpriced = any(m.allowed(policy) is not None and m.usual(subject) is None for m in MEASURES)
        both = not log.history[1] or subject.new or subject.dead or to_fix or unpriced
        return log.ask(SCREEN, sides=SIDES if both else ["head"])

    def _examine(self, blocking: Sequence[Check], optional: Sequence[Check]) -> None:
        policy = self._run.policy
        limited = policy.max_trials or policy.max_cost_usd or policy.max_minutes
        while True:
            requests = [request for check in blocking for request in check.step()]
            # What cannot block must not spend a budget that a suspect still needs.
            if not (limited and requests):
                requests += [request for check in optional for request in check.step()]
            if not self._play(requests):
                return

    def _play(self, requests: list[Request]) -> bool:
        """Run the requests, and their retries. Says whether anything ran."""
        before = self.rounds.count
        while True:
            beside = self._errors.step()
            requests = [r for r in requests if r.task not in self._errors.named] + beside
            if self.rounds.cut or not requests:
                self._unanswered += requests
                return self.rounds.count > before
            requests = self.rounds.play(requests)

    def obstacles(self, selected: int) -> list[Obstacle]:
        obstacles = settle_lost(self._run, self._errors.named)
        if self._blocking:
            tasks = list(dict.fromkeys(request.task for request in self._blocking))
            reason = self.rounds.cut[0].detail or "the run was cut short"
            message = f"Stopped with {len(tasks)} of {selected} tasks still open: {reason}"
            obstacles.append(Obstacle(kind="budget", message=message, tasks=tasks))
        if selected and not (obstacles or self._run.usable() or self._run.findings):
            message = "No selected task could be compared on both sides."
            obstacles.append(Obstacle(kind="no_tasks", message=message))
        return obstacles


def _on_base(log: TaskLog) -> Count:
    if log.history[1]:
        return log.history
    (base, base_trials), (head, head_trials) = map(log.count, SIDES)
    return base + head, base_trials + head_trials
