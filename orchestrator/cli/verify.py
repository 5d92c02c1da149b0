"""`samerun verify`."""

from __future__ import annotations

import sys
from typing import Annotated

import typer

from orchestrator.cli import experimenting, options, showing


def verify(
    suite: options.SuiteOption = None,
    tool: options.ToolOption = None,
    tool_option: options.ToolOptionsOption = None,
    platform: options.PlatformOption = None,
    no_sweep: Annotated[
        bool, typer.Option("--no-sweep", help="Only measure twice; try no condition.")
    ] = False,
    fail_on: Annotated[
        list[str] | None,
        typer.Option(
            "--fail-on",
            metavar="GATE",
            help="Also exit 1 if a condition causes this: real-change, undetermined, tie-break, same-hits or tokens.",
        ),
    ] = None,
    format: options.FormatOption = options.Format.text,
) -> None:
    """Check that the tool agrees with itself, and list the rows that other machines would move.

    \b
    Examples:
      samerun verify --suite ci --tool ripgrep
      samerun verify --fail-on real-change
    """
    from orchestrator.commands.inputs import choose_platform, make_plan
    from orchestrator.compare.gate import parse_gates
    from orchestrator.explain.verify import verify as run_verification
    from orchestrator.render.verify import render_verification

    plan, gates = make_plan(suite, tool, tool_option), parse_gates(fail_on or ())
    target = choose_platform(platform)
    verification = run_verification(plan, target, platform, experimenting.say, with_sweep=not no_sweep)
    sys.stdout.write(render_verification(verification, showing.for_stdout(format.value)))
    raise typer.Exit(verification.exit_code(gates))
