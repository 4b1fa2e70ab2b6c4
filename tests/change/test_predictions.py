import contextlib
import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gate.change.predictions import read_claims
from gate.errors import BadInput

TASKS = dict.fromkeys(["T06-auth", "T07-a", "T07-b", "no", "010", "1.10", "test[a, b]"])
BODY = "- expect: fix\n  tasks: [T06-auth]\n"
BLOCK = f"```predictions\n{BODY}```\n"


def read(description):
    predictions = read_claims(description, "description").predictions(TASKS)
    return [(prediction.expect, prediction.task) for prediction in predictions]


def fenced(body):
    return f"Why.\n\n```predictions\n{body}\n```"


@pytest.mark.parametrize(
    "description",
    [
        BLOCK.replace("\n", "\r\n"),
        "\ufeff" + BLOCK,
        BLOCK.replace("```", "~~~~"),
        BLOCK.replace("```predictions", "``` Predictions "),
        BLOCK.replace("predictions", "yaml predictions"),
        BLOCK.removesuffix("```\n"),
        BLOCK.replace("  ", "\u00a0\u00a0"),
        BLOCK.replace("  ", "\t"),
        BLOCK.replace("- ", "* "),
        BLOCK.replace("expect: fix", "Expect: Fix"),
        BLOCK.replace("tasks: [T06-auth]", "task: T06-auth"),
        BLOCK.replace("T06-auth", "\u201cT06-auth\u201d"),
        BLOCK.replace("T06-auth", "`T06-auth`"),
        textwrap.indent(BLOCK, "> "),
        textwrap.indent(BLOCK, "    "),
        "1. Plan\n\n" + textwrap.indent(BLOCK, "   "),
        f"<details><summary>Predictions</summary>\n{BLOCK}</details>",
        f"<!-- a note -->\n{BLOCK}",
        BLOCK + BLOCK,
        fenced("expect: fix\ntasks:\n- T06-auth"),
        fenced("predictions:\n" + BODY),
        fenced('[{"expect": "fix", "tasks": ["T06-auth"]}]'),
    ],
)
def test_a_block_reads_the_same_however_it_was_typed(description):
    assert read(description) == [("fix", "T06-auth")]


@pytest.mark.parametrize(
    "description",
    [
        "",
        f"<!--\nFor example:\n\n{BLOCK}\n-->",
        f"<details>\n<!-- For example:\n\n{BLOCK}\n-->\n</details>",
        f"````markdown\n{BLOCK}````",
        BLOCK.replace("predictions", "yaml"),
        fenced("# none yet"),
    ],
)
def test_examples_are_not_predictions(description):
    assert read(description) == []


def test_blocks_add_up_and_names_are_taken_as_written():
    second = fenced('- expect: keep\n  tasks: [T07-*, no, 010, 1.10, "test[a, b]"]')
    assert [task for _, task in read(BLOCK + second)] == list(TASKS)


@pytest.mark.parametrize("names", ["[test[a, b], no]", "[test, no]"])
def test_a_test_id_can_be_pasted_as_it_is(names):
    assert read(fenced(f"expect: fix\ntasks: {names}")) == [("fix", "test[a, b]"), ("fix", "no")]


def test_names_may_be_split_by_commas_alone():
    assert read(fenced("expect: risk\ntasks: T07-a, T07-b")) == [
        ("risk", "T07-a"),
        ("risk", "T07-b"),
    ]


@pytest.mark.parametrize("rationale", ["rule: see #12", "`>=` isn't `>`", '"at least" now', "5%"])
def test_a_rationale_is_prose(rationale):
    claims = read_claims(fenced(f"{BODY}  rationale: {rationale}\n    and more"), "description")
    assert claims.predictions(TASKS)[0].rationale == f"{rationale} and more"


@pytest.mark.parametrize(
    ("body", "line", "said", "example"),
    [
        ("- expect: keep\n  tasks: [T06-ath]", 5, "Did you mean 'T06-auth'?", "keep T06-auth"),
        ("- expect: keep\n  tasks: [T06]", 5, "Did you mean 'T06-auth'?", "keep T06-auth"),
        ("- expect: fixed\n  tasks: [T07-a]", 4, "'fix', 'keep' or 'risk'", "fix T07-a"),
        ("- expect: risk\n  taks: [T07-a]", 5, "Did you mean 'tasks'?", "risk T07-a"),
        ("- expect: keep\n  tasks: [T07-a", 5, "Close each bracket", "keep T07-a"),
        ("- expect: keep\n  tasks: []", 5, "`tasks` is empty", "keep task-id"),
        ("- expect: keep\n  tasks: [T07-a]\n  expect: fix", 6, "given twice", "keep T07-a"),
    ],
)
def test_a_mistake_gets_its_line_a_fix_and_a_corrected_example(body, line, said, example):
    with pytest.raises(BadInput) as caught:
        read(fenced(body))
    assert caught.value.place == f"description:{line}"
    assert caught.value.line == fenced(body).split("\n")[line - 1]
    assert said in str(caught.value)
    assert caught.value.example == "- expect: {}\n  tasks: [{}]".format(*example.split())


def test_a_block_can_add_changed_modules_that_exist():
    claims = read_claims(fenced("changedModules: [serch]"), "description")
    assert claims.changed_modules(["serch"]) == ["serch"]
    with pytest.raises(BadInput, match="Did you mean 'search'"):
        claims.changed_modules(["search"])


PIECES = [
    "- ",
    "expect: ",
    "fix",
    "tasks: ",
    "[",
    "]",
    "{",
    "T07-*",
    "\n",
    "  ",
    ": ",
    "'",
    "*a",
    "&a ",
]
PIECES += ["rationale: ", "predictions:", "changedModules: ", "```", "<!--", "-->", "\0", "\ud800"]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=14).map("".join))
def test_any_description_gives_predictions_or_our_own_error(body):
    with contextlib.suppress(BadInput):
        assert all(task in TASKS for _, task in read(fenced(body)))
