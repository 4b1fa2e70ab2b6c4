"""What earlier jobs left in their check runs."""

from collections.abc import Iterable
from itertools import groupby

from github.Repository import Repository

from gate.github.client import ApiFailure, Client
from gate.github.context import Context
from gate.github.packing import unpack
from gate.github.ruling import Ruling, Showing
from gate.github.target import Target
from gate.model.report import Report

_SHOWINGS_KEPT = 100


def check_name(name: str, *, advisory: bool = False) -> str:
    """An advisory check has a name of its own, so that it never satisfies a required one."""
    return "Prediction Gate" + (f": {name}" if name else "") + (" (advisory)" if advisory else "")


def stored_report(client: Client, repository: Repository, sha: str, name: str) -> Report | None:
    """The gate's last report on a commit, in compact form. Raises `ApiFailure`.

    Results that lacked the secrets say too little about the agent to be offered.
    """
    rulings = _read(client, repository, sha, check_name(name))
    return next((r.report for r in rulings if not (r.cancelled or r.without_secrets)), None)


def _read(client: Client, repository: Repository, sha: str, check: str) -> list[Ruling]:
    """Newest first."""

    def texts() -> list[tuple[int, str, str]]:
        runs = repository.get_commit(sha).get_check_runs(check_name=check, filter="all")
        return [(run.id, run.app.slug, run.output.text or "") for run in runs if run.app]

    runs = sorted(client.attempt("read earlier results", texts), reverse=True)
    ours = [text for _, app, text in runs if text and client.is_us(f"{app}[bot]")]
    return [ruling for text in ours if (ruling := unpack(text))]


class Archive:
    """One pull request's rulings. What cannot be read is absent, and `failure` says why."""

    def __init__(self, context: Context, target: Target, earlier_commits: Iterable[str]) -> None:
        self._context, self._target = context, target
        self._by_commit: dict[str, list[Ruling]] = {}
        self.failure: ApiFailure | None = None
        commits = dict.fromkeys(filter(None, [target.commit, target.head, *earlier_commits]))
        self.rulings = [ruling for commit in commits for ruling in self._on(commit)]

    def latest(self, *, advisory: bool = False) -> Ruling | None:
        """The last ruling on the target's own commit."""
        own = self._on(self._target.commit)
        found = (r for r in own if r.advisory == advisory and r.base_ref == self._target.base_ref)
        return next(found, None)

    def showings(self, more: Iterable[Showing] = ()) -> list[Showing]:
        """Oldest first."""
        stored = [showing for ruling in self.rulings for showing in ruling.showings]
        ordered = sorted([*stored, *more], key=lambda showing: showing.at)
        # Showing the same again changes nothing about what a command answers.
        alike = groupby(ordered, lambda s: (s.after is None, s.model_dump(exclude={"at", "after"})))
        return [next(group) for _, group in alike][-_SHOWINGS_KEPT:]

    def with_evidence(self, key: str, *, without_secrets: bool) -> Ruling | None:
        """The last ruling on the same code, at whichever commit."""
        elsewhere = [showing.commit for showing in self.showings()[::-1] if showing.key == key]
        for commit in [self._target.commit, *elsewhere, *self._by_commit]:
            for ruling in self._on(commit):
                # Trials that lacked the keys say nothing about a run that has them.
                alike = ruling.without_secrets == without_secrets
                if alike and ruling.evidence and ruling.evidence.key == key:
                    return ruling
        return None

    def _on(self, commit: str) -> list[Ruling]:
        if commit not in self._by_commit:
            context, found = self._context, []
            try:
                for advisory in [False, True] if self._target.outside else [False]:
                    check = check_name(context.inputs.name, advisory=advisory)
                    found += _read(context.client, context.repository, commit, check)
            except ApiFailure as failure:
                if failure.status != 422 or commit == self._target.commit:  # Else it is gone.
                    self.failure = failure
            self._by_commit[commit] = [r for r in found if r.pull == self._target.number]
        return self._by_commit[commit]
