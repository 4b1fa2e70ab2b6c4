import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gate.change.diff import changed_files
from gate.change.manifest import infer_manifest, with_lines
from gate.change.ownership import Ownership
from gate.change.regions import Outline, Region, splice
from gate.model.config import Config
from tests.support.repos import Project

PLAYBOOK = """\
---
title: x
---
# Playbook

## When to escalate

Page at 5%.

```sh
# Restarts
```

### Nights

Wait.

Restarts
--------

Restart once.
"""

TOOLS = """\
import os

LIMIT = 3


@cached
def query(service):
    return 1


class Pager:
    def page(self):
        return 2

    def mute(self):
        return 3
"""

MODULES = {
    "prompts": ["./prompts/", "!prompts/draft.txt"],
    "escalation": "playbook.md#when-to-escalate",
    "restarts": "playbook.md#Restarts",
    "query": ["tools.py::query", "tools.py::LIMIT"],
    "page": "tools.py::Pager.page",
}
OWNERSHIP = Ownership(
    Config.model_validate({"modules": MODULES, "ignore": ["*.md"], "suite": {}}), "gate.yml"
)


@pytest.fixture
def project(tmp_path):
    return Project(
        tmp_path, {"playbook.md": PLAYBOOK, "tools.py": TOOLS, "prompts/a.txt": "a\nb\n"}
    )


def changes_in(project):
    base = project.git("rev-parse", "HEAD")
    return changed_files(project.repo, base, project.commit())


def manifest_of(project):
    return infer_manifest(project.repo, changes_in(project), OWNERSHIP)


@pytest.mark.parametrize(
    ("path", "old", "new", "modules", "unmapped"),
    [
        ("playbook.md", "5%", "7%", ["escalation"], []),
        ("playbook.md", "Wait.", "Page.", ["escalation"], []),
        ("playbook.md", "# Restarts\n```", "# Other\n```", ["escalation"], []),
        ("playbook.md", "Restart once.\n", "", ["restarts"], []),
        ("playbook.md", "## When to escalate", "## Paging", ["escalation"], []),
        ("playbook.md", "Page at", "## Restarts\nPage at", ["escalation", "restarts"], []),
        ("playbook.md", "# Playbook", "# Ignored", [], []),
        ("tools.py", "@cached\n", "", ["query"], []),
        ("tools.py", "LIMIT = 3", "LIMIT = 4", ["query"], []),
        ("tools.py", "@cached\ndef query(service):\n    return 1\n\n\n", "", ["query"], []),
        ("tools.py", "return 2", "return 0", ["page"], []),
        ("tools.py", "return 3", "return 0", [], ["tools.py"]),
        ("tools.py", "import os", "import re", [], ["tools.py"]),
        ("tools.py", "return 1", "return (", ["page", "query"], ["tools.py"]),
    ],
)
def test_an_edit_changes_the_modules_that_own_its_lines(project, path, old, new, modules, unmapped):
    project.replace(path, old, new)
    manifest = manifest_of(project)
    assert (manifest.changed_modules, manifest.unmapped) == (modules, unmapped)


def test_a_rename_counts_under_both_names(project):
    project.git("mv", "prompts/a.txt", "moved.txt")
    manifest = manifest_of(project)
    assert (manifest.changed_modules, manifest.unmapped) == (["prompts"], ["moved.txt"])


def test_deleting_a_file_changes_all_its_sections(project):
    project.write({"playbook.md": None})
    assert manifest_of(project).changed_modules == ["escalation", "restarts"]


def test_a_change_with_no_lines_counts_for_the_whole_file(project):
    (project.root / "tools.py").chmod(0o755)
    project.write({"playbook.md": b"\0binary"})
    assert manifest_of(project).changed_modules == ["escalation", "page", "query", "restarts"]


def test_odd_file_names_are_matched_as_they_are(project):
    names = ["é 漢.txt", 'q"uote\t\\.txt', "x b/y.txt", "new\nline", os.fsdecode(b"\xff.bin")]
    project.write({f"prompts/{name}": "text" for name in names} | {"prompts/draft.txt": "text"})
    manifest = manifest_of(project)
    assert manifest.unmapped == ["prompts/draft.txt"]
    assert sum(at.module == "prompts" for at in manifest.locations) == len(names)
    assert "\ufffd.bin" in manifest.model_dump_json()


def test_line_ends_and_attributes_do_not_move_or_hide_an_edit(project):
    saved = "\ufeff" + PLAYBOOK.replace("\n", "\r\n").replace("Page at", "a\rb\fc Page at")
    project.commit({"playbook.md": saved.encode(), ".gitattributes": "*.md -diff"})
    project.write({"playbook.md": saved.replace("once", "twice").encode()})
    [place] = manifest_of(project).locations
    assert (place.module, place.start, place.end) == ("restarts", 21, 21)


def test_a_whole_file_is_narrowed_to_its_changed_lines(project):
    project.write({"prompts/a.txt": "a\nc\nd\n"})
    changes = changes_in(project)
    places = infer_manifest(project.repo, changes, OWNERSHIP).locations
    assert [(at.start, at.end) for at in with_lines(project.repo, changes, places)] == [(2, 3)]


SECTIONS = st.lists(st.tuples(st.sampled_from("ABC"), st.sampled_from("xyz")), max_size=5)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(SECTIONS, SECTIONS)
def test_splicing_takes_the_region_and_nothing_else(ours, theirs):
    def page(sections):
        return "".join(f"# {name}\n{body}\n" for name, body in sections).encode()

    def words(content, name):
        return list(filter(None, Outline(content).content(Region("section", name))))

    spliced = splice([Region("section", "A")], into=page(ours), source=page(theirs))
    assert words(spliced, "A") == words(page(theirs), "A")
    assert all(words(spliced, name) == words(page(ours), name) for name in "BC")


def test_a_mistyped_section_is_named(project):
    config = Config.model_validate({"modules": {"a": "playbook.md#Restart"}, "suite": {}})
    project.replace("playbook.md", "once", "twice")
    manifest = infer_manifest(project.repo, changes_in(project), Ownership(config, "gate.yml"))
    assert (manifest.unknown_regions, manifest.unmapped) == (
        ["playbook.md#Restart"],
        ["playbook.md"],
    )
