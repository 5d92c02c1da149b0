"""`samerun report`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Annotated

import typer

from orchestrator.cli import options
from orchestrator.errors import EXIT_NOT_COMPARABLE, EXIT_OK


def report(
    results: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[FILE_OR_DIR]...", help="Results, or folders of them. [default: samerun-results]"
        ),
    ] = None,
    expect: options.ExpectOption = None,
    format: options.FormatOption = options.Format.text,
) -> None:
    """Show the overview and per-repository tables of stored results.

    \b
    Example:
      samerun report samerun-results --format markdown
    """
    from orchestrator.cli.stored import absent_from, default_folder, open_results
    from orchestrator.render.summary import render_report

    loaded = open_results(results or [default_folder()], allow_none=bool(expect))
    absent = absent_from(loaded, expect)
    sys.stdout.write(render_report(loaded, format.value, absent))
    raise typer.Exit(EXIT_NOT_COMPARABLE if absent else EXIT_OK)
