"""`samerun init`."""

from __future__ import annotations

import sys
from typing import Annotated

import typer


def init(
    source: Annotated[
        str | None,
        typer.Option(
            metavar="URL",
            help="What the workflow passes to pip to install samerun. [default: where this one came from]",
        ),
    ] = None,
) -> None:
    """Set up this git repository: configuration, tool, suite, noxfile and workflow. Overwrites nothing."""
    from orchestrator.render.escape import visible
    from orchestrator.starter.files import write_starter
    from orchestrator.starter.survey import survey

    sys.stdout.writelines(f"{visible(line)}\n" for line in write_starter(survey(source)))
