"""The recorded runs: for each module of the engine, seeds whose runs tell it from its mutants.

    python -m tests.engine.recorded [MODULE SEED ...]

records them all anew, and adds these seeds to the module's.
"""

import hashlib
import json
import sys
from functools import cache
from pathlib import Path

from tests.engine.scenarios import Scenario

FILE = Path(__file__).with_name("recorded.txt")


def digest(seed):
    """Of every request and the whole judgement."""
    shard, rounds, judgement = Scenario(int(seed)).play()
    stated = judgement.model_dump_json(exclude_defaults=True)
    rounded = json.loads(stated, parse_float=lambda text: round(float(text), 9) + 0)
    return hashlib.sha256(json.dumps([shard, rounds, rounded]).encode()).hexdigest()[:8]


@cache
def recorded():
    """By module, each seed's digest. The seeds that kill the most for their time come first."""
    lines = map(str.split, FILE.read_text().splitlines())
    return {module: dict(run.split("=") for run in runs) for module, *runs in lines}


def first_change(module):
    """The first seed whose run is not as recorded, if there is one."""
    runs = recorded().get(module, {})
    return next((seed for seed in runs if digest(seed) != runs[seed]), None)


def record(module=None, *added):
    seeds = {name: list(runs) for name, runs in recorded().items()}
    if module:
        seeds.setdefault(module, []).extend(added)
    lines = (" ".join([name, *(f"{s}={digest(s)}" for s in seeds[name])]) for name in seeds)
    FILE.write_text("".join(f"{line}\n" for line in lines))


if __name__ == "__main__":
    record(*sys.argv[1:])
