"""Did one task break? Cheap probes sort the suspects, and only fresh pairs convict."""

import math
from collections.abc import Collection

from gate.engine.log import TaskLog
from gate.engine.run import FALSE_BLOCKS, Run
from gate.model.judgement import Finding
from gate.model.trial import Request
from gate.stats.belief import Prior, break_odds, expected_rate
from gate.stats.betting import BEST_PAIR, drop_evidence

PROBE, CONFIRM = "probe", "confirm"

# Odds of a break, by `break_odds`, below which a task is left alone. Without history one more
# trial tells more, so it is worth buying at longer odds.
CLEARED = math.log(0.08)
CLEARED_COLD = math.log(0.015)
CLEARED_CRITICAL = math.log(0.002)
# Odds above which a task gets pairs, and stays out of the total.
STRONG = math.log(3)
PROBES = 3
MAX_PAIRS = 40
# Tasks that fail as their history says they do, and still get a trial on base in case it is stale.
AUDITS = 2
# Once one break blocks the change, naming others cannot block it wrongly, so less proof will do.
NAMED = math.log(20)
LEADS = 5


class Breaks:
    def __init__(self, run: Run, prior: Prior, watched: Collection[str]) -> None:
        """`watched` tasks have a prediction, so history alone never excuses their failure."""
        self._run = run
        self._prior = prior
        self._tasks = run.usable()
        self.broken: set[str] = set()
        self.strong: set[str] = set()
        """Tasks that look broken, and are not yet confirmed."""
        self.undecided: set[str] = set()
        suspects = {log.id for log in self._tasks if self._suspect(log)}
        self._audits = self._choose_audits(suspects, watched)
        self._first = suspects | self._audits

    def step(self) -> list[Request]:
        tasks = [log for log in self._tasks if log.id not in self.broken | self._run.lost]
        evidence = {
            log.id: drop_evidence(log.paired_scores(CONFIRM)) for log in tasks if log.asked(CONFIRM)
        }
        self._convict(evidence)
        suspects = [log for log in tasks if log.id not in self.broken and self._suspect(log)]
        suspects.sort(key=lambda log: (log.id in self._run.accepted, -self._odds(log)))
        self.strong = {log.id for log in suspects if self._ready(log)}
        requests = [
            request
            for rank, log in enumerate(suspects)
            for request in self._next(log, evidence.get(log.id, 0), rank)
        ]
        for task in sorted(self._audits - {log.id for log in suspects}):
            requests += self._run.logs[task].ask(PROBE, sides=["base"])
        self._audits = set()
        return requests

    def _odds(self, log: TaskLog) -> float:
        return break_odds(log.seen(self._prior))

    def _suspect(self, log: TaskLog) -> bool:
        passes, trials = log.count("head")
        if log.subject.critical:
            # A collapsed task passes now and then, so one pass does not clear a critical one.
            return trials < PROBES or (passes < trials and self._odds(log) > CLEARED_CRITICAL)
        cleared = CLEARED if log.history[1] >= PROBES else CLEARED_COLD
        return passes < 0.7 * trials and self._odds(log) > cleared

    def _ready(self, log: TaskLog) -> bool:
        return log.count("head")[1] >= PROBES and self._odds(log) > STRONG

    def _choose_audits(self, suspects: set[str], watched: Collection[str]) -> set[str]:
        excused = [
            log
            for log in self._tasks
            if log.id not in suspects and not log.count("base")[1] and log.count("head")[0] < 0.5
        ]
        excused.sort(key=lambda log: log.draw("audit"))
        chosen = excused[: max(AUDITS, len(self._tasks) // 25)]
        return {log.id for log in chosen} | {log.id for log in excused if log.id in watched}

    def _bar(self, task: str) -> float:
        """The evidence that convicts. The shares are fixed by the screen, and add up to 1."""
        share = 0.2 / len(self._tasks) + (0.8 / len(self._first) if task in self._first else 0)
        return -math.log(FALSE_BLOCKS["broke"] * share)

    def _lesser_bar(self, task: str, company: int) -> float:
        return max(NAMED, self._bar(task) - math.log(10 * max(1, company)))

    def _blocked(self) -> bool:
        return any(task not in self._run.accepted for task in self.broken)

    def _convict(self, evidence: dict[str, float]) -> None:
        proved = {task for task, wealth in evidence.items() if wealth >= self._bar(task)}
        self.broken |= proved
        if self._blocked():
            company = len(self.broken | {t for t, wealth in evidence.items() if wealth >= NAMED})
            proved |= {
                t for t, wealth in evidence.items() if wealth >= self._lesser_bar(t, company)
            }
            self.broken |= proved
        for task in evidence:
            if task in proved:
                self._run.report(Finding(kind="broke", task=task, detail=self._describe(task)))

    def _describe(self, task: str) -> str:
        pairs = self._run.logs[task].paired_scores(CONFIRM)
        base, head = (round(sum(side), 2) for side in zip(*pairs, strict=True))
        return f"passed {base:g} of {len(pairs)} fresh trials on base and {head:g} on head"

    def _next(self, log: TaskLog, wealth: float, rank: int) -> list[Request]:
        scale = 2 if log.subject.critical else 1
        left = MAX_PAIRS * scale - log.asked(CONFIRM) - log.asked(PROBE, "base")
        if left <= 0 or log.asked(PROBE) >= MAX_PAIRS * scale:
            if log.id in self.strong:
                self.undecided.add(log.id)
            self.strong.discard(log.id)
            return []
        if log.id not in self.strong:
            return self._probe(log)
        bar = self._bar(log.id) if rank < LEADS else self._lesser_bar(log.id, len(self.strong))
        # The first pairs are as many as a clean break needs. If they fall short, it is a noisy one.
        if log.asked(CONFIRM):
            pairs = max(2, math.ceil((bar - wealth) / (BEST_PAIR / 2)))
        else:
            pairs = math.ceil((bar + 0.8) / BEST_PAIR)
        return log.ask(CONFIRM, min(left, pairs))

    def _probe(self, log: TaskLog) -> list[Request]:
        """Run the side that is likelier to clear the task."""
        passes, trials = log.count("head")
        on_base = expected_rate(log.seen(self._prior)._replace(head=(0, 0)))
        if log.asked(CONFIRM):
            return log.ask(CONFIRM, 2)
        if 1 - on_base > max(0.5, passes / trials) or (trials > PROBES and not passes):
            return log.ask(PROBE, sides=["base"])
        return log.ask(PROBE, max(1, PROBES - trials) if self._odds(log) > 0 else 1, ["head"])
