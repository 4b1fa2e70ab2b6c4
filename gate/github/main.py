"""The action: an event in, an exit code out."""

import traceback
from collections.abc import Mapping

from gate.errors import GateError
from gate.github.context import Context
from gate.github.workspace import handing_back
from gate.model.judgement import Obstacle, Verdict
from gate.model.report import Report

_FULL_RUN_EVENTS = ("schedule", "workflow_dispatch", "push")


def main(environ: Mapping[str, str]) -> int:
    context = Context(environ)
    with handing_back(context.workspace, context.temp):
        try:
            report = _route(context)
        except Exception:
            context.runner.say(traceback.format_exc())
            obstacle = Obstacle(kind="failure", message="The gate itself failed.")
            report = Report(verdict=Verdict.INCONCLUSIVE, obstacles=[obstacle])
        context.runner.set_outputs({"verdict": report.verdict or ""})
    return report.exit_code


def _route(context: Context) -> Report:
    command = context.inputs.command
    if command == "full" or (command == "auto" and context.event_name in _FULL_RUN_EVENTS):
        from gate.github.full_run import run_full

        return run_full(context)
    raise GateError(f"The `{context.event_name}` event is not handled.")
