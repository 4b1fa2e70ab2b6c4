"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Base = Annotated[str, Option(metavar="REF", help="The branch or commit to compare with.")]
Head = Annotated[str | None, Option(metavar="REF", help="The change. [default: the working tree]")]
Body = Annotated[
    Path | None, Option(metavar="FILE", help="A pull request description, with its predictions.")
]
ConfigFile = Annotated[
    Path | None, Option("--config", metavar="FILE", help="The config. [default: gate.yml]")
]
GateName = Annotated[str, Option(help="Tells several gates of one repository apart.")]
JsonFile = Annotated[Path | None, Option("--json", metavar="FILE", help="Write the report here.")]
MarkdownFile = Annotated[
    Path | None, Option("--markdown", metavar="FILE", help="Write the comment here.")
]
Seed = Annotated[int | None, Option(metavar="N", help="Seeds the order of trials.")]
Out = Annotated[
    Path | None,
    Option(metavar="DIR", help="The run folder. [default: gate/runs in git's directory]"),
]
Fresh = Annotated[
    bool, Option("--fresh", help="Set aside the trials of earlier runs of the same code.")
]
MaxMinutes = Annotated[
    float | None, Option(min=0.001, metavar="N", help="Stop and report after this long.")
]
ShardFolder = Annotated[
    Path, Argument(metavar="DIR", help="The folder that the jobs of a sharded run hand on.")
]
