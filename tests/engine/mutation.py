"""Runs mutmut on a copy of the engine and its statistics.

    python -m tests.engine.mutation [MODULE ...]

prints the mutants that survive, in the form of `survivors.txt`. The copy stays in `.tools/`, so a
later run tests again only what changed.
"""

import ast
import difflib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).parents[2]
TOOL, COPY = ROOT / ".tools" / "mutmut", ROOT / ".tools" / "mutation"
STATS = {
    "betting": "betting",
    "belief": "belief",
    "significance": "values",
    "intervals": "values",
    "summary": "values",
}
MODULES = [f"gate.stats.{name}" for name in STATS] + [
    f"gate.engine.{path.stem}" for path in sorted((ROOT / "gate" / "engine").glob("[a-z]*.py"))
]
ENGINE_TESTS = [
    f"tests/engine/test_{name}.py"
    for name in ("breaks", "snapshots", "faults", "gates", "total_and_gain", "compare")
]
# The statistics must be pinned by their own tests, which are also far quicker than the engine's.
TESTS = dict.fromkeys(MODULES, ENGINE_TESTS) | {
    f"gate.stats.{module}": [f"tests/stats/test_{name}.py"] for module, name in STATS.items()
}
# mutmut skips decorated functions, so the copy applies its caches afterwards. They are emptied
# before each test, or a value from the unmutated code would hide a mutant.
CACHED = re.compile(r"^@(lru_cache\(.*\)|cache)\ndef (\w+)", re.MULTILINE)
CONFTEST = f"""\
import os
import signal
import pytest
from gate.stats import belief, betting

def pytest_configure(config):
    module = os.environ.get("MUTANT_UNDER_TEST", "").rpartition(".")[0]
    if tests := {TESTS}.get(module):
        config.args = tests
        # Ends a mutant that loops for ever, after so many CPU seconds.
        signal.setitimer(signal.ITIMER_PROF, 3 * len(tests))

@pytest.fixture(autouse=True)
def empty_caches():
    for value in (vars(belief) | vars(betting)).values():
        getattr(value, "cache_clear", list)()
"""


def survivors(modules):
    """Each as `function: original => mutant`, which outlasts mutmut's numbering."""
    _prepare()
    subprocess.run(
        [
            sys.executable,
            "-m",
            "mutmut",
            "run",
            "--max-children",
            "1",
            *(f"{m}.*" for m in modules),
        ],
        cwd=COPY,
        env=os.environ | {"PYTHONPATH": str(TOOL), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        stdout=subprocess.DEVNULL,
        check=True,
    )
    return set().union(*map(_read_survivors, modules))


def _read_survivors(module):
    path = COPY / "mutants" / _path(module)
    exits = json.loads(Path(f"{path}.meta").read_text())["exit_code_by_key"]
    functions = {
        node.name: ast.unparse(node).replace(node.name, "", 1).splitlines()
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.FunctionDef)
    }
    found = set()
    # 0 is a pass, 5 and 33 mean that no test reaches the function, and None that it did not run.
    for key in (key for key, code in exits.items() if code in (0, 5, 33, None)):
        mutant = key.rpartition(".")[2]
        name = mutant.rpartition("__mutmut_")[0]
        change = _change(functions[f"{name}__mutmut_orig"], functions[mutant])
        found.add(f"{module}.{name[2:].replace('ǁ', '.')}: {change}")
    return found


def _prepare():
    if not (TOOL / "mutmut").exists():
        with tempfile.TemporaryDirectory() as folder:
            venv.create(folder, with_pip=True)
            install = ["-m", "pip", "install", "--quiet", "--target", TOOL, "mutmut==3.10.0"]
            subprocess.run([Path(folder, "bin", "python"), *install], check=True)
    for folder in ("gate", "tests/engine", "tests/stats"):
        ignored = shutil.ignore_patterns("__pycache__")
        shutil.copytree(ROOT / folder, COPY / folder, ignore=ignored, dirs_exist_ok=True)
    for module in MODULES:
        source = (ROOT / _path(module)).read_text()
        if caches := "".join(f"{name} = {how}({name})\n" for how, name in CACHED.findall(source)):
            (COPY / _path(module)).write_text(CACHED.sub(r"def \2", source) + caches)
    (COPY / "tests" / "conftest.py").write_text(CONFTEST)
    options = "--import-mode=importlib --assert=plain --tb=no -p syrupy -p no:cacheprovider"
    (COPY / "pyproject.toml").write_text(f"""\
[tool.mutmut]
source_paths = ["gate"]
only_mutate = {json.dumps([_path(module) for module in MODULES])}
pytest_add_cli_args_test_selection = {json.dumps(sorted(set().union(*TESTS.values())))}
pytest_add_cli_args = ["-k", "not imports_neither", "--snapshot-warn-unused"]
timeout_constant = 5.0
track_dependencies = false

[tool.pytest.ini_options]
pythonpath = ["."]
addopts = "{options}"
""")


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
    print(*sorted(survivors(sys.argv[1:] or MODULES)), sep="\n")
