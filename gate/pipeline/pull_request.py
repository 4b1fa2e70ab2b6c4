"""The gate: a change in, a report out. Failures are reports too."""

import contextlib
import time
from dataclasses import replace

from gate.errors import GateError
from gate.evidence import export
from gate.model.report import Report
from gate.pipeline import conclusion
from gate.pipeline.examination import Examination
from gate.pipeline.job import Job, Outcome
from gate.pipeline.planning import Plan, make_plan
from gate.pipeline.privacy import redact_trial, redacted, redactor_for
from gate.pipeline.run_manifest import add_provenance
from gate.pipeline.session import check_secrets, open_session
from gate.redact import Redactor
from gate.suite.lab.site import Lab
from gate.suite.version import SuiteVersion, load_suite


def gate_change(job: Job, *, plan_only: bool = False) -> Outcome:
    outcome = Outcome(Report(name=job.name, acceptances=list(job.acceptances)))
    suite = None
    with Lab(job.repo, job.environ) as lab:
        try:
            plan = make_plan(job, lab)
            suite = plan.suites.official
            outcome = Outcome(conclusion.describe_plan(job, plan))
            if not plan_only and plan.needs_trials:
                check_secrets(job, suite)
                return _run(job, plan, lab, outcome.report)
        except GateError as error:
            conclusion.add_failure(outcome.report, error)
            suite = suite or _base_suite(job)
            outcome.report.mode = suite.config.policy.mode if suite else "block"
    report = outcome.report
    if not plan_only or report.obstacles:
        conclusion.settle(report, job.acceptances)
    redactor = (
        redactor_for(job.repo, suite.config.suite, job.environ) if suite else Redactor(job.environ)
    )
    return Outcome(redacted(report, redactor))


def _base_suite(job: Job) -> SuiteVersion | None:
    """`mode: report` holds even for a run that is refused."""
    with contextlib.suppress(GateError):
        return load_suite(job.repo, job.repo.find_commit(job.base) or job.base, job.config_path)
    return None


def _run(job: Job, plan: Plan, lab: Lab, report: Report) -> Outcome:
    suite = plan.suites.official
    with open_session(job, lab, suite, report.key, plan.past.tasks, plan.predictions) as session:
        evidence, folder, redactor = (
            session.memory.evidence,
            session.memory.folder,
            session.redactor,
        )
        plan.keep_selected(t.request.task for t in evidence.trials if "/" not in t.request.stage)
        plan.leave_out(session.shards.lost)
        examination = Examination(plan, lab, session.bench, evidence, job.acceptances)
        if job.share:
            examination.prepare(job.share.tasks)
            return Outcome(report, folder=folder.path)
        judgement = examination.conclude()
        report.graded_by = examination.graded_by
        conclusion.add_judgement(report, judgement, plan, evidence)
        session.account(report)
        if job.without_secrets:
            conclusion.doubt_missing_keys(report)
        conclusion.settle(report, job.acceptances)
        report.departures = folder.departures(report.regressions[:20])
        add_provenance(report, job, suite.config, plan.sides, plan.tasks.values(), folder)
        report.seconds = round(time.monotonic() - job.started, 2)
        report = redacted(report, redactor)
        tasks = plan.tasks if report.graded_by == "base" else plan.proposed
        selected = [tasks[name] for name in report.selected if name in tasks]
        folder.finish(report, selected, examination.subjects.values())
        report.cautions += redactor.data(export.send(suite.config.export, folder, report))
        evidence.verdict = report.verdict
        session.memory.save()
    trials = [redact_trial(trial, redactor) for trial in session.bench.trials.values()]
    return Outcome(report, replace(evidence, trials=trials), folder.path)
