"""Small pieces of the sentences in a report. Backticks mark a name."""

from collections.abc import Sequence


def listed(names: Sequence[str], most: int = 3) -> str:
    shown = [f"`{name}`" for name in names[:most]]
    if len(names) > most:
        shown.append(f"{len(names) - most:,} more")
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
