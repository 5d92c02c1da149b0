"""`samerun try`."""

from __future__ import annotations

import sys
from typing import Annotated

import typer

from orchestrator.cli import options, showing
from orchestrator.errors import EXIT_NOT_COMPARABLE, EXIT_OK


def try_query(
    query: Annotated[
        str | None,
        typer.Argument(help="Any text, or the id of one of the suite's queries. [default: the first]"),
    ] = None,
    tool: options.ToolOption = None,
    tool_option: options.ToolOptionsOption = None,
    suite: options.SuiteOption = None,
    repo: Annotated[
        str | None, typer.Option(metavar="ID", help="One of the suite's repositories. [default: the first]")
    ] = None,
    mode: Annotated[str | None, typer.Option(help="The query's mode. [default: auto]")] = None,
    platform: options.PlatformOption = None,
    vary: options.VaryOption = None,
    format: options.FormatOption = options.Format.text,
) -> None:
    """Try a tool definition on one query: its raw output, and the hits read from it.

    \b
    Example:
      samerun try "parse a link" --tool tools/mytool.toml
    """
    from orchestrator.commands.inputs import choose_platform, make_plan
    from orchestrator.render.tried_query import render_tried_query
    from orchestrator.run.matrix import run_once
    from orchestrator.run.one_query import drop_advice_to_try, with_one_query

    plan = with_one_query(make_plan(suite, tool, tool_option, "quick", vary), query, repo, mode)
    result = run_once(plan, choose_platform(platform))
    drop_advice_to_try(result)
    sys.stdout.write(render_tried_query(result, showing.for_stdout(format.value)))
    raise typer.Exit(EXIT_OK if result.is_whole else EXIT_NOT_COMPARABLE)
