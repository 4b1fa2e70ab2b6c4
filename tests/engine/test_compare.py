import math
import subprocess
import sys

import numpy as np
import pytest

import gate
from gate.errors import BadInput
from gate.model.judgement import Prediction
from gate.model.policy import Policy


def passing(task, side):
    return True


def test_compare_gives_a_report_that_names_the_break():
    report = gate.compare(
        iter(["refund", "greet"]),
        lambda task, side: np.bool_((task, side) != ("refund", "head")),
        history={"refund": [np.int64(17), 18], "greet": (0, 0), "gone": (1, 1)},
        seed=7,
        policy=Policy(mode="report"),
    )
    assert (report.verdict, report.regressions, report.seed) == ("ROLLBACK", ["refund"], 7)
    assert (report.selected, report.suite_size, report.exit_code) == (["refund", "greet"], 2, 0)


def test_compare_passes_on_its_options():
    report = gate.compare(
        ["a", "b"],
        lambda task, side: side == "base" or task == "b",
        predictions=[Prediction(task="a", expect="risk")],
        clusters={"a": "both", "b": "both"},
        accepted={"a"},
    )
    assert (report.verdict, report.predictions[0].outcome) == ("PASS_NO_GAIN", "held")
    assert report.statistics.units == 1


def test_compare_keeps_to_a_budget():
    report = gate.compare(["a", "b"], passing, policy=Policy(max_trials=2))
    assert (report.verdict, report.trials) == ("INCONCLUSIVE", 2)
    assert "max_trials" in report.obstacles[0].message


@pytest.mark.parametrize("value", [math.nan, 1.5, -0.1, None, "1", [1], np.array([1, 0])])
def test_a_bad_return_value_is_named(value):
    with pytest.raises(BadInput, match=r"trial\('a', 'head'\): returned .* score from 0 to 1"):
        gate.compare(["a"], lambda task, side: value, {"a": (9, 9)})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"task_ids": "refund"}, "task_ids: 'refund' is not a list"),
        ({"task_ids": 3}, "task_ids: 3 is not a list"),
        ({"task_ids": [1]}, "task_ids: 1 is not a name"),
        ({"task_ids": [""]}, "task_ids: '' is not a name"),
        ({"task_ids": ["a", "a"]}, "task_ids: 'a' is listed 2 times"),
        ({"trial": 3}, "trial: 3 is not callable"),
        ({"history": [1]}, "history: is not a mapping"),
        *(
            ({"history": {"a": record}}, r"history\['a'\]: .* is not a record")
            for record in [(3, 2), (-1, 2), (1, 2.5), (math.nan, 2), (1, math.inf), 0.9, "12", (1,)]
        ),
        ({"seed": 0.5}, "seed: 0.5 is not a whole number"),
        ({"policy": {}}, "policy: {} is not a Policy"),
        ({"predictions": [Prediction(task="A", expect="fix")]}, "predictions: .*Did you mean 'a'"),
    ],
)
def test_a_bad_argument_is_named(arguments, message):
    with pytest.raises(BadInput, match=f"^{message}"):
        gate.compare(**{"task_ids": ["a"], "trial": passing, **arguments})


def test_an_exception_propagates_unless_it_is_named_as_void():
    def trial(task, side):
        raise TimeoutError("slow")

    with pytest.raises(TimeoutError):
        gate.compare(["a"], trial, void_on=KeyError)
    report = gate.compare(["a"], trial, void_on=TimeoutError)
    assert (report.verdict, report.tasks[0].detail) == ("INCONCLUSIVE", "TimeoutError: slow")


def test_a_run_imports_neither_scipy_nor_numpy():
    script = (
        "import gate, sys; gate.compare(list('abc'), lambda task, side: side == 'base');"
        "assert not {'scipy', 'numpy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
