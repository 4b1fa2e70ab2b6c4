import base64
import os
import subprocess
from pathlib import Path

import pytest

from gate.github.context import Context
from gate.github.workspace import on_host
from tests.support.github import TOKEN


@pytest.mark.slow
@pytest.mark.skipif(os.geteuid() != 0, reason="Only root can play the container.")
def test_root_can_use_the_runners_checkout_and_leaves_nothing_of_its_own(hub):
    step = hub.pull_request(hub.harmful())
    subprocess.run(["chown", "-R", "1001:1001", step.workspace, step.temp], check=True)
    assert step.run().verdict == "ROLLBACK"
    left = [*step.workspace.rglob("*"), *step.temp.rglob("*")]
    assert [path for path in left if path.lstat().st_uid != 1001] == []


def test_a_fetch_sends_one_credential_whatever_checkout_kept_and_stores_none(hub):
    step = hub.step("push")
    repo = Context(step.environ()).repo
    repo.run("config", f"http.{hub.api.url}/.extraheader", "AUTHORIZATION: basic kept")
    before = (repo.git_dir / "config").read_text()
    repo.ask("fetch", f"{hub.api.url}/o/r")
    basic = base64.b64encode(f"x-access-token:{TOKEN}".encode()).decode()
    assert hub.api.requests[0].headers.get_all("Authorization") == [f"basic {basic}"]
    assert (repo.git_dir / "config").read_text() == before


def test_the_containers_paths_are_given_as_later_steps_see_them():
    environ = {"RUNNER_WORKSPACE": "/home/runner/work/agent"}
    assert on_host(Path("/github/runner_temp/a"), environ) == Path("/home/runner/work/_temp/a")
    assert on_host(Path("/elsewhere/a"), environ) == Path("/elsewhere/a")
