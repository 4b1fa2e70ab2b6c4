"""The two checks. Both go through the gate's own planning, checkouts, graders and engine."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from gate.change.revisions import Revisions, resolve
from gate.change.selection import Selection
from gate.engine.verdict import verdict_of
from gate.history import recall
from gate.model.judgement import Judgement, TaskOutcome, Verdict
from gate.model.phrases import counted
from gate.model.report import Manifest, Reason
from gate.model.selfcheck import Check, SelfCheck
from gate.model.trial import Request, Trial
from gate.pipeline.examination import Examination
from gate.pipeline.job import Job
from gate.pipeline.planning import Plan, make_plan
from gate.pipeline.suites import Suites
from gate.report.phrasing import finding_in_words
from gate.stats.noise import Noise, measure_noise
from gate.studies.selfcheck.forecast import forecasts
from gate.studies.selfcheck.planting import plant
from gate.studies.workshop import Workshop, name_of, suite_of, tasks_in_play, workshop
from gate.suite.bench.bench import Placement
from gate.suite.lab.site import Lab
from gate.suite.version import SuiteVersion

_FIRST_SCOUTED = 3
# Tasks that fail under the break and are put to the engine, in case the first was merely unlucky.
_MOST_JUDGED = 4
_NO_PASSES = "no task passes reliably, so no break could be proved"


def check_self(job: Job, modules: Sequence[str] = (), planted: str | None = None) -> SelfCheck:
    """`planted` names a broken commit of the user's own. The report is redacted."""
    suite, job = suite_of(job), replace(job, fresh=True)
    broken = resolve(job.repo, planted, "--plant") if planted else plant(suite, modules)
    with Lab(job.repo, job.environ) as lab:
        with workshop(job, lab, suite, "selfcheck-same") as shop:
            same = _against_itself(job, lab, suite)
            judgement = _examine(same, lab, shop)
            green = _spent(_stays_green(judgement), shop)
        red = Check(outcome="inconclusive", detail="not tried, since the suite does not run")
        if green.outcome != "inconclusive":
            plan = make_plan(replace(job, base=suite.commit, head=broken), lab)
            with workshop(job, lab, suite, "selfcheck-break") as shop:
                red = _spent(_goes_red(plan, lab, shop, judgement.tasks), shop)
    report = SelfCheck(
        commit=name_of(job, suite),
        tasks=len(same.tasks),
        stays_green=green,
        goes_red=red,
        planted=broken,
        flaky=judgement.statistics.flaky if judgement.statistics else [],
        cautions=judgement.cautions,
    )
    if suite.config.policy.mode == "report":
        report.cautions.append("With `mode: report`, even a red verdict does not fail the job.")
    if green.outcome != "inconclusive":
        _add_noise(report, same, judgement.tasks)
    return SelfCheck.model_validate(shop.redactor.data(report.model_dump(mode="json")))


def _against_itself(job: Job, lab: Lab, suite: SuiteVersion) -> Plan:
    """Head is another commit of the same files, so that it gets its own checkout and set-up."""
    repo, base = job.repo, suite.commit
    head = repo.scratch_commit(repo.tree(base), base)
    tasks = tasks_in_play(lab, suite)
    return Plan(
        Revisions(base, head, head),
        Suites(suite, suite),
        (base, head),
        changes=[],
        manifest=Manifest(),
        tasks={task.id: task for task in tasks},
        past=recall(repo, tasks, job.name, base),
        selection=_only([task.id for task in tasks]),
    )


def _only(tasks: Sequence[str]) -> Selection:
    return Selection(dict.fromkeys(tasks, Reason(text="self-check")), "self-check")


def _examine(plan: Plan, lab: Lab, shop: Workshop) -> Judgement:
    judgement = Examination(plan, lab, shop.bench, shop.memory.evidence, ()).conclude()
    judgement.verdict = verdict_of(judgement)
    return judgement


def _spent(check: Check, shop: Workshop) -> Check:
    trials = shop.bench.trials.values()
    costs = [trial.cost_usd for trial in trials if trial.cost_usd is not None]
    check.trials, check.cost_usd = len(trials), sum(costs) if costs else None
    return check


def _why_red(judgement: Judgement) -> str:
    finding = next(finding for finding in judgement.findings if not finding.accepted)
    task = next((task for task in judgement.tasks if task.id == finding.task), None)
    return finding_in_words(finding, task)


def _unfinished(judgement: Judgement) -> Check:
    first = judgement.obstacles[0]
    return Check(
        outcome="inconclusive", verdict=judgement.verdict, detail=first.message, output=first.output
    )


def _stays_green(judgement: Judgement) -> Check:
    verdict = judgement.verdict
    if verdict == Verdict.INCONCLUSIVE:
        return _unfinished(judgement)
    if verdict == Verdict.ROLLBACK:
        detail = f"a change of nothing was blocked: {_why_red(judgement)}"
        return Check(outcome="failed", verdict=verdict, detail=detail)
    return Check(outcome="passed", verdict=verdict, detail="a change of nothing was let through")


def _goes_red(plan: Plan, lab: Lab, shop: Workshop, before: Sequence[TaskOutcome]) -> Check:
    """One broken task blocks a change, so one is all that the engine is asked to prove."""
    reliable = [task.id for task in before if task.state == "steady"]
    if not reliable:
        return Check(outcome="failed", detail=_NO_PASSES)
    selected = [task for task in reliable if task in plan.selection.reasons]
    if not selected:
        detail = "the break selects no task that passes. Check `touches`, `modules` and `ignore`"
        return Check(outcome="failed", detail=detail)
    judgement = None
    for tried, trial in enumerate(_failures(plan, lab, shop, selected), 1):
        judgement = _examine(replace(plan, selection=_only([trial.request.task])), lab, shop)
        if judgement.verdict == Verdict.INCONCLUSIVE:
            return _unfinished(judgement)
        if judgement.verdict == Verdict.ROLLBACK:
            return _caught(judgement)
        if tried == _MOST_JUDGED:
            break
    detail = (
        f"the break went unnoticed by {counted(len(selected), 'passing task')}. The suite may be "
        "replaying a cache, running another copy of the agent, or grading too loosely"
    )
    return Check(outcome="failed", verdict=judgement and judgement.verdict, detail=detail)


def _caught(judgement: Judgement) -> Check:
    findings = [finding for finding in judgement.findings if not finding.accepted]
    if all(finding.inherited for finding in findings):
        detail = f"it is red without the break too: {_why_red(judgement)}"
        return Check(outcome="inconclusive", verdict=judgement.verdict, detail=detail)
    detail = _why_red(judgement)
    if all(finding.kind == "errors" for finding in findings):
        detail += ". That leaves the graders untried; `--module` or `--plant` can break less"
    return Check(outcome="passed", verdict=judgement.verdict, detail=detail)


def _failures(plan: Plan, lab: Lab, shop: Workshop, tasks: Sequence[str]) -> Iterator[Trial]:
    """Runs the tasks once on the break, a few at first, and yields those that do not pass."""
    site = lab.site(plan.sides[1], plan.suites.official)
    run = shop.bench.runner(lambda request: Placement(site, plan.tasks[request.task]))
    start, size = 0, _FIRST_SCOUTED
    while some := tasks[start : start + size]:
        trials = run([Request(task, "head", "scout") for task in some])
        failed = [t for t in trials if t.status != "scored" or t.score < 0.5 or t.violations]
        yield from sorted(failed, key=lambda trial: trial.status != "scored")
        start, size = start + size, 2 * size


def _add_noise(report: SelfCheck, plan: Plan, outcomes: Sequence[TaskOutcome]) -> None:
    """From the history, and those trials that did not run because a task had failed."""
    counts = []
    for task in outcomes:
        past = plan.past.tasks.get(task.id)
        passes, trials = (past.passes, past.trials) if past else (0, 0)
        passes += task.base.unbiased_passes + task.head.unbiased_passes
        counts.append((passes, trials + task.base.unbiased_trials + task.head.unbiased_trials))
    if any(trials for _, trials in counts):
        report.pass_rate, report.flip_rate = rate, flips = measure_noise(counts)
        report.forecasts = forecasts(plan, Noise(rate, flips or 0), outcomes)
