"""The `command` runner. A trial passes if the reply holds the task's `fact`."""

import json
import os
import re
import time
from pathlib import Path

from agent.help_desk import answer

with Path(os.environ["GATE_RESULTS"]).open("a", buffering=1) as results:
    for line in Path(os.environ["GATE_TASKS"]).read_text().splitlines():
        task, start = json.loads(line), time.monotonic()
        reply = answer(task["topic"], task["question"])
        result = {
            "id": task["id"],
            "passed": bool(re.search(rf"\b({task['fact']})\b", reply, re.IGNORECASE)),
            "final_state": {"reply": reply},
            "seconds": time.monotonic() - start,
        }
        print(json.dumps(result), file=results)
