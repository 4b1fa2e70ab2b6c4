"""The action: an event in, an exit code out."""

from collections.abc import Mapping

from gate.github.context import Context
from gate.github.delivery import deliver, deliver_full
from gate.github.failures import failure_report
from gate.github.pull_request import gate_pull_request
from gate.github.workspace import handing_back
from gate.model.report import Report

_FULL_RUN_EVENTS = ("schedule", "workflow_dispatch", "push")


def main(environ: Mapping[str, str]) -> int:
    context = Context(environ)
    with handing_back(context.workspace, context.temp):
        try:
            report = _route(context)
        except (Exception, KeyboardInterrupt) as error:
            report = failure_report(context, error)
            deliver(context, report)
            return report.exit_code
    if report is None:
        context.runner.say("This event calls for no new verdict.")
        context.runner.set_outputs({"verdict": ""})
        return 0
    # That job belongs to the default branch, which an outsider's result must not turn red.
    return 0 if context.event_name == "workflow_run" else report.exit_code


def _route(context: Context) -> Report | None:
    command = context.inputs.command
    if command == "full" or (command == "auto" and context.event_name in _FULL_RUN_EVENTS):
        from gate.github.full_run import run_full

        report = run_full(context)
        deliver_full(context, report)
        return report
    return gate_pull_request(context)
