"""What an unquoted YAML value means.

Only JSON's spellings are typed. YAML 1.1 would turn `no` into false, `010` into 8, `1:30` into 90
and `2024-01-02` into a date; here each stays the text that was written.
"""

import math
import re

_CONSTANTS = {
    **dict.fromkeys(["", "~", "null", "Null", "NULL"]),
    **dict.fromkeys(["true", "True", "TRUE"], True),
    **dict.fromkeys(["false", "False", "FALSE"], False),
}
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,99}")
_DECIMAL = re.compile(r"-?(?:(?:0|[1-9][0-9]*)(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_SWITCHES = {"yes", "no", "on", "off"}


class WrittenNumber(float):
    """Keeps its spelling, so that `id: 1.10` names the task 1.10 and not 1.1."""

    spelling: str

    def __str__(self) -> str:
        return self.spelling


class Switch(str):
    """An unquoted yes, no, on or off: text here, but a boolean to YAML 1.1 readers."""


def plain_scalar(text: str) -> object:
    if text in _CONSTANTS:
        return _CONSTANTS[text]
    if _INTEGER.fullmatch(text):
        return int(text)
    if _DECIMAL.fullmatch(text) and math.isfinite(number := WrittenNumber(text)):
        number.spelling = text
        return number
    return Switch(text) if len(text) <= 3 and text.lower() in _SWITCHES else text
