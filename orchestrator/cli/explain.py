"""`samerun explain`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from orchestrator.cli import experimenting, options, showing


def explain(
    base: Annotated[Path, typer.Argument(metavar="BASE", help="The result that the control must reproduce.")],
    other: Annotated[Path, typer.Argument(metavar="OTHER", help="The result that differs from it.")],
    suite: Annotated[
        str | None, typer.Option(metavar="NAME|FILE", help="The suite. [default: the one with BASE's id]")
    ] = None,
    tool: Annotated[
        str | None, typer.Option(metavar="NAME|FILE", help="The tool. [default: the one with BASE's name]")
    ] = None,
    tool_option: options.ToolOptionsOption = None,
    platform: options.PlatformOption = None,
    other_platform: Annotated[
        str | None,
        typer.Option(
            metavar="NAME|FILE", help="OTHER's platform: rows that stay unexplained are run there too."
        ),
    ] = None,
    budget: experimenting.BudgetOption = None,
    no_cache: experimenting.NoCacheOption = False,
    locate: Annotated[
        bool, typer.Option("--locate", help="Follow a confirmed walk order to its listing calls and folders.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show the plan and its cost, and run nothing.")
    ] = False,
    fail_on: options.FailOnOption = None,
    allow: options.AllowOption = None,
    metric: options.MetricsOption = None,
    format: showing.ResultFormatOption = showing.ResultFormat.text,
    full: showing.FullOption = False,
) -> None:
    """Give every row its verdict, and test the causes by experiment.

    \b
    Examples:
      samerun explain linux.json windows.json
      samerun explain old.json new.json --tool tools/mine.toml --platform docker-amd64
    """
    from orchestrator.cli.progress import say
    from orchestrator.commands import explain as command

    with showing.even_if_interrupted(format.value):
        comparison = command.explain(
            base,
            other,
            suite=suite,
            tool=tool,
            tool_options=tool_option,
            platform=platform,
            other_platform=other_platform,
            budget=budget,
            use_cache=not no_cache,
            dry_run=dry_run,
            locate=locate,
            fail_on=fail_on,
            allow=allow,
            metrics=metric,
            progress=say,
        )
    raise typer.Exit(showing.show_summary(comparison, format.value, full=full))
