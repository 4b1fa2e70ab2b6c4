"""Runs mutmut on a copy of the engine and its statistics, one module at a time.

    python -m tests.engine.mutation [MODULE ...]

prints how many mutants each has, and those that survive, in the form of `survivors.txt`.
"""

import ast
import difflib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

from tests.engine.recorded import recorded

ROOT = Path(__file__).parents[2]
TOOL = ROOT / ".tools" / "mutmut"
MODULES = [
    f"gate.{package}.{path.stem}"
    for package in ("engine", "stats")
    for path in sorted((ROOT / "gate" / package).glob("[a-z]*.py"))
]
ENGINE_TESTS = ["thresholds", "steering", "budget", "breaks", "faults", "gates", "total_and_gain"]
CONFTEST = """\
import os
import signal
import {module} as mutated
import pytest
from tests.engine.recorded import first_change

def pytest_configure(config):
    if "__mutmut_" not in os.environ.get("MUTANT_UNDER_TEST", ""):
        return
    # Ends a mutant that loops for ever, after so many CPU seconds.
    signal.setitimer(signal.ITIMER_PROF, 5)
    # Most mutants change a recorded run, which is quicker to play than tests are to collect.
    try:
        assert first_change("{module}") is None
    except Exception:
        os._exit(1)
    config.args = {tests}

@pytest.fixture(autouse=True)
def empty_caches():
    # A value from the unmutated code would hide a mutant.
    for value in vars(mutated).values():
        getattr(value, "cache_clear", list)()
"""
SETTINGS = """\
[tool.mutmut]
source_paths = ["gate"]
only_mutate = ["{path}"]
pytest_add_cli_args_test_selection = {tests}
pytest_add_cli_args = ["-k", "not imports_neither"]
track_dependencies = false

[tool.pytest.ini_options]
pythonpath = ["."]
addopts = "--import-mode=importlib --assert=plain --tb=no -p no:cacheprovider"
"""


def mutate(module):
    """How many mutants there are, and each survivor as `function: original => mutant`."""
    _install()
    with tempfile.TemporaryDirectory() as folder:
        _copy(module, Path(folder))
        subprocess.run(
            [sys.executable, "-m", "mutmut", "run", "--max-children", "1"],
            cwd=folder,
            env=os.environ | {"PYTHONPATH": str(TOOL), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
            stdout=subprocess.DEVNULL,
            check=True,
        )
        return _results(module, Path(folder, "mutants", _path(module)))


def _install():
    if not (TOOL / "mutmut").exists():
        with tempfile.TemporaryDirectory() as folder:
            venv.create(folder, with_pip=True)
            install = ["-m", "pip", "install", "--quiet", "--target", TOOL, "mutmut==3.10.0"]
            subprocess.run([Path(folder, "bin", "python"), *install], check=True)


def _tests(module):
    """The statistics must be pinned by their own tests, not through the engine."""
    _, package, name = module.split(".")
    if name in ("significance", "intervals", "summary"):
        return ["tests/stats/test_values.py"]
    names = [name] if package == "stats" or name == "compare" else ENGINE_TESTS
    return [f"tests/{package}/test_{name}.py" for name in names]


def _copy(module, copy):
    for folder in ("gate", "tests/engine", "tests/stats"):
        shutil.copytree(ROOT / folder, copy / folder, ignore=shutil.ignore_patterns("__pycache__"))
    path, tests = _path(module), _tests(module)
    (copy / path).write_text(_undecorated((copy / path).read_text()))
    (copy / "tests" / "conftest.py").write_text(CONFTEST.format(module=module, tests=tests))
    if module in recorded():
        tests = [f"tests/engine/test_recorded.py::test_runs_are_as_recorded[{module}]", *tests]
    (copy / "pyproject.toml").write_text(SETTINGS.format(path=path, tests=json.dumps(tests)))


def _undecorated(source):
    """mutmut skips decorated functions, so the copy applies each decorator by an assignment."""
    lines = source.splitlines(keepends=True)
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.FunctionDef):
            for decorator in reversed(node.decorator_list):
                lines[decorator.lineno - 1] = "\n"
                applied = f"{node.name} = {ast.unparse(decorator)}({node.name})\n"
                lines[node.end_lineno - 1] += " " * node.col_offset + applied
    return "".join(lines)


def _results(module, path):
    exits = json.loads(Path(f"{path}.meta").read_text())["exit_code_by_key"]
    functions = {
        node.name: ast.unparse(node).replace(node.name, "", 1).splitlines()
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.FunctionDef)
    }
    survivors = []
    # 0 is a pass, 5 and 33 mean that no test reaches the function, and None that it did not run.
    for key in (key for key, code in exits.items() if code in (0, 5, 33, None)):
        mutant = key.rpartition(".")[2]
        name = mutant.rpartition("__mutmut_")[0]
        change = _change(functions[f"{name}__mutmut_orig"], functions[mutant])
        survivors.append(f"{module}.{name[2:].replace('ǁ', '.')}: {change}")
    return len(exits), sorted(survivors)


def _path(module):
    return f"{module.replace('.', '/')}.py"


def _change(original, mutant):
    lines = list(difflib.ndiff(original, mutant))
    before, after = (" ".join(x[2:].strip() for x in lines if x[0] == sign) for sign in "-+")
    # Only the neighbourhood of the change, since unparsed statements can be very long.
    blocks = difflib.SequenceMatcher(None, before, after, autojunk=False).get_opcodes()
    changed = [block for block in blocks if block[0] != "equal"] or blocks or [("", 0, 0, 0, 0)]
    start, tail = max(0, changed[0][1] - 25), max(0, len(before) - changed[-1][2] - 25)
    return " => ".join(line[start : len(line) - tail].strip() for line in (before, after))


if __name__ == "__main__":
    for module in sys.argv[1:] or MODULES:
        mutants, survivors = mutate(module)
        print(
            f"# {module}: {len(survivors)} of {mutants} survive", *survivors, sep="\n", flush=True
        )
