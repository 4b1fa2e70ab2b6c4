"""The figures that a report states."""

from gate.model.base import Record


class Statistics(Record):
    pass
