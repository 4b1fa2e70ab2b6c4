"""Finding a run's secrets, and taking them out of its report."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import TypeVar

from gate.git import Repo
from gate.model.base import Record
from gate.model.config import Suite
from gate.model.trial import Trial
from gate.redact import Redactor
from gate.suite.lab.checkout import included_files

R = TypeVar("R", bound=Record)

_ASSIGNMENT = re.compile(
    r"^[ \t]*(?:export[ \t]+)?(\w+)[ \t]*=[ \t]*"
    r"""(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|["']?(([^"'\s]+)\S*(?:[ \t]+[^#\s]\S*)*))""",
    re.MULTILINE,
)


def included_variables(repo: Repo, suite: Suite) -> list[tuple[str, str]]:
    """What the `.env` files among `suite.include` set. A name can have several values."""
    paths = [repo.root / name for name in included_files(repo, suite.include)]
    paths += [file for path in paths if path.is_dir() for file in sorted(path.rglob("*.env*"))]
    texts = [p.read_text("utf-8-sig", "replace") for p in paths if "env" in p.name and p.is_file()]
    return [
        (name, value)
        for text in texts
        # A shell ends an unquoted value with its first word, and a dotenv library with its line.
        for name, double_quoted, *others in _ASSIGNMENT.findall(text)
        for value in (double_quoted.replace("\\n", "\n"), *others)
        if value
    ]


def redactor_for(repo: Repo, suite: Suite, environ: Mapping[str, str]) -> Redactor:
    variables = [*environ.items(), *included_variables(repo, suite)]
    return Redactor(variables, declared=suite.secrets)


def redacted(record: R, redactor: Redactor) -> R:
    if not redactor.finds(record.model_dump_json()):
        return record
    return record.model_validate(redactor.data(record.model_dump(mode="json")))


def redact_trial(trial: Trial, redactor: Redactor) -> Trial:
    if not (trial.detail or trial.output or trial.violations or trial.touches):
        return trial
    return replace(
        trial,
        detail=redactor.text(trial.detail),
        output=redactor.text(trial.output),
        violations=tuple(redactor.data(trial.violations)),
        touches=tuple(redactor.data(trial.touches)),
    )
