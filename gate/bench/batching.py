"""Which requests share a batch. No I/O."""

import math
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

from gate.model.trial import Request

# Each batch takes this fraction of one worker's share of what is left. Batches shrink towards
# the end of a round, so that the workers finish together however uneven the tasks are.
_SHARE = 1 / 3
# Yet a batch should last several times as long as its harness takes to start.
_START_UPS_A_BATCH = 3
_SHORTEST_BATCH_SECONDS = 0.3


@dataclass
class Pace:
    """How long batches have taken."""

    batches: int = 0
    trials: int = 0
    seconds: float = 0
    start_up: float = math.inf
    """The least time that a batch spent outside its trials, where the runner timed them."""

    longest: float = 0

    def note(self, trials: int, seconds: float, seconds_in_trials: float | None) -> None:
        self.longest = max(self.longest, seconds)
        self.batches += 1
        self.trials += trials
        self.seconds += seconds
        if seconds_in_trials is not None:
            self.start_up = min(self.start_up, max(0, seconds - seconds_in_trials))

    def patience_after_a_hang(self) -> float | None:
        """Proving a hang takes many rounds, and each need not sit out the whole timeout."""
        return max(60, 10 * self.longest) if self.batches else None

    def smallest_worthwhile(self) -> int:
        if not self.trials:
            return 1
        start_up = 0 if math.isinf(self.start_up) else self.start_up
        each = max(self.seconds - start_up * self.batches, 1e-6) / self.trials
        return math.ceil(max(_SHORTEST_BATCH_SECONDS, _START_UPS_A_BATCH * start_up) / each)


class Queue:
    """One round's requests, handed out in their order, so that base and head keep in step."""

    def __init__(
        self,
        requests: Sequence[Request],
        *,
        site_of: Callable[[Request], Hashable],
        isolation: Callable[[Request], int],
        workers: int,
    ) -> None:
        """Requests of higher `isolation` get smaller batches, apart from the others."""
        self._lanes: dict[tuple[Hashable, int, int], deque[int]] = defaultdict(deque)
        repeats: Counter[tuple[Hashable, str]] = Counter()
        for position, request in enumerate(requests):
            site = site_of(request)
            repeats[site, request.task] += 1
            self._lanes[site, repeats[site, request.task], isolation(request)].append(position)
        self._requests = requests
        self._workers = workers
        self._left = len(requests)

    def __len__(self) -> int:
        return self._left

    def take(self, pace: Pace, most: int | None = None) -> list[Request]:
        """The next batch: one site, and no task twice."""
        key, lane = min(self._lanes.items(), key=lambda item: item[1][0])
        size = max(math.ceil(_SHARE * self._left / self._workers), pace.smallest_worthwhile())
        size = min(size, math.ceil(len(self._requests) / self._workers), len(lane))
        size = max(1, min(size // 4 ** key[2], most or size))
        batch = [self._requests[lane.popleft()] for _ in range(size)]
        if not lane:
            del self._lanes[key]
        self._left -= size
        return batch
