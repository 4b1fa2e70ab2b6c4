"""The `pull_request` run of this workflow, as seen from the job that a comment started."""

from github.WorkflowRun import WorkflowRun

from gate.github.client import ApiFailure
from gate.github.context import Context
from gate.github.target import Target


def finished_run(context: Context, target: Target) -> WorkflowRun | None:
    """The newest run for the head, if it has ended and the token may see it."""
    own = context.environ.get("GITHUB_WORKFLOW_REF", "").partition("@")[0]

    def newest() -> WorkflowRun | None:
        runs = context.repository.get_workflow_runs(event="pull_request", head_sha=target.head)
        return next((run for run in runs if own.endswith(f"/{run.path}")), None)

    try:
        run = context.client.attempt("find the pull request's run", newest)
    except ApiFailure:
        return None
    return run if run and run.status == "completed" else None


def bring_into_line(context: Context, target: Target, passes: bool | None) -> None:
    """No token can change a job's own check, so run that job again. It reuses the evidence.

    `passes` is `None` where only that job can tell.
    """
    run = finished_run(context, target)
    if run is None or (run.conclusion == "success") == passes:
        return
    try:
        started = context.client.attempt("run the pull request's job again", run.rerun)
    except ApiFailure:
        started = False
    context.runner.say(
        "The pull request's own job was started again, so that its check follows."
        if started
        else "The pull request's own job keeps its result until it is run again. "
        "With `actions: write`, the gate does that."
    )
