"""From the command line's options to a job, and from a report to its outputs."""

import sys
from pathlib import Path
from typing import Any, NoReturn

import typer

from gate.errors import BadInput
from gate.git import Repo
from gate.model.report import Report
from gate.model.shards import Split
from gate.pipeline.job import Job
from gate.reading import limits
from gate.reading.text import read_text
from gate.report import terminal


def config_path(repo: Repo, config: Path | None) -> str:
    """The config's path from the repository's root."""
    if config is None:
        config = Path(Job.config_path)
        if (repo.root / config).exists() or not config.exists():
            return Job.config_path
    if not (path := config.resolve()).is_relative_to(repo.root):
        problem = f"{config} is outside the repository."
        raise BadInput("--config", problem, "The gate reads it from commits, so move it inside.")
    return path.relative_to(repo.root).as_posix()


def job_from(config: Path | None, body: Path | None, *outputs: Path | None, **fields: Any) -> Job:
    """`outputs` are checked before any trial is paid for."""
    check_writable(*outputs)
    fields["own_files"] = list(filter(None, [body, fields.get("out"), *outputs]))
    repo = Repo.around(Path.cwd())
    if body:
        fields |= {
            "description": read_text(body, limits.DESCRIPTION),
            "description_place": str(body),
        }
    return Job(repo, config_path=config_path(repo, config), **fields)


def job_of_split(split: Split, **fields: Any) -> Job:
    shared = split.model_dump(include={"base", "head", "description", "name", "seed"})
    return Job(Repo.around(Path.cwd()), config_path=split.config_path, **shared, **fields)


def check_writable(*paths: Path | None) -> None:
    for path in filter(None, paths):
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            existed = path.exists()
            path.open("a").close()
            if not existed:
                path.unlink()
        except OSError as error:
            problem = f"it cannot be written ({error.strerror})."
            raise BadInput(str(path), problem, "Choose another path.") from None


def deliver(
    report: Report, json_file: Path | None, markdown_file: Path | None, folder: Path | None = None
) -> NoReturn:
    """Write the report's outputs, and exit with its code."""
    if markdown_file:
        from gate.report.comment import render_comment

        markdown_file.write_text(render_comment(report), encoding="utf-8")
    finish(report, json_file, terminal.render(report, folder))


def finish(report: Report, json_file: Path | None, text: str) -> NoReturn:
    if json_file:
        json_file.write_text(report.model_dump_json(indent=2) + "\n", encoding="utf-8")
    print(text, file=sys.stderr if report.refusal else sys.stdout)
    raise typer.Exit(report.exit_code)
