from typing import Annotated

import typer

from gate.cli.options import ConfigFile, Fresh, GateName, JsonFile, MarkdownFile, Out, Seed


def command(
    head: Annotated[str, typer.Option(metavar="REF", help="The commit to run.")] = "HEAD",
    branch: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="The default branch. Only its commits are recorded. [default: origin's, or main]",
        ),
    ] = None,
    record: Annotated[bool, typer.Option(help="Write the run to the history.")] = True,
    push: Annotated[bool, typer.Option(help="Push the history to origin.")] = True,
    config: ConfigFile = None,
    json: JsonFile = None,
    markdown: MarkdownFile = None,
    seed: Seed = None,
    out: Out = None,
    name: GateName = "",
    fresh: Fresh = False,
) -> None:
    """Run every task against the approved baseline, find the culprits, and record the run."""
    import sys

    from gate.change.revisions import resolve
    from gate.cli.frontend import check_writable, job_from
    from gate.cli.progress import progress_display
    from gate.history.mainline import default_branch, trust_in
    from gate.pipeline.full.run import gate_full
    from gate.report.full import render_markdown, render_text

    check_writable(json, markdown)
    with progress_display() as show:
        job = job_from(
            config, None, base="", head=head, seed=seed, out=out, name=name, fresh=fresh, show=show
        )
        repo, branch = job.repo, branch or default_branch(job.repo)
        standing = trust_in(repo, resolve(repo, head, "--head"), branch) if branch else "none"
        trust = "none" if not record else "local" if standing == "push" and not push else standing
        report = gate_full(job, trust)
    if record and standing == "none":
        where = f"`{branch}`" if branch else "the default branch, which `--branch` names"
        report.cautions.append(f"Not recorded: the commit is not on {where}.")
    elif (
        push and report.recorded and standing == "local" and repo.ask("remote", "get-url", "origin")
    ):
        report.cautions.append("Recorded here only, as origin does not have the commit yet.")
    if head == "HEAD" and repo.ask("--no-optional-locks", "status", "--porcelain", "-uno"):
        report.cautions.append("Uncommitted changes were not run.")
    if json:
        json.write_text(report.model_dump_json(indent=2) + "\n", encoding="utf-8")
    if markdown:
        markdown.write_text(render_markdown(report), encoding="utf-8")
    print(render_text(report), file=sys.stderr if report.refusal else sys.stdout)
    raise typer.Exit(report.exit_code)
