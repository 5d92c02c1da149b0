"""`samerun diff` and `samerun bisect`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Annotated

import typer

from orchestrator.cli import experimenting, options, showing


def diff(
    base: Annotated[str, typer.Argument(metavar="BASE", help="A git revision or a release of the tool.")],
    other: Annotated[
        str | None, typer.Argument(metavar="[OTHER]", help="Another. [default: the work tree]")
    ] = None,
    suite: options.SuiteOption = None,
    tool: options.ToolOption = None,
    tool_option: options.ToolOptionsOption = None,
    platform: options.PlatformOption = None,
    profile: Annotated[
        str | None, typer.Option(metavar="NAME", help="What each turn measures, as for `run`. [default: ci]")
    ] = None,
    metric: options.MetricsOption = None,
    rounds: Annotated[
        int | None, typer.Option(metavar="N", help="Timed turns of each version. [default: 6]")
    ] = None,
    fail_on: options.FailOnOption = None,
    slower_ratio: Annotated[
        float | None,
        typer.Option(
            metavar="RATIO", help="What a timing's interval must lie above to be slower. [default: 1.2]"
        ),
    ] = None,
    allow: options.AllowOption = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write both results, the summaries and comment.md there."),
    ] = None,
    format: showing.ResultFormatOption = showing.ResultFormat.text,
    full: showing.FullOption = False,
) -> None:
    """Measure two versions of the tool by turns: better or worse, slower or not.

    \b
    Examples:
      samerun diff main
      samerun diff v1.2.0 v1.3.0 --allow better --fail-on slower
    """
    from orchestrator.cli.progress import say
    from orchestrator.commands import history

    with showing.even_if_interrupted(format.value):
        comparison = history.diff(
            base,
            other,
            suite=suite,
            tool=tool,
            tool_options=tool_option,
            platform=platform,
            profile=profile,
            metrics=metric,
            rounds=rounds,
            slower_ratio=slower_ratio,
            fail_on=fail_on,
            allow=allow,
            out=out,
            progress=say,
        )
    raise typer.Exit(showing.show_summary(comparison, format.value, full=full))


def bisect(
    good: Annotated[str, typer.Argument(metavar="GOOD", help="A git revision or a release of the tool.")],
    bad: Annotated[str, typer.Argument(metavar="BAD", help="A later one, in which rows have changed.")],
    suite: options.SuiteOption = None,
    tool: options.ToolOption = None,
    tool_option: options.ToolOptionsOption = None,
    platform: options.PlatformOption = None,
    between: Annotated[
        list[str] | None,
        typer.Option(
            metavar="VERSION",
            help="Each version to search, oldest first. [default: ask git or the package index]",
        ),
    ] = None,
    budget: experimenting.BudgetOption = None,
    no_cache: experimenting.NoCacheOption = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show the plan and its cost, and run nothing.")
    ] = False,
    format: options.FormatOption = options.Format.text,
) -> None:
    """Name the commits or releases that changed each row.

    \b
    Examples:
      samerun bisect v1.2.0 HEAD
      samerun bisect 1.108.385 1.108.399 --tool jcodemunch --suite token-efficiency
    """
    from orchestrator.cli.progress import say
    from orchestrator.commands import history
    from orchestrator.render.bisection import render_bisection

    bisection = history.bisect(
        good,
        bad,
        suite=suite,
        tool=tool,
        tool_options=tool_option,
        platform=platform,
        between=between,
        budget=budget,
        use_cache=not no_cache,
        dry_run=dry_run,
        progress=say,
    )
    sys.stdout.write(render_bisection(bisection, showing.for_stdout(format.value)))
    raise typer.Exit(bisection.assessment.exit_code)
