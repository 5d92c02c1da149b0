"""What the commands that experiment share: their options."""

from __future__ import annotations

from typing import Annotated

import typer

BudgetOption = Annotated[
    int | None,
    typer.Option(
        "--budget", metavar="RUNS", min=0, help="The most runs of any one repository. [default: 64]"
    ),
]
NoCacheOption = Annotated[bool, typer.Option("--no-cache", help="Run experiments even if they are cached.")]
NoExperimentOption = Annotated[
    bool, typer.Option("--no-experiment", help="Do not test by experiment whether walk order moved rows.")
]
