"""The statistics through the whole pipeline: git, the runner, the engine and the comment."""

import json

import pytest

from tests.support.scripted import Scripted, dump, task


def project(root, names, right, **fields):
    return Scripted(
        root,
        {
            "evals/tasks.yml": dump(
                [task(name, "billing", **fields.get(name, {})) for name in names]
            ),
            "agent/billing.json": json.dumps(dict.fromkeys(right, "right")),
        },
    )


def test_five_copies_of_three_tasks_are_three_units_and_no_gain(tmp_path):
    copies = {f"{name}{copy}": {"cluster": name} for name in "abc" for copy in range(5)}
    repo = project(tmp_path, copies, right=[], **copies)
    repo.answer(**dict.fromkeys(copies, "right"))
    ran = repo.gate()
    assert (ran.verdict, ran.report["statistics"]["units"]) == ("PASS_NO_GAIN", 3)
    assert ran.report["statistics"]["pValue"] == 0.25


def test_when_nearly_every_task_ties_the_comment_says_so_and_what_would_help(tmp_path):
    names = [f"t{number}" for number in range(30)]
    repo = project(tmp_path, names, right=names[1:])
    repo.answer(t0="right")
    ran = repo.gate()
    assert ran.report["statistics"]["reading"] == "powerless"
    assert "Only 1 of 30 tasks differed" in ran.comment
    assert "add tasks that base fails" in ran.comment


@pytest.mark.slow
def test_gating_the_same_harmless_change_again_and_again_stays_green(tmp_path):
    names = [f"t{number}" for number in range(12)]
    repo = project(tmp_path, names, right=names)
    # The trials are as random as a real agent's. With at most 1 block in 100, more than three
    # blocks in 30 runs would happen less than once in 4,000 times.
    repo.behave("import random\nif random.random() < 0.2:\n    return {'final_state': {}}")
    repo.commit()
    repo.answer(unused="right")
    runs = [repo.gate("--fresh") for _ in range(30)]
    assert any(ran.report["statistics"]["flaky"] for ran in runs)
    assert sum(ran.code != 0 for ran in runs) <= 3
