import pytest

from gate.change.selection import select
from gate.model.config import Module
from gate.model.judgement import Prediction
from gate.model.report import Manifest
from gate.model.task import Task

TASKS = [
    Task(id="a", touches=["prompt", "model"]),
    Task(id="b", touches=["tool", "skill"]),
    Task(id="guard", touches=["tool"], set="regression"),
    Task(id="vital", touches=["tool"], critical=True),
    Task(id="unknown"),
]
EVERY = [task.id for task in TASKS]
MODULES = {kind: Module(paths=[], kind=kind) for kind in ("prompt", "tool", "skill", "model")}


def selected(*changed, unmapped=(), **more):
    manifest = Manifest(changed_modules=list(changed), unmapped=list(unmapped))
    return {
        task: why.text for task, why in select(TASKS, manifest, MODULES, **more).reasons.items()
    }


def test_a_change_to_nothing_selects_nothing():
    assert selected() == {}


def test_each_selected_task_has_its_reason():
    assert selected("prompt", predictions=[Prediction(task="b", expect="risk")]) == {
        "a": "touches `prompt`",
        "b": "named by a risk prediction",
        "vital": "critical",
        "unknown": "has no known touches",
    }


@pytest.mark.parametrize("module", ["model", "nobody-touches-this"])
def test_a_model_or_an_untouched_module_selects_everything(module):
    assert list(selected(module)) == EVERY


def test_an_unmapped_file_selects_everything():
    assert list(selected(unmapped=["agent/loop.py"])) == EVERY


def test_a_skill_change_adds_the_regression_set():
    assert list(selected("skill")) == ["b", "guard", "vital", "unknown"]


def test_a_learned_edge_adds_a_task_and_says_where_it_came_from():
    reasons = selected("prompt", hinted=[{"b": {"prompt": "a missed regression"}}])
    assert reasons["b"] == "touches `prompt` (a missed regression)"


def test_a_hint_never_narrows_the_selection():
    assert list(selected("new", hinted=[{"unknown": {"new": "added"}}])) == EVERY
    assert "unknown" in selected("tool", hinted=[{"unknown": {"prompt": "added"}}])


def test_traces_rule_out_only_modules_that_show_in_traces():
    seen = {"unknown": {"skill": "traces"}, "b": {"tool": "traces"}}
    assert "unknown" not in selected("tool", seen=seen)
    assert "unknown" in selected("prompt", seen=seen)
