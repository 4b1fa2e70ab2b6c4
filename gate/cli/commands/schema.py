from typing import Annotated, Literal

from typer import Argument


def command(
    of: Annotated[Literal["config", "task", "report"], Argument(help="Whose schema.")] = "config",
) -> None:
    """Print the JSON Schema of gate.yml, of a task or of the report."""
    import json

    from gate.model.config import Config
    from gate.model.report import Report
    from gate.model.task import Task

    schemas = {
        "config": Config.model_json_schema,
        "task": Task.model_json_schema,
        "report": Report.model_json_schema,
    }
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    print(json.dumps(dialect | schemas[of](), indent=2))
