"""`samerun schema`."""

from __future__ import annotations

import sys
from enum import Enum
from typing import Annotated

import typer


class Kind(str, Enum):
    result = "result"
    suite = "suite"
    tool = "tool"
    platform = "platform"
    config = "config"


def schema(kind: Annotated[Kind, typer.Argument(help="The kind of file.")]) -> None:
    """Print the JSON Schema of a kind of file, for an editor or a validator.

    \b
    Example:
      samerun schema tool > tool.schema.json
    """
    from orchestrator.render.engine import render_json
    from orchestrator.schemas import schema_of

    sys.stdout.write(render_json(schema_of(kind.value)))
