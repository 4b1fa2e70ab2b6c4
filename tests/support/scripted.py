"""A repository whose agent is a table of answers, for testing the gate around it."""

import json
import sys

import yaml

from tests.support.repos import Project

PYTHON = f"{sys.executable} -S"

AGENT = """\
import json

ANSWERS = {}
for part in ("billing", "search"):
    with open(f"agent/{part}.json") as file:
        ANSWERS.update(json.load(file))


def solve(task):
    return {"final_state": {"answer": ANSWERS.get(task["id"])}}
"""

RUNNER = """\
import json, os, sys
sys.path.insert(0, ".")
from agent.main import solve

with open(os.environ["GATE_TASKS"]) as file:
    tasks = [json.loads(line) for line in file]
if log := os.environ.get("BATCH_LOG"):
    with open(log, "a") as file:
        file.write(json.dumps({"cwd": os.getcwd(), "tasks": tasks}) + "\\n")
with open(os.environ["GATE_RESULTS"], "a", buffering=1) as results:
    for task in tasks:
        results.write(json.dumps({"id": task["id"], **solve(task)}) + "\\n")
"""

MODULES = {"refund": "billing", "invoice": "billing", "lookup": "search"}


def task(name, module=None, answer="right", **more):
    touches = {"touches": [module]} if module else {}
    return {"id": name, **touches, "oracle": {"final_state": {"answer": answer}}, **more}


def dump(value):
    return yaml.safe_dump(value, sort_keys=False)


class Scripted(Project):
    """Tasks `refund` and `invoice` touch the module `billing`, and `lookup` touches `search`."""

    def __init__(self, root, files=None, policy=None, **suite):
        self.config = {
            "modules": {"billing": ["agent/billing.json"], "search": ["agent/search.json"]},
            "ignore": ["docs/**"],
            "suite": {
                "paths": ["evals/**"],
                "tasks": "evals/tasks.yml",
                "run": f"{PYTHON} evals/run.py",
                "retry_seconds": 0,
                "concurrency": 2,
                **suite,
            },
            "policy": policy or {},
        }
        self.tasks = [task(name, module) for name, module in MODULES.items()]
        standard = {
            "gate.yml": dump(self.config),
            "agent/main.py": AGENT,
            "agent/billing.json": json.dumps({"refund": "right", "invoice": "right"}),
            "agent/search.json": json.dumps({"lookup": "right"}),
            "evals/tasks.yml": dump(self.tasks),
            "evals/run.py": RUNNER,
        }
        super().__init__(root, standard | (files or {}))

    def answer(self, **answers):
        """Edit the module `billing` in the working tree."""
        known = json.loads(self.read("agent/billing.json"))
        self.write({"agent/billing.json": json.dumps(known | answers)})

    def behave(self, code):
        """Run `code` at the start of the agent's `solve(task)`."""
        body = "".join(f"    {line}\n" for line in code.splitlines())
        self.replace("agent/main.py", "def solve(task):\n", f"def solve(task):\n{body}")


def batches(log):
    return [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []
