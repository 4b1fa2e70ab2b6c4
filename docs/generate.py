"""Writes the reference and the config's JSON Schema from the code: `python docs/generate.py`."""

import contextlib
import io
import json
from pathlib import Path
from typing import Literal, get_args, get_origin

import typer
import yaml
from pydantic import BaseModel

from gate.cli import build_app, invoke
from gate.model.config import Config
from gate.model.report import EXIT_CODES
from gate.model.task import Task
from gate.reading import limits
from gate.report.markdown import table

ROOT = Path(__file__).resolve().parent.parent

VERDICTS = {
    "PASS": "Nothing broke, the gain is significant, and every `fix` and `keep` held.",
    "PASS_NO_GAIN": "Nothing broke, but no gain is proved or a prediction did not hold.",
    "ROLLBACK": "A task broke, the total fell, an action was forbidden, or cost or time rose.",
    "INCONCLUSIVE": "The gate could not finish: an outage, missing results or a spent budget.",
}
LIMITS = {
    "Pull request description": limits.DESCRIPTION,
    "`gate.yml`": limits.CONFIG,
    "Tasks file": limits.TASKS,
    "Changed files that modules split into sections or definitions, in all": limits.DIFF,
    "One result line": limits.RESULT_LINE,
    "One result file": limits.RESULT_FILE,
    "A batch's output": limits.RUNNER_OUTPUT,
    "What YAML aliases expand to": limits.ALIAS_EXPANSION,
}


def one_line(text):
    return " ".join((text or "").split())


def nested(annotation):
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(nested, get_args(annotation))), None)


def choices(annotation):
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return [choice for inner in get_args(annotation) for choice in choices(inner)]


def keys(model, prefix=""):
    for name, field in model.model_fields.items():
        key, child = prefix + (field.alias or name), nested(field.annotation)
        default = field.get_default(call_default_factory=True)
        if field.is_required():
            shown = "required"
        else:
            shown = "" if child or default in (None, [], {}, "") else f"`{json.dumps(default)}`"
        options = ", ".join(f"`{choice}`" for choice in choices(field.annotation))
        meaning = one_line(field.description) + (f" One of {options}." if options else "")
        yield f"`{key}`", shown, meaning.strip()
        if child:
            step = {dict: ".NAME.", list: "[]."}.get(get_origin(field.annotation), ".")
            yield from keys(child, key + step)


def usage(parameter):
    if parameter.param_type_name == "argument":
        return parameter.name.upper()
    flag = max(parameter.opts, key=len)
    return flag if parameter.is_flag else f"{flag} {parameter.metavar or parameter.name.upper()}"


def commands():
    for name, command in typer.main.get_command(build_app()).commands.items():
        yield f"### `gate {name}`"
        yield one_line(command.help)
        rows = [
            (f"`{usage(p)}`", "Required. " * p.required + one_line(getattr(p, "help", "")))
            for p in command.params
        ]
        if rows:
            yield table(["Argument", "Meaning"], rows)


def reference():
    action = yaml.safe_load((ROOT / "action.yml").read_text())
    inputs = [
        (f"`{name}`", f"`{spec['default']}`" if spec.get("default") else "", spec["description"])
        for name, spec in action["inputs"].items()
    ]
    outputs = [(f"`{name}`", spec["description"]) for name, spec in action["outputs"].items()]
    verdicts = [
        (f"`{verdict}`", str(code), VERDICTS[verdict]) for verdict, code in EXIT_CODES.items()
    ]
    verdicts.append(("none", "2", "Bad usage, config, tasks or predictions."))
    sizes = [(what, limits.in_words(size)) for what, size in LIMITS.items()]
    parts = [
        "# Reference",
        "Written from the code by `python docs/generate.py`. A test keeps the two in step.",
        "## Verdicts and exit codes",
        table(["Verdict", "Exit", "When"], sorted(verdicts, key=lambda row: row[1])),
        "With `policy.mode: report` the exit code is always 0. An interrupted command exits 130.",
        "## `gate.yml`",
        "[gate.schema.json](gate.schema.json) is its JSON Schema, for editors.",
        table(["Key", "Default", "Meaning"], keys(Config)),
        "## A task",
        one_line(Task.__doc__),
        table(["Key", "Default", "Meaning"], keys(Task)),
        "## Action inputs",
        table(["Input", "Default", "Meaning"], inputs),
        "## Action outputs",
        table(["Output", "Meaning"], outputs),
        "## Limits",
        "Input past a limit is refused at once, with a message that names it.",
        table(
            ["Input", "Limit"], [*sizes, ("Nesting of YAML and JSON", f"{limits.NESTING} levels")]
        ),
        "## Commands",
        *commands(),
    ]
    return "\n\n".join(parts) + "\n"


def schema():
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        invoke(["schema"])
    return printed.getvalue()


def pages():
    return {ROOT / "docs/reference.md": reference(), ROOT / "docs/gate.schema.json": schema()}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text)
