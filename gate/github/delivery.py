"""A report for the job itself: its log, summary, outputs and files. This needs no permission."""

import json
from pathlib import Path

from gate.github.context import Context
from gate.github.runner import SUMMARY_BYTES
from gate.github.workspace import on_host
from gate.model.report import Report
from gate.report import terminal
from gate.report.comment import render_comment
from gate.report.headline import headline


def deliver(
    context: Context, report: Report, summary: str | None = None, run_folder: Path | None = None
) -> None:
    runner = context.runner
    runner.say(terminal.render(report))
    if report.exit_code:
        runner.annotate("error", headline(report), title="Prediction Gate")
    if summary is None:
        summary = render_comment(report, limit=SUMMARY_BYTES, on_github=True)
    runner.summarise(summary)
    path = context.folder / "report.json"
    path.write_text(report.model_dump_json(indent=2) + "\n", encoding="utf-8")
    runner.set_outputs(
        {
            "verdict": report.verdict or "",
            "headline": headline(report),
            "regressions": json.dumps(report.regressions),
            "trials": report.trials,
            "report": on_host(path, context.environ),
            "folder": on_host(context.folder, context.environ),
            "run-folder": on_host(run_folder, context.environ) if run_folder else "",
        }
    )
