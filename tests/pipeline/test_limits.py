"""Input past a limit is refused by a gate that has little memory and time."""

import resource
import subprocess
import sys

import pytest

from gate.reading import limits
from tests.support.scripted import Scripted

pytestmark = pytest.mark.slow

BOMB = "a0: &a0 x\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1},' * 9}]\n" for n in range(1, 30))


def capped(project, body=""):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (600 * limits.MIB,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    (project.root / ".git/body").write_text(body)
    command = [sys.executable, "-m", "gate", "run", "--base", "main", "--body", ".git/body"]
    done = subprocess.run(command, cwd=project.root, capture_output=True, text=True, preexec_fn=cap)
    assert "Traceback" not in done.stderr
    return done.returncode, done.stdout + done.stderr


def fenced(text):
    return f"```predictions\n{text}\n```"


DESCRIPTIONS = {
    "long": ("x" * (limits.DESCRIPTION + 1), "limit of 512 KiB"),
    "aliases": (fenced(BOMB), "aliases expand"),
    "brackets": (fenced("tasks: [a" + "[" * 400_000 + "]"), "Error"),
    "quotes": (fenced("tasks: " + "[\u201c" * 100_000), "not valid YAML"),
    "quoted deep": ("> " * 200_000 + "predictions\n\n" + fenced("- oops"), "mapping"),
}


@pytest.mark.parametrize("case", DESCRIPTIONS)
def test_a_description(tmp_path, case):
    body, said = DESCRIPTIONS[case]
    code, output = capped(Scripted(tmp_path), body)
    assert (code, said in output) == (2, True), output


FILES = {
    "config": ("gate.yml", lambda: "#" * (limits.CONFIG + 1), "limit of 1 MiB"),
    "config aliases": ("gate.yml", lambda: BOMB, "aliases expand"),
    "tasks": ("evals/tasks.yml", lambda: "#" * (limits.TASKS + 1), "limit of 64 MiB"),
    "tasks nested": ("evals/tasks.yml", lambda: "- " * 1_000_000, "nested"),
    "diff": ("rules.md", lambda: "\n" * (limits.DIFF + 1), "limit of 64 MiB"),
}


@pytest.mark.parametrize("case", FILES)
def test_a_file(tmp_path, case):
    path, content, said = FILES[case]
    project = Scripted(tmp_path)
    project.replace("gate.yml", "agent/search.json", "rules.md#Rules")
    project.commit()
    project.write({path: content().encode()})
    code, output = capped(project)
    assert (code, said in output) == (2, True), output


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("head -c 20000000 /dev/zero > $GATE_RESULTS", "limit of 16 MiB"),
        ("truncate -s 2G $GATE_RESULTS", "limit of 1,024 MiB"),
        ("yes", "output passed 256 MiB"),
    ],
)
def test_a_runner(tmp_path, command, said):
    project = Scripted(tmp_path, run=command)
    project.write({"agent/search.json": "{}"})
    code, output = capped(project)
    assert (code, said in output) == (3, True), output
