"""The run manifest: what exactly was compared."""

from gate.model.base import Record


class Provenance(Record):
    pass
