"""Simulated pull requests whose tasks are as flaky as those of real agents."""

import random
import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import gate

NIGHTS, TRIALS_A_NIGHT = 6, 3
INNOCENT = ("harmless", "drift")
SCENARIOS = (*INNOCENT, "break", "collapse", "diffuse")

# Beta distributions of pass rates that resemble none of the real agents.
SYNTHETIC = {"steady": (0.06, 0.02), "easy": (2.0, 0.25), "hard": (0.15, 0.4), "uniform": (1, 1)}


@cache
def real_agents():
    """For each agent, each task's posterior, under the beta prior that best explains the agent."""
    from scipy.optimize import minimize
    from scipy.stats import betabinom

    agents = {}
    text = Path(__file__).with_name("engine_agents.toml").read_text()
    for name, counts in tomllib.loads(text).items():
        tasks = [tuple(map(int, key.split("/"))) for key, n in counts.items() for _ in range(n)]
        record = list(zip(*tasks, strict=True))
        a, b = minimize(
            lambda prior, record=record: -betabinom.logpmf(*record, *prior).sum(),
            [0.5, 0.5],
            bounds=[(0.01, 20)] * 2,
        ).x.tolist()
        agents[name] = [(a + passes, b + runs - passes) for passes, runs in tasks]
    return agents


def synthetic_agents():
    return {name: [shape] for name, shape in SYNTHETIC.items()}


@dataclass
class PullRequest:
    rates: dict[str, dict[str, float]]
    """By side, then by task."""
    stored: dict[str, list[bool]]
    """Each task's trials from before the pull request. They are free."""
    rng: random.Random
    trials: int = 0
    rounds: int | None = None

    @property
    def tasks(self):
        return list(self.stored)

    @property
    def history(self):
        return {task: (sum(runs), len(runs)) for task, runs in self.stored.items()}

    def trial(self, task, side):
        self.trials += 1
        return self.rng.random() < self.rates[side][task]

    def passes(self, task, side, repeats):
        return sum(self.trial(task, side) for _ in range(repeats))

    def gate(self, history, **options):
        report = gate.compare(self.tasks, self.trial, history, self.rng.getrandbits(31), **options)
        self.rounds = report.rounds
        return report


def pull_requests(agents, scenario, size, count, seed=0):
    """Takes the agents in turn. The same arguments give the same pull requests."""
    suites = list(agents.values())
    for number in range(count):
        rng = random.Random(f"{seed} {scenario} {size} {number}")
        yield _draw(suites[number % len(suites)], scenario, size, rng)


def _draw(suite, scenario, size, rng):
    reliable = []
    while not reliable:
        shapes = rng.sample(suite, size) if size <= len(suite) else rng.choices(suite, k=size)
        usual = {f"t{number}": rng.betavariate(*shape) for number, shape in enumerate(shapes)}
        reliable = [task for task, rate in usual.items() if rate >= 0.9]
    victim = rng.choice(reliable)
    fewer = {task: 0.8 * rate for task, rate in usual.items()}
    # The share of all failures that must go for a gain of 20 points.
    fixed = min(1, 0.2 * size / max(1e-9, size - sum(usual.values())))
    base, head = {
        "harmless": (usual, usual),
        "drift": (fewer, fewer),
        "break": (usual, usual | {victim: 0}),
        "collapse": (usual, usual | {victim: 0.15}),
        "diffuse": (usual, fewer),
        "gain": (usual, {task: rate + fixed * (1 - rate) for task, rate in usual.items()}),
    }[scenario]
    runs = range(NIGHTS * TRIALS_A_NIGHT)
    stored = {task: [rng.random() < rate for _ in runs] for task, rate in usual.items()}
    return PullRequest({"base": base, "head": head}, stored, rng)
