from pathlib import Path

import pytest

from tests.engine.mutation import survivors

# Modules in which every survivor has been killed or shown to be equivalent.
GUARDED = [
    "gate.stats.belief",
    "gate.stats.betting",
    "gate.stats.intervals",
    "gate.stats.significance",
    "gate.stats.summary",
    "gate.engine.verdict",
]


@pytest.mark.slow
def test_only_equivalent_mutants_survive():
    lines = Path(__file__).with_name("survivors.txt").read_text().splitlines()
    assert survivors(GUARDED) == {line for line in lines if line and not line.startswith("#")}
