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

_ASSIGNMENT = re.compile(r"""^\s*(?:export\s+)?(\w+)\s*=\s*["']?([^"'\s]+)""", re.MULTILINE)


def included_variables(repo: Repo, suite: Suite) -> dict[str, str]:
    """What the `.env` files among `suite.include` set."""
    paths = [repo.root / name for name in included_files(repo, suite.include)]
    texts = [p.read_text("utf-8-sig", "replace") for p in paths if "env" in p.name and p.is_file()]
    return dict(_ASSIGNMENT.findall("\n".join(texts)))


def redactor_for(repo: Repo, suite: Suite, environ: Mapping[str, str]) -> Redactor:
    variables = [*environ.items(), *included_variables(repo, suite).items()]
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
