"""One task's trials in one run."""

from collections.abc import Sequence
from hashlib import blake2b

from gate.model.subject import Subject
from gate.model.trial import SIDES, Request, Side, Trial
from gate.stats.belief import Count, Prior, Seen
from gate.stats.summary import Sample

SCREEN = "screen"


class TaskLog:
    """Names the task's next trials, and keeps their outcomes.

    Names count within the task, so they do not change with the other tasks of the run.
    """

    __slots__ = ("_asked", "_counts", "_seed", "history", "id", "subject", "trials")

    def __init__(self, subject: Subject, seed: int) -> None:
        self.subject = subject
        self.id = subject.id
        self.history: Count = subject.history or (0, 0)
        self.trials: list[Trial] = []
        self._seed = seed
        self._asked: dict[tuple[str, Side], int] = {}
        self._counts: dict[Side, Count] = {"base": (0, 0), "head": (0, 0)}

    def ask(self, stage: str, count: int = 1, sides: Sequence[Side] = SIDES) -> list[Request]:
        """Request `count` more trials on each side, the two of a pair together."""
        requests = []
        for _ in range(count):
            pair = [Request(self.id, side, stage, self.asked(stage, side)) for side in sides]
            for request in pair:
                self._asked[stage, request.side] = request.repeat + 1
            requests += reversed(pair) if len(pair) == 2 and self._head_first(pair[0]) else pair
        return requests

    def asked(self, stage: str, side: Side = "head") -> int:
        return self._asked.get((stage, side), 0)

    def add(self, trial: Trial) -> None:
        self.trials.append(trial)
        if trial.status == "scored":
            passes, trials = self._counts[trial.request.side]
            self._counts[trial.request.side] = (passes + trial.score, trials + 1)

    def count(self, side: Side) -> Count:
        return self._counts[side]

    def seen(self, prior: Prior) -> Seen:
        return Seen(prior, _rounded(self.history), *map(_rounded, self._counts.values()))

    def on(self, side: Side, status: str = "scored", stage: str | None = None) -> list[Trial]:
        return [
            trial
            for trial in self.trials
            if trial.request.side == side
            and trial.status == status
            and stage in (None, trial.request.stage)
        ]

    def scores(self, side: Side, stage: str) -> list[float]:
        return [trial.score for trial in self.on(side, stage=stage)]

    def pairs(self, stage: str) -> list[tuple[Trial, Trial]]:
        """Base's and head's trial, for each repeat that both sides scored."""
        heads = {trial.request.repeat: trial for trial in self.on("head", stage=stage)}
        return [
            (base, heads[base.request.repeat])
            for base in self.on("base", stage=stage)
            if base.request.repeat in heads
        ]

    def paired_scores(self, stage: str) -> list[tuple[float, float]]:
        return [(base.score, head.score) for base, head in self.pairs(stage)]

    def sample(self, stage: str) -> Sample | None:
        """The stage's scores. Where the screen left base out, its history stands in."""
        base, head = self.scores("base", stage), self.scores("head", stage)
        if stage == SCREEN and self.history[1] and not self.asked(SCREEN, "base"):
            base = [self.history[0] / self.history[1]]
        if not (base and head):
            return None
        return Sample(self.id, base, head, self.subject.cluster, self.subject.set)

    def draw(self, purpose: str) -> int:
        """A number that is random, but fixed by the seed, the task and the purpose."""
        text = ascii((self._seed, self.id, purpose))
        return int.from_bytes(blake2b(text.encode(), digest_size=4).digest())

    def _head_first(self, request: Request) -> bool:
        return self.draw(f"{request.stage} {request.repeat}") % 2 == 1


def _rounded(count: Count) -> Count:
    # Steering needs no more than tenths, and tasks that look alike then share the arithmetic.
    return round(count[0] * 10) / 10, count[1]
