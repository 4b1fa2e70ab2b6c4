import json
import shutil

import pytest

from tests.support.github import BOT

pytestmark = pytest.mark.slow


def run_workflow(step_for, lose=(), **inputs):
    """The jobs of the sharded workflow, each on a machine of its own. Returns the joining one."""

    def job(artifacts, **more):
        step = step_for(**inputs, **more)
        for artifact in artifacts:
            shutil.copytree(artifact, step.temp / "prediction-gate/_shards", dirs_exist_ok=True)
        return step

    split = job([], command="split", shards=2)
    numbers = json.loads(split.run().outputs["shards"])
    artifacts = [split.temp / "prediction-gate/_shards"]
    for number in set(numbers) - set(lose):
        shard = job(artifacts[:1], command="shard", shard=number)
        assert shard.run().code == 0
        artifacts.append(shard.temp / "prediction-gate/_shards")
    return job(artifacts, command="join"), numbers


def gate(hub, pull, lose=(), **inputs):
    join, numbers = run_workflow(lambda **given: hub.pull_request(pull, **given), lose, **inputs)
    written = len(hub.api.check_runs)
    join.run()
    assert len(hub.api.check_runs) == written
    publish = hub.pull_request(pull, command="publish")
    shutil.copytree(join.temp / "prediction-gate", publish.temp / "prediction-gate")
    return publish.run(), numbers


def test_the_stages_give_one_verdict_and_a_rerun_needs_no_shards(hub):
    pull = hub.harmful()
    done, numbers = gate(hub, pull)
    assert (done.verdict, numbers, hub.conclusion(pull)) == ("ROLLBACK", [1, 2], "failure")
    assert done.report["trials"] == hub.paid
    again, numbers = gate(hub, pull)
    assert (again.verdict, numbers) == ("ROLLBACK", [])
    assert len(hub.api.comments_on(pull.number, BOT)) == 1


def test_a_lost_shard_is_inconclusive_until_it_is_run(hub):
    pull = hub.harmless()
    assert gate(hub, pull, lose=[2])[0].verdict == "INCONCLUSIVE"
    assert "Shard 2 of 2 is missing" in hub.said(pull)
    assert gate(hub, pull)[0].verdict == "PASS_NO_GAIN"


def test_the_env_input_reaches_the_suite(team, monkeypatch):
    monkeypatch.setenv("MODEL_KEY", "")  # So that it is unset again afterwards.
    hub = team(secrets=["MODEL_KEY"])
    assert gate(hub, hub.harmless(), env="MODEL_KEY=a=b\n")[0].verdict == "PASS_NO_GAIN"


def test_a_scheduled_run_is_sharded_and_recorded(hub):
    join, numbers = run_workflow(lambda **given: hub.step("schedule", **given))
    assert (join.run().verdict, numbers, hub.paid) == ("PASS_NO_GAIN", [1, 2], 3)
    assert hub.origin.git("branch", "--list", "gate-history")
