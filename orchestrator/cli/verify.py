"""`samerun verify`."""

from __future__ import annotations

import sys
from typing import Annotated

import typer

from orchestrator.cli import options, showing


def verify(
    suite: options.SuiteOption = None,
    tool: options.ToolOption = None,
    tool_option: options.ToolOptionsOption = None,
    platform: options.PlatformOption = None,
    repeats: Annotated[
        int | None, typer.Option(metavar="N", help="How many runs must agree. [default: 5]")
    ] = None,
    no_sweep: Annotated[
        bool, typer.Option("--no-sweep", help="Only repeat the run; try no condition.")
    ] = False,
    fail_on: Annotated[
        list[str] | None,
        typer.Option(
            "--fail-on",
            metavar="GATE",
            help="Also exit 1 if a condition causes this: real-change, undetermined, tie-break, same-hits or tokens.",
        ),
    ] = None,
    metric: options.MetricsOption = None,
    format: options.FormatOption = options.Format.text,
) -> None:
    """Check that the tool agrees with itself, and list the rows that other machines would move.

    \b
    Examples:
      samerun verify --suite ci --tool ripgrep
      samerun verify --fail-on real-change
    """
    from orchestrator.cli.progress import say
    from orchestrator.commands import explain as command
    from orchestrator.render.verify import render_verification

    verification = command.verify(
        suite,
        tool,
        tool_options=tool_option,
        platform=platform,
        repeats=repeats,
        sweep=not no_sweep,
        fail_on=fail_on or (),
        metrics=metric,
        progress=say,
    )
    sys.stdout.write(render_verification(verification, showing.for_stdout(format.value)))
    raise typer.Exit(verification.assessment.exit_code)
