"""A pydantic-evals report, as `EvaluationReportAdapter.dump_json` writes it."""

from pathlib import Path
from typing import Any

from gate.model.amounts import known_sum
from gate.model.trial import Result
from gate.suite.formats.exceptions import from_agent_error, headline
from gate.suite.formats.parsing import Amount, Foreign, shaped
from gate.suite.formats.reported import add_agent_report
from gate.suite.formats.scores import from_scores
from gate.suite.traces.assembly import as_text


class _Evaluation(Foreign):
    value: Any = None


class _Failure(Foreign):
    name: str
    source_case_name: str | None = None
    error_message: str = ""


class _Metrics(Foreign):
    input_tokens: Amount | None = None
    output_tokens: Amount | None = None
    cost: Amount | None = None


class _Case(Foreign):
    name: str
    source_case_name: str | None = None
    output: Any = None
    assertions: dict[str, _Evaluation] = {}
    scores: dict[str, _Evaluation] = {}
    metrics: _Metrics = _Metrics()
    attributes: dict[str, Any] = {}
    task_duration: Amount | None = None
    evaluator_failures: list[_Failure] = []


class _Report(Foreign):
    cases: list[_Case]
    failures: list[_Failure] = []


def from_document(document: Any, place: Path, scorer: str | None = None) -> list[Result]:
    report = shaped(_Report, document, place)
    return [_result(case, scorer) for case in report.cases] + [
        from_agent_error(failure.source_case_name or failure.name, failure.error_message)
        for failure in report.failures
    ]


def _result(case: _Case, scorer: str | None) -> Result:
    """The assertions decide, unless there are none or `scorer` names a score."""
    task = case.source_case_name or case.name
    if case.evaluator_failures:
        crash = case.evaluator_failures[0]
        result = Result(task, error=headline(f"{crash.name} failed: {crash.error_message}"))
    elif case.assertions and scorer not in case.scores:
        failed = [name for name, assertion in case.assertions.items() if not assertion.value]
        result = Result(task, passed=not failed, detail=", ".join(failed))
    else:
        scores = {name: score.value for name, score in case.scores.items()}
        result = from_scores(task, scores, scorer)
    tokens = known_sum([case.metrics.input_tokens, case.metrics.output_tokens])
    result.tokens = None if tokens is None else int(tokens)
    result.cost_usd = case.metrics.cost
    result.seconds = case.task_duration
    result.answer = None if case.output is None else as_text(case.output)
    return add_agent_report(result, case.attributes, None)
