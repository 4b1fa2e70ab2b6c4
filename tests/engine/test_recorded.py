"""After a deliberate change, run the benchmarks, and then `python -m tests.engine.recorded`."""

import pytest

from tests.engine.recorded import first_change, recorded


@pytest.mark.slow
@pytest.mark.parametrize("module", recorded())
def test_runs_are_as_recorded(module):
    assert first_change(module) is None
