from pathlib import Path

import pytest

from tests.engine.mutation import MODULES, mutate

EQUIVALENT = Path(__file__).with_name("survivors.txt").read_text().splitlines()


@pytest.mark.slow
@pytest.mark.parametrize("module", MODULES)
def test_only_equivalent_mutants_survive(module):
    mutants, survivors = mutate(module)
    assert mutants > 0
    assert survivors == sorted(line for line in EQUIVALENT if line.startswith(f"{module}."))
