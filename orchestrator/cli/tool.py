"""`samerun tool lock`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Annotated

import typer

from orchestrator.cli import options

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Lock a tool's packages.")


@app.command()
def lock(
    tool: options.ToolOption = None,
    tool_option: options.ToolOptionsOption = None,
    upgrade: Annotated[
        bool, typer.Option("--upgrade", help="Take the newest releases, not those that are locked.")
    ] = False,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Leave the lock alone, and write what a run would get now here, for SAMERUN_TOOL_LOCK.",
        ),
    ] = None,
    format: options.FormatOption = options.Format.text,
) -> None:
    """Fix the tool's Python and npm packages for every platform in NAME.lock.json, beside its definition.

    \b
    Every run then installs exactly those, checked by their hashes.
    Example:
      samerun tool lock --tool mytool
    """
    from orchestrator.commands.tool_lock import lock_tool
    from orchestrator.render.tool_lock import render_tool_lock

    report = lock_tool(tool, tool_options=tool_option, upgrade=upgrade, out=out)
    sys.stdout.write(render_tool_lock(report, format.value))
