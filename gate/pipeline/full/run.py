"""The full run: a commit in, a report out. Failures are reports too."""

import time
from collections.abc import Sequence
from datetime import datetime

from gate.engine.verdict import verdict_of
from gate.errors import GateError
from gate.evidence import export
from gate.history import learn
from gate.history.mainline import Trust
from gate.history.store import History
from gate.model.evidence import Evidence
from gate.model.full import FullReport
from gate.model.history import Incident
from gate.model.judgement import Judgement, Obstacle
from gate.model.past import Past
from gate.model.phrases import listed
from gate.model.trial import Trial
from gate.pipeline.conclusion import add_failure
from gate.pipeline.full import comparison
from gate.pipeline.full.incidents import incident_of
from gate.pipeline.full.ledger import Ledger, redacted
from gate.pipeline.full.merges import Lookup, local_lookup
from gate.pipeline.full.plan import FullPlan, Inventory, head_suite
from gate.pipeline.full.survey import survey
from gate.pipeline.job import Job
from gate.pipeline.memory import digest, remembering
from gate.pipeline.privacy import included_variables, redactor_for
from gate.redact import Redactor
from gate.suite.bench.bench import Bench
from gate.suite.lab.site import Lab


def gate_full(
    job: Job,
    trust: Trust,
    *,
    lookup: Lookup | None = None,
    stored: Sequence[Trial] = (),
    carry_only: bool = False,
) -> FullReport:
    """Run `job.head`. `stored` trials, such as those of `Inventory.first_pass`, are not run again.

    With `carry_only`, merged changes are recorded and no task is run.
    """
    started = time.monotonic()
    report, redactor = FullReport(name=job.name), Redactor(job.environ)
    try:
        suite = head_suite(job)
        report.head, report.mode = suite.commit, suite.config.policy.mode
        redactor = redactor_for(job.repo, suite.config.suite, job.environ)
        ledger = Ledger(History(job.repo, job.name), suite.commit, trust, redactor)
        ledger.carry(lookup or local_lookup(job))
        report.carried = len(ledger.changes)
        if not carry_only:
            with Lab(job.repo, job.environ) as lab:
                _run(job, Inventory(lab, suite), ledger, report, redactor, stored)
        if report.recorded or ledger.changes:
            ledger.push()
        _add_remarks(report, ledger)
    except GateError as error:
        add_failure(report, error)
    if not report.refusal and (report.obstacles or not carry_only):
        report.verdict = verdict_of(report)
    report.seconds = round(time.monotonic() - started, 2)
    return redacted(report, redactor)


def _run(
    job: Job,
    inventory: Inventory,
    ledger: Ledger,
    report: FullReport,
    redactor: Redactor,
    stored: Sequence[Trial],
) -> None:
    suite, tasks, now = inventory.suite, inventory.tasks, ledger.now()
    past = learn(ledger.history, list(tasks.values()))
    report.suite_size, report.selected, report.calibration = len(tasks), [*tasks], past.calibration
    report.fingerprints = {name: task.fingerprint() for name, task in tasks.items()}
    # An interrupted run is carried on. Once a run is recorded, the next one starts afresh.
    last = ledger.last_run and ledger.last_run.at
    report.key = digest("full", suite.commit, job.config_path, job.name, last)
    included = digest(included_variables(job.repo, suite.config.suite))
    with remembering(job, report.key, [], redactor, included) as memory:
        bench = Bench(
            inventory.lab,
            suite,
            memory.folder,
            stored=[*memory.evidence.trials, *stored],
            usual_seconds={task: p.seconds for task, p in past.tasks.items() if p.seconds},
            show=job.show,
        )
        explained = _examine(job, inventory, ledger, past, bench, memory.evidence, report, now)
        _conclude(report, list(bench.trials.values()), memory.evidence.seed)
        report.recorded = ledger.record(report, now, explained)
        report.folder = str(memory.folder.path)
        shown = redacted(report, redactor)
        memory.folder.finish(shown, tasks.values())
        report.cautions += export.send(suite.config.export, memory.folder, shown)
        memory.evidence.verdict = report.verdict
        memory.save()


def _examine(
    job: Job,
    inventory: Inventory,
    ledger: Ledger,
    past: Past,
    bench: Bench,
    evidence: Evidence,
    report: FullReport,
    now: datetime,
) -> list[Incident]:
    baseline = ledger.baseline()
    plan = baseline and FullPlan(job, inventory, baseline, past)
    lost = plan and comparison.lost_commit(plan)
    if plan and not lost:
        report.base, report.approved_at = plan.old(None), plan.baseline.approval.at
        _adopt(report, comparison.compare(plan, bench, evidence))
        return comparison.explain(report, plan, bench, now)
    _adopt(report, survey(inventory, bench.runner(lambda r: inventory.place(r.task)), past))
    report.incidents = [incident_of(f, "", now) for f in report.findings if not f.accepted]
    if ledger.last_run:
        cause = f"Commit {lost[:7]} of the baseline is gone" if lost else "The baseline is missing"
        message = f"{cause}, so nothing was compared. Run `gate approve` to make this the baseline."
        report.obstacles.append(Obstacle(kind="failure", message=message))
    return []


def _adopt(report: FullReport, judgement: Judgement) -> None:
    for name, value in judgement:
        setattr(report, name, value)


def _conclude(report: FullReport, trials: Sequence[Trial], seed: int) -> None:
    costs = [trial.cost_usd for trial in trials if trial.cost_usd is not None]
    report.trials, report.cost_usd = len(trials), sum(costs) if costs else None
    report.reused_trials, report.seed = sum(trial.reused for trial in trials), seed
    blocking = [finding.task for finding in report.findings if not finding.accepted]
    report.regressions = list(dict.fromkeys(filter(None, blocking)))
    report.verdict = verdict_of(report)


def _add_remarks(report: FullReport, ledger: Ledger) -> None:
    report.cautions += ledger.cautions
    if damaged := ledger.history.damaged:
        report.cautions.append(f"Damaged history records were skipped: {listed(damaged)}.")
    if failure := ledger.push_failure:
        # On a CI runner the local branch is about to vanish, and every run would be the first.
        message = f"{failure} The records are on the local branch only."
        report.obstacles.append(Obstacle(kind="failure", message=message, output=failure.output))
