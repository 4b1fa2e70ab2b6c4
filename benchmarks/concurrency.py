"""Do slow, uneven trials keep the allowed concurrency busy?

    python -m benchmarks.concurrency

300 tasks with log-normal lengths that the gate is not told, 16 at once. The ideal is the sum of
all trials over 16, or the longest trial if that is more.
"""

import json
import random
import sys
import tempfile
from pathlib import Path

from benchmarks.overhead import commit, gate, measure

TASKS, WORKERS, MEDIAN_SECONDS = 300, 16, 1.0
RUNNER = """\
import json, os, time
with open(os.environ["GATE_TASKS"]) as tasks, open(os.environ["GATE_RESULTS"], "a", 1) as results:
    for task in map(json.loads, tasks):
        time.sleep(task["takes"])
        results.write(json.dumps({"id": task["id"], "passed": True}) + "\\n")
"""


def main():
    print("| Spread (sigma) | Wall time | Ideal | Ratio |\n|---|---|---|---|")
    for sigma in (0.5, 1.0):
        rng = random.Random(sigma)
        lengths = [MEDIAN_SECONDS * rng.lognormvariate(0, sigma) for _ in range(TASKS)]
        suite = {"tasks": "tasks.json", "run": f"{sys.executable} run.py", "concurrency": WORKERS}
        tasks = [{"id": f"task-{n}", "takes": takes} for n, takes in enumerate(lengths)]
        files = {"gate.yml": json.dumps({"suite": suite}), "tasks.json": json.dumps(tasks)}
        with tempfile.TemporaryDirectory() as folder:
            commit(Path(folder), {**files, "run.py": RUNNER})
            commit(Path(folder), {"prompt.md": "A change."})
            wall, _ = measure(gate(), folder, runs=1)
            report = json.loads(Path(folder, ".git/report.json").read_text())
        spent = sum(
            takes * (task["base"]["trials"] + task["head"]["trials"])
            for takes, task in zip(lengths, report["tasks"], strict=True)
        )
        ideal = max(spent / WORKERS, *lengths)
        print(f"| {sigma} | {wall:.1f} s | {ideal:.1f} s | {wall / ideal:.2f} |", flush=True)


if __name__ == "__main__":
    main()
