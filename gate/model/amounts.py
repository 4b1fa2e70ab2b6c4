"""Costs, times and tokens, where absent is unknown and not zero."""

from collections.abc import Iterable
from typing import TypeVar

Number = TypeVar("Number", int, float)


def known_sum(amounts: Iterable[Number | None]) -> Number | None:
    """The sum of the amounts that are known, or `None` if none is."""
    known = [amount for amount in amounts if amount is not None]
    return sum(known) if known else None
