"""Did the tasks get worse as a whole? Many small drops break no single task."""

import math
from collections import Counter

from gate.engine.breaks import Breaks
from gate.engine.log import SCREEN, TaskLog
from gate.engine.run import FALSE_BLOCKS, Run
from gate.model.judgement import Finding
from gate.model.trial import Request
from gate.stats.belief import Prior, expected_rate, fit
from gate.stats.betting import mix, pair_bet
from gate.stats.summary import mean

WATCH, TOTAL = "watch", "total"

# Odds of a loss below which the total is left alone, and above which head's trials alone are no
# longer enough to dismiss it.
CLEARED = math.log(0.25)
CLEARED_COLD = math.log(0.2)
CLEARED_LATER = math.log(0.15)
STRONG = math.log(8)
DRIFT = 0.05
WATCHES = 3
MAX_LOOKS = 8
MIN_PAIRS = 20
IN_PLAY = 0.6
_BOLDNESS = ((0.5, 0.2), (1, 0.6), (4, 0.2))


class Total:
    def __init__(self, run: Run, prior: Prior, breaks: Breaks) -> None:
        self._run = run
        self._prior = prior
        self._breaks = breaks
        self._tasks = [log for log in run.usable() if log.id not in run.accepted]
        # The loss looked for: a fifth of the passes, and less where more tasks can show it.
        self._loss = 0.2 * min(1, math.sqrt(80 / max(1, len(self._tasks))))
        self._rates: dict[str, list[float]] = {}
        """Base's expected rate, as it stood before each of a task's pairs was run."""
        self._watches = 0
        self._looks = 0
        self._done = False
        self._proved = False
        self.undecided = False
        self.tested: list[TaskLog] = []

    def step(self) -> list[Request]:
        if self._done:
            return []
        gone = self._breaks.broken | self._run.lost
        standing = [log for log in self._tasks if log.id not in gone]
        tasks = [log for log in standing if log.id not in self._breaks.strong]
        if not tasks:
            return []
        # Setting suspects aside after their pairs were seen must never raise the evidence.
        wealth = min(self._wealth(standing), self._wealth(tasks))
        missing = -math.log(FALSE_BLOCKS["total"]) - wealth
        if missing <= 0 or self._proved:
            self._proved = True
            return self._conclude(tasks)
        odds = self._odds(tasks)
        if not self._suspicious(tasks, odds):
            return []
        in_play = [log for log in tasks if self._rate(log) > IN_PLAY] or tasks
        known = [log for log in in_play if log.history[1]]
        if odds < STRONG and self._watches < WATCHES and 2 * len(known) > len(in_play):
            self._watches += 1
            return [request for log in known for request in log.ask(WATCH, sides=["head"])]
        if self._looks == MAX_LOOKS:
            self.undecided = odds > STRONG
            return []
        self._looks += 1
        repeats = max(math.ceil(MIN_PAIRS / len(in_play)), 1)
        if odds > STRONG:
            repeats *= 2 if self._looks < 4 else 3
        return [request for log in in_play for request in self._ask(log, repeats)]

    def _rate(self, log: TaskLog) -> float:
        return expected_rate(log.seen(self._prior), 1 - self._loss)

    def _ask(self, log: TaskLog, repeats: int) -> list[Request]:
        self._rates.setdefault(log.id, []).extend([self._rate(log)] * repeats)
        return log.ask(TOTAL, repeats)

    def _odds(self, tasks: list[TaskLog]) -> float:
        """Log odds that head lost passes, allowing that both sides may have drifted."""
        alike = Counter(log.seen(self._prior) for log in tasks)
        kept = 1 - self._loss

        def likelihood(head: float) -> float:
            return mix(
                (sum(n * fit(seen, drift, drift * head) for seen, n in alike.items()), share)
                for drift, share in ((1, 1 - DRIFT), (kept, DRIFT * 0.9), (0.6, DRIFT * 0.1))
            )

        return likelihood(kept) - likelihood(1)

    def _suspicious(self, tasks: list[TaskLog], odds: float) -> bool:
        if self._looks or self._watches:
            return odds > CLEARED_LATER
        cold = 2 * sum(not log.history[1] for log in tasks) > len(tasks)
        if odds <= (CLEARED_COLD if cold else CLEARED):
            return False
        # A few tasks never give long odds either way, so something must also have got worse.
        return any(_fell(log) for log in tasks)

    def _wealth(self, tasks: list[TaskLog]) -> float:
        bets = Counter(
            (base.score, head.score, self._rates[log.id][base.request.repeat])
            for log in tasks
            if log.id in self._rates
            for base, head in log.pairs(TOTAL)
        )
        return mix(
            (sum(n * self._bet(*bet, boldness) for bet, n in bets.items()), share)
            for boldness, share in _BOLDNESS
        )

    def _bet(self, base: float, head: float, rate: float, boldness: float) -> float:
        """The bet that grows fastest if head keeps all but the loss of `rate`, times `boldness`."""
        centre = rate * (1 - self._loss / 2)
        stake = (rate - centre) / min(centre, 1 - centre)
        return pair_bet(base, head, centre, min(0.95, boldness * stake))

    def _conclude(self, tasks: list[TaskLog]) -> list[Request]:
        # Tasks that had nothing to lose may have gained, and the finding is about the sum.
        if unseen := [log for log in tasks if not log.asked(TOTAL)]:
            return [request for log in unseen for request in self._ask(log, 2)]
        samples = [sample for log in tasks if (sample := log.sample(TOTAL))]
        if len(samples) < len(tasks):
            return []
        self._done = True
        base = mean([mean(sample.base) for sample in samples])
        head = mean([mean(sample.head) for sample in samples])
        if head < base:
            self.tested = tasks
            pairs = sum(len(sample.head) for sample in samples)
            detail = f"confirmed on {pairs} fresh pairs over {len(tasks)} tasks"
            self._run.report(Finding(kind="total", base=base, head=head, detail=detail))
        return []


def _fell(log: TaskLog) -> bool:
    sample = log.sample(SCREEN)
    return sample is not None and sample.difference < -0.1 and (sample.head[0] < 1)
