"""The release workflow's steps that need no Docker, run in a real repository."""

import os
import subprocess

import pytest
import yaml

from tests.packaging.image import ROOT
from tests.support.repos import Project

JOB = yaml.safe_load((ROOT / ".github/workflows/release.yml").read_text())["jobs"]["publish"]
SCRIPTS = {step.get("name"): step.get("run") for step in JOB["steps"]}


@pytest.fixture
def project(tmp_path):
    files = {
        "action.yml": (ROOT / "action.yml").read_bytes(),
        "pyproject.toml": 'version = "1.2.3"\n',
    }
    return Project(tmp_path / "checkout", files)


def run(name, project, **env):
    output = project.root.parent / "output"
    given = {"GITHUB_REF_NAME": "v1.2.3", "GITHUB_REPOSITORY": "Team/Gate", "GITHUB_OUTPUT": output}
    done = subprocess.run(
        ["bash", "-ec", SCRIPTS[name]],
        cwd=project.root,
        env={**os.environ, **given, **env},
        capture_output=True,
        text=True,
    )
    return done.returncode, output.read_text() if output.exists() else done.stdout + done.stderr


def test_the_image_is_named_after_the_repository_in_lower_case(project):
    named = run("Name the image", project, REGISTRY="images.invalid")
    assert named == (0, "name=images.invalid/team/gate:v1.2.3\n")


@pytest.mark.parametrize(
    ("env", "fix"),
    [
        ({"REGISTRY": ""}, "IMAGE_REGISTRY"),
        ({"REGISTRY": "images.invalid", "GITHUB_REF_NAME": "v1.2.4"}, "pyproject.toml"),
    ],
)
def test_a_release_stops_without_a_registry_or_with_the_wrong_version(project, env, fix):
    code, message = run("Name the image", project, **env)
    assert code != 0
    assert fix in message


def test_the_prebuilt_tag_differs_only_in_pulling_the_image(project, tmp_path):
    origin, pinned = Project(tmp_path / "origin"), "images.invalid/team/gate@sha256:abc"
    project.git("remote", "add", "origin", origin.root)
    expected = yaml.safe_load(project.read("action.yml"))
    expected["runs"]["image"] = f"docker://{pinned}"
    code, message = run("Tag an action that pulls it", project, PINNED=pinned)
    assert code == 0, message
    assert yaml.safe_load(origin.git("show", "v1.2.3-prebuilt:action.yml")) == expected
