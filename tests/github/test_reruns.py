"""Evidence outlives its job, and every event ends with the right check on the right commit."""

import pytest

from gate.github import packing

slow = pytest.mark.slow
KEEP = "```predictions\n- expect: keep\n  tasks: [invoice]\n```"


def during_trials(hub, happen):
    """Let `happen` take place just before the job looks at the pull request a second time."""
    looks = []

    def watch(call):
        if call.path.endswith("/pulls/1"):
            looks.append(call)
            if len(looks) == 2:
                happen()

    hub.api.faults = watch


def test_running_a_red_gate_again_adds_to_its_evidence(hub):
    step = hub.pull_request(hub.unlucky())
    first, second = step.run().report, step.again().run().report
    assert second["verdict"] == "ROLLBACK"
    assert second["reusedTrials"] == first["trials"] < second["trials"] == hub.paid


@slow
@pytest.mark.parametrize("trick", ["re-run", "empty commit", "away and back", "queue", "bad edit"])
def test_one_lucky_run_does_not_replace_a_red_one(hub, trick):
    pull = hub.unlucky()
    step = hub.pull_request(pull)
    first = step.run().report
    if trick == "empty commit":
        hub.push(pull)
    elif trick == "away and back":
        for number in range(4):
            hub.push(pull, {"docs/a.md": str(number)})
            hub.pull_request(pull).run(LUCKY="2")
        hub.push(pull, {"docs/a.md": None})
    elif trick == "bad edit":
        pull.data["body"] = "```predictions\n- nonsense\n```"
        assert hub.pull_request(pull, "edited").run().code == 2
        pull.data["body"] = ""
    later = {"re-run": step.again, "queue": lambda: hub.merge_group(pull)}
    report = later.get(trick, lambda: hub.pull_request(pull))().run(LUCKY="2").report
    assert (report["verdict"], report["reusedTrials"]) == ("ROLLBACK", first["trials"])


@slow
def test_an_edited_description_is_judged_on_the_same_trials_even_after_base_moved(hub):
    pull = hub.harmful()
    hub.pull_request(pull).run()
    paid = hub.paid
    hub.origin.commit({"docs/news.md": "base moves on"})
    hub.move(pull, pull.head)
    for body in ("Only words.", KEEP):
        pull.data["body"] = body
        report = hub.pull_request(pull, "edited").run().report
        assert (report["verdict"], hub.paid) == ("ROLLBACK", paid)
    assert [(p["task"], p["late"]) for p in report["predictions"]] == [("invoice", True)]


@slow
def test_a_stale_payload_is_judged_with_todays_description(hub):
    pull = hub.harmless()
    step = hub.pull_request(pull)
    pull.data["body"] = KEEP
    assert [p["task"] for p in step.run().report["predictions"]] == ["invoice"]


@slow
def test_a_description_edited_during_the_trials_counts(hub):
    pull = hub.harmful()
    during_trials(hub, lambda: pull.data.update(body=KEEP))
    report = hub.pull_request(pull).run().report
    assert [p["task"] for p in report["predictions"]] == ["invoice"]
    assert report["trials"] == hub.paid


@slow
def test_an_overtaken_run_checks_its_own_commit_and_leaves_the_comment(hub):
    pull = hub.harmless()
    old, step = pull.head, hub.pull_request(pull)
    hub.push(pull, hub.answers(refund="wrong"))
    hub.pull_request(pull).run()
    assert step.run().code == 0
    assert (hub.api.check(old)["conclusion"], hub.conclusion(pull)) == ("success", "failure")
    assert "ROLLBACK" in hub.said(pull)


@slow
def test_a_push_during_the_trials_keeps_their_verdict_off_the_page(hub):
    pull = hub.harmless()
    old = pull.head
    during_trials(hub, lambda: hub.push(pull, hub.answers(refund="wrong")))
    hub.pull_request(pull).run()
    assert hub.api.check(old)["conclusion"] == "success"
    assert not hub.api.check(pull.head)
    assert not hub.api.comments


@slow
def test_the_base_is_the_merges_own_and_not_the_payloads(hub):
    pull = hub.open_pull({"docs/a.md": "words"})
    tip = hub.origin.commit(hub.answers(refund="wrong"))
    hub.move(pull, pull.head)
    report = hub.pull_request(pull).run().report
    assert (report["base"], report["selected"]) == (tip, [])


@slow
def test_a_changed_base_branch_is_not_judged_by_the_old_test_merge(hub):
    pull = hub.harmful()
    step = hub.pull_request(pull)
    hub.origin.git("branch", "staging", pull.head)
    pull.data["base"].update(ref="staging", sha=pull.head)
    report = step.run().report
    assert (report["base"], report["verdict"]) == (pull.head, "PASS_NO_GAIN")


@slow
def test_the_queue_gets_its_own_check_and_speaks_only_when_it_blocks(hub):
    pull = hub.unlucky()
    hub.pull_request(pull).run(LUCKY="2")
    paid, comment = hub.paid, hub.said(pull)
    step = hub.merge_group(pull)
    assert step.run().code == 0
    assert hub.api.check(step.sha)["conclusion"] == "success"
    assert (hub.paid, hub.said(pull)) == (paid, comment)

    hub.origin.commit({"docs/news.md": "base moves on"})
    assert hub.merge_group(pull).run().code == 1
    assert "merge queue" in hub.said(pull)
    assert hub.merge_group(pull).run(LUCKY="2").code == 1


@slow
def test_evidence_from_another_app_is_not_used(hub):
    step = hub.pull_request(hub.unlucky())
    assert step.run(LUCKY="2").code == 0
    hub.api.check_runs[-1]["app"] = {"slug": "somebody-else"}
    report = step.again().run().report
    assert (report["verdict"], report["reusedTrials"]) == ("ROLLBACK", 0)


@slow
def test_a_red_whose_trials_did_not_fit_stands_until_it_is_accepted(hub, monkeypatch):
    monkeypatch.setattr(packing, "_MOST_TRIALS", 1)
    pull = hub.unlucky()
    step = hub.pull_request(pull)
    step.run()
    paid = hub.paid
    for _ in range(2):
        assert (step.again().run(LUCKY="2").verdict, hub.paid) == ("ROLLBACK", paid)
    assert "earlier verdict stands" in hub.said(pull)
    assert hub.comment(pull, "/gate accept refund: meant").run().code == 0
