"""What `explain`, `verify` and `matrix` share: the options and the progress of experiments."""

from __future__ import annotations

import sys
from typing import Annotated

import typer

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
