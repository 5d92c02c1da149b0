"""What the commands that experiment share: their options, their progress and their bench."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from orchestrator.explain.bench import Bench
    from orchestrator.platforms.model import Platform
    from orchestrator.run.plan import Plan

BudgetOption = Annotated[
    int | None,
    typer.Option(
        "--budget", metavar="RUNS", min=0, help="The most runs of any one repository. [default: 32]"
    ),
]
NoCacheOption = Annotated[bool, typer.Option("--no-cache", help="Run experiments even if they are cached.")]


def say(name: str, text: str) -> None:
    """Whole lines even on a terminal, because the plan must stay in view."""
    from orchestrator.render.escape import visible

    sys.stderr.write(visible(f"[{name}] {text}") + "\n")


def bench_for(plan: Plan, platform: Platform, spec: str | None, budget: int | None, no_cache: bool) -> Bench:
    """`spec` is the platform as it was typed, for the commands that repeat an experiment."""
    from orchestrator.explain.bench import DEFAULT_BUDGET, Bench

    budget = DEFAULT_BUDGET if budget is None else budget
    return Bench(plan, platform, budget=budget, report=say, platform_spec=spec, use_cache=not no_cache)
