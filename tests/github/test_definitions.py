"""The two actions and the pull request template agree with the code."""

import re
from pathlib import Path

import yaml

from gate.change.blocks import prediction_blocks
from gate.change.predictions import read_claims
from gate.github.inputs import Inputs, read_inputs

ROOT = Path(__file__).parents[2]
DOCKER, HOST = (yaml.safe_load((ROOT / path / "action.yml").read_text()) for path in ("", "host"))


def test_the_host_action_has_the_docker_actions_inputs_and_outputs():
    assert HOST["inputs"] == DOCKER["inputs"]
    assert HOST["outputs"] == {
        name: {**output, "value": f"${{{{ steps.gate.outputs.{name} }}}}"}
        for name, output in DOCKER["outputs"].items()
    }


def test_the_host_action_hands_every_input_on():
    assert HOST["runs"]["steps"][-1]["env"] == {
        f"INPUT_{name.upper().replace('-', '_')}": f"${{{{ inputs.{name} }}}}"
        for name in DOCKER["inputs"]
    }


def test_the_declared_inputs_and_defaults_are_the_codes():
    assert list(DOCKER["inputs"]) == [field.alias for field in Inputs.model_fields.values()]
    defaults = {f"INPUT_{name.upper()}": i["default"] for name, i in DOCKER["inputs"].items()}
    assert read_inputs(defaults | {"INPUT_GITHUB-TOKEN": ""}) == Inputs()


def test_a_run_sets_exactly_the_declared_outputs(hub):
    done = hub.pull_request(hub.open_pull({"docs/a.md": "words"})).run()
    split = hub.step("push", command="split").run()
    assert [*done.outputs, *split.outputs] == list(DOCKER["outputs"])


def test_the_templates_example_is_valid_and_predicts_nothing_until_it_is_uncommented():
    template = (ROOT / ".github/pull_request_template.md").read_text()
    assert not list(prediction_blocks(template, "template"))
    assert read_claims(re.sub("<!--|-->", "", template), "template").entries
