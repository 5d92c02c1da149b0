"""`samerun matrix`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Annotated

import typer

from orchestrator.cli import experimenting, options, showing


def matrix(
    suite: options.SuiteOption = None,
    tool: options.ToolOption = None,
    tool_option: options.ToolOptionsOption = None,
    platform: options.PlatformsOption = None,
    profile: options.ProfileOption = None,
    vary: options.VaryOption = None,
    reference: options.ReferenceOption = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Where results and summaries go. [default: samerun-results]"),
    ] = None,
    shard: options.ShardOption = None,
    label: options.LabelOption = None,
    resume: options.ResumeOption = False,
    fail_on: options.FailOnOption = None,
    allow: options.AllowOption = None,
    no_experiment: experimenting.NoExperimentOption = False,
    experiment_platform: Annotated[
        str | None,
        typer.Option(
            metavar="NAME|FILE", help="Where to experiment. [default: a Linux platform of the matrix]"
        ),
    ] = None,
    budget: experimenting.BudgetOption = None,
    no_cache: experimenting.NoCacheOption = False,
    metric: options.MetricsOption = None,
    format: showing.ResultFormatOption = showing.ResultFormat.text,
    full: showing.FullOption = False,
) -> None:
    """Measure several platforms, and tell tie-breaks from real changes.

    \b
    Examples:
      samerun matrix --platform local --platform simulated-ntfs
      samerun matrix --suite ci --reference reference.json
    """
    from orchestrator.cli.progress import showing_progress
    from orchestrator.commands import matrix as command

    with showing.even_if_interrupted(format.value), showing_progress() as progress:
        comparison = command.matrix(
            suite,
            tool,
            tool_options=tool_option,
            platforms=platform,
            profile=profile,
            vary=vary,
            reference=reference,
            out=out,
            shard=shard,
            label=label,
            resume=resume,
            fail_on=fail_on,
            allow=allow,
            experiment=not no_experiment,
            experiment_platform=experiment_platform,
            budget=budget,
            use_cache=not no_cache,
            metrics=metric,
            progress=progress,
        )
    code = showing.show_summary(comparison, format.value, full=full)
    sys.stderr.write(
        f"Wrote the results, summary.md and summary.html to {comparison.results[-1].files[0].parent}\n"
    )
    raise typer.Exit(code)
