"""How far a run has come."""

from collections.abc import Callable
from typing import NamedTuple


class Progress(NamedTuple):
    round: int
    done: int
    """Of this round's trials, as is `total`. Whether more rounds follow depends on them."""
    total: int
    cost_usd: float | None
    """Spent in the whole run."""
    seconds_left: float | None


ShowProgress = Callable[[Progress], None]
