"""One commit's agent under another commit's suite, as a commit of its own."""

import os
import tempfile
from pathlib import Path

from gate.change.diff import Change, changed_files
from gate.change.manifest import read_changed
from gate.change.regions import splice
from gate.git import Entry
from gate.suite.version import SuiteVersion


def compose(agent: str, suite: SuiteVersion) -> str:
    """`agent` itself, where its suite files are already those of `suite`."""
    repo = suite.repo
    changes = changed_files(repo, suite.commit, agent)
    edits = [change for change in changes if suite.ownership.is_suite(change.path)]
    if not edits:
        return agent
    rows = []
    for change in edits:
        entry = _suite_entry(change, suite) or Entry("0", "0" * len(agent))
        rows.append(f"{entry.mode} {entry.oid}\t{change.path}\0")
    with tempfile.TemporaryDirectory() as folder:
        env = {"GIT_INDEX_FILE": str(Path(folder, "index"))}
        repo.run("read-tree", agent, env=env)
        repo.run("update-index", "-z", "--index-info", stdin=os.fsencode("".join(rows)), env=env)
        tree = repo.text("write-tree", "--missing-ok", env=env)
    return agent if tree == repo.tree(agent) else repo.scratch_commit(tree, agent)


def _suite_entry(change: Change, suite: SuiteVersion) -> Entry | None:
    """The suite's version of a file, but for the parts of it that are the agent's."""
    regions = [region for _, region in suite.ownership.regions_of(change.path)]
    holds_agent = regions or suite.config.suite.runner != "command"
    if not (change.old and change.new and len(change.blobs) == 2 and holds_agent):
        return change.old
    if change.path in suite.ownership.definitions:
        return change.old
    contents = read_changed(suite.repo, [change])
    original, edited = contents[change.old.oid], contents[change.new.oid]
    blended = suite.runner.blend(change.path, suite=original, agent=edited)
    blended = splice(regions, into=blended, source=edited)
    return change.old if blended == original else Entry(change.old.mode, suite.repo.store(blended))
