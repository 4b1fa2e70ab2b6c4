"""requirements.lock says what pyproject.toml says. `.ci/lock` rebuilds it."""

import re
import tomllib

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.packaging.image import ROOT

PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
LOCK = (ROOT / "requirements.lock").read_text()
ENTRIES = re.findall(r"^\w(?:.*\\\n)*.*(?:\n +#.*)*", LOCK, re.MULTILINE)
PINS = [(Requirement(entry.partition(" \\")[0]), entry) for entry in ENTRIES]


def declared():
    extras = PYPROJECT["project"]["optional-dependencies"]
    lines = [*PYPROJECT["project"]["dependencies"], *extras["judge"], *extras["export"]]
    return [Requirement(line) for line in lines]


def test_every_dependency_is_pinned_within_its_range():
    for wanted in [*declared(), *map(Requirement, PYPROJECT["build-system"]["requires"])]:
        name = canonicalize_name(wanted.name)
        versions = [next(iter(pin.specifier)).version for pin, _ in PINS if pin.name == name]
        assert versions, f"{name} is not in requirements.lock. Run .ci/lock."
        assert all(version in wanted.specifier for version in versions), f"{name}: run .ci/lock."


def test_a_dropped_dependency_leaves_the_lock():
    direct = {pin.name for pin, entry in PINS if "prediction-gate (pyproject.toml)" in entry}
    assert direct == {canonicalize_name(wanted.name) for wanted in declared()}, "Run .ci/lock."


def test_every_pin_has_hashes_and_no_address():
    assert all("--hash=sha256:" in entry for _, entry in PINS)
    assert "://" not in LOCK
