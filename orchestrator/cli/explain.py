"""`samerun explain`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from orchestrator.cli import experimenting, options, showing
from orchestrator.errors import EXIT_INTERRUPTED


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
    budget: experimenting.BudgetOption = None,
    no_cache: experimenting.NoCacheOption = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show the plan and its cost, and run nothing.")
    ] = False,
    fail_on: options.FailOnOption = None,
    format: showing.ResultFormatOption = showing.ResultFormat.text,
) -> None:
    """Give every row its verdict, and test the causes by experiment.

    \b
    Examples:
      samerun explain linux.json windows.json
      samerun explain old.json new.json --tool tools/mine.toml --platform docker-amd64
    """
    from orchestrator.commands.inputs import choose_gates, choose_platform, choose_tool
    from orchestrator.compare.gate import exit_code
    from orchestrator.compare.rows import compare
    from orchestrator.explain.conclusions import conclusions
    from orchestrator.explain.definitions import suite_of, tool_of
    from orchestrator.explain.experiment import Experiment, is_worth_testing
    from orchestrator.results.opening import open_result
    from orchestrator.run.plan import PROFILES, Plan

    gates, target = choose_gates(fail_on), choose_platform(platform)
    comparison = compare(open_result(base), [open_result(other)])
    cases, is_interrupted = [], False
    if any(map(is_worth_testing, comparison.rows)):
        chosen = choose_tool(tool_of(comparison.base, tool), tool_option)
        plan = Plan(suite_of(comparison.base, suite), chosen, PROFILES["untimed"])
        bench = experimenting.bench_for(plan, target, platform, budget, no_cache)
        experiment = Experiment(comparison, bench, [base, other])
        cases = experiment.cases
        if dry_run:
            comparison.notes += experiment.plan()
        else:
            is_interrupted = not experiment.run()
    comparison.notes += conclusions(comparison, cases)
    showing.show_summary(comparison, format.value, gates)
    raise typer.Exit(EXIT_INTERRUPTED if is_interrupted else exit_code(comparison, gates))
