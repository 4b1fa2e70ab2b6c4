"""Earlier evidence for the pipeline, so that no re-run is a fresh roll of the dice."""

from collections.abc import Sequence
from dataclasses import replace

from gate.github.archive import Archive
from gate.github.ruling import Ruling
from gate.model.evidence import Evidence
from gate.model.judgement import Verdict
from gate.model.report import Acceptance, Report
from gate.pipeline.job import Job
from gate.pipeline.memory import remembering
from gate.redact import Redactor
from gate.report.phrasing import finding_name

_STANDS = "This code's trials were too many to store, so its earlier verdict stands."


class Stands(Exception):
    """A red verdict whose trials are gone. Nothing can be added to it, and nothing replaces it."""

    def __init__(self, report: Report, evidence: Evidence) -> None:
        self.report, self.evidence = report, evidence


class Recollection:
    """A `Job.recall`."""

    def __init__(self, archive: Archive, ruling: Ruling, *, look_again: bool) -> None:
        """`ruling` is this job's own. `look_again` lets a red verdict buy further trials."""
        self._archive, self._ruling, self._look_again = archive, ruling, look_again
        self.acceptances: Sequence[Acceptance] = ()
        self.earlier: Report | None = None
        self._key = ""

    def __call__(self, key: str) -> Evidence | None:
        self._key, own = key, self._ruling
        found = (
            own
            if own.evidence and own.evidence.key == key
            else self._archive.with_evidence(key, without_secrets=own.without_secrets)
        )
        if not (found and found.evidence):
            return None
        self.earlier = found.report
        if found.abridged and (red := still_red(found.report, self.acceptances)):
            red.cautions = list(dict.fromkeys([*red.cautions, _STANDS]))
            raise Stands(red, found.evidence)
        # The pipeline takes the same question, asked again, as a call for a second look.
        asked_again = self._look_again and found is not own
        return found.evidence if asked_again else replace(found.evidence, question="")

    def unfinished(self, job: Job) -> Evidence | None:
        """What a job that was cut short had found. Cancelling must not wipe a bad start."""
        if not self._key:
            return None
        with remembering(replace(job, recall=None), self._key, [], Redactor({}), "") as memory:
            paid = memory.evidence
        stored = self._archive.with_evidence(self._key, without_secrets=job.without_secrets)
        earlier = self._ruling.evidence or (stored and stored.evidence)
        trials = {t.request: t for t in [*(earlier.trials if earlier else []), *paid.trials]}
        foreseen = paid.foreseen or (earlier.foreseen if earlier else [])
        return replace(paid, trials=list(trials.values()), foreseen=foreseen) if trials else None


def still_red(report: Report | None, acceptances: Sequence[Acceptance]) -> Report | None:
    """A stored report under today's acceptances, if anything in it still blocks."""
    if report is None:
        return None
    report = report.model_copy(deep=True, update={"acceptances": list(acceptances)})
    names = {name for acceptance in acceptances for name in acceptance.names}
    for finding in report.findings:
        by_policy = finding.accepted and finding.inherited
        finding.accepted = by_policy or finding_name(finding) in names
    blocking = [finding for finding in report.findings if not finding.accepted]
    report.regressions = list(dict.fromkeys(f.task for f in blocking if f.task))
    report.verdict, report.reused_trials = Verdict.ROLLBACK, report.trials
    return report if blocking else None
