"""Talking to origin about the history branch, without ever waiting on it for long."""

import os
import signal
import subprocess
import tempfile

from gate.errors import CouldNotRun
from gate.git import LOCATION_VARIABLES, Repo

BRANCH = "gate-history"
LOCAL = f"refs/heads/{BRANCH}"
TRACKING = f"refs/remotes/origin/{BRANCH}"


def has_origin(repo: Repo) -> bool:
    return repo.ask("config", "--get", "remote.origin.url") is not None


def fetch(repo: Repo, seconds: float) -> None:
    """Bring the tracking branch up to date. It is no error that origin lacks the branch."""
    depth = ["--depth=1"] if repo.is_shallow else []
    quiet = ["--quiet", "--no-tags", "--no-recurse-submodules", "--no-auto-gc"]
    # A partial clone would otherwise go back to origin for each record.
    whole = ["--no-filter", "--no-write-fetch-head"]
    try:
        _talk(repo, seconds, "fetch", *quiet, *whole, *depth, "origin", f"+{LOCAL}:{TRACKING}")
    except CouldNotRun as error:
        if "couldn't find remote ref" not in error.output:
            raise
        repo.run("update-ref", "-d", TRACKING)


def push(repo: Repo, commit: str, seconds: float) -> bool:
    """`False` means that another writer came first."""
    plain = ["--porcelain", "--no-verify", "--no-follow-tags", "--no-signed"]
    try:
        _talk(
            repo, seconds, "push", *plain, "--recurse-submodules=no", "origin", f"{commit}:{LOCAL}"
        )
    except CouldNotRun as error:
        raced = (
            "[rejected]",
            "cannot lock ref",
            "failed to update ref",
            "reference already exists",
        )
        if any(sign in error.output for sign in (*raced, "incorrect old value")):
            return False
        raise
    return True


def _talk(repo: Repo, seconds: float, *args: str) -> None:
    """In a session of its own, git has no terminal to ask on, and its helpers stop with it."""
    inherited = {k: v for k, v in os.environ.items() if k not in LOCATION_VARIABLES}
    env = {**inherited, "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C", **repo.env}
    with tempfile.TemporaryFile() as output:
        git = subprocess.Popen(
            ["git", *args],
            cwd=repo.root,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        try:
            code = git.wait(seconds)
        except subprocess.TimeoutExpired:
            raise CouldNotRun(f"Origin did not answer in {seconds:g} seconds.") from None
        finally:
            if git.poll() is None:
                os.killpg(git.pid, signal.SIGTERM)  # Git removes its lock files on this signal.
                git.wait()
        if code:
            output.seek(0)
            said = output.read().decode(errors="replace").strip()
            raise CouldNotRun(f"`git {args[0]}` of `{BRANCH}` failed.", said)
