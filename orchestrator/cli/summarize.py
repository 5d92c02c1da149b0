"""`samerun summarize`."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from orchestrator.cli import experimenting, options, showing


@contextmanager
def _as_step_summary(summary: Path) -> Iterator[None]:
    """On GitHub, the summary goes to the run's page however the command ends. An earlier one does not."""
    earlier = summary.stat().st_mtime_ns if summary.is_file() else None
    try:
        yield
    finally:
        page = os.environ.get("GITHUB_STEP_SUMMARY")
        if page and summary.is_file() and summary.stat().st_mtime_ns != earlier:
            with Path(page).open("ab") as file:
                file.write(summary.read_bytes())


def summarize(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The results, or their shards.")],
    suite: options.SuiteOption = None,
    tool: options.ToolOption = None,
    tool_option: options.ToolOptionsOption = None,
    expect: options.ExpectOption = None,
    reference: options.ReferenceOption = None,
    fail_on: options.FailOnOption = None,
    allow: options.AllowOption = None,
    metric: options.MetricsOption = None,
    no_experiment: experimenting.NoExperimentOption = False,
    experiment_platform: Annotated[
        str | None, typer.Option(metavar="NAME|FILE", help="Where to experiment. [default: local]")
    ] = None,
    budget: experimenting.BudgetOption = None,
    no_cache: experimenting.NoCacheOption = False,
    format: showing.ResultFormatOption = showing.ResultFormat.text,
    full: showing.FullOption = False,
) -> None:
    """Do all that `matrix` does after measuring, for results that were measured elsewhere.

    \b
    The suite and the tool default to those that the results name. The first expected platform is the base.
    Example:
      samerun summarize results --expect "linux-x86_64 windows-x86_64"
    """
    from orchestrator.cli.progress import showing_progress
    from orchestrator.commands import summarize as command

    with (
        _as_step_summary(folder / "summary.md"),
        showing.even_if_interrupted(format.value),
        showing_progress() as progress,
    ):
        comparison = command.summarize(
            folder,
            suite=suite,
            tool=tool,
            tool_options=tool_option,
            expect=expect or (),
            reference=reference,
            fail_on=fail_on,
            allow=allow,
            metrics=metric,
            experiment=not no_experiment,
            experiment_platform=experiment_platform,
            budget=budget,
            use_cache=not no_cache,
            progress=progress,
        )
    code = showing.show_summary(comparison, format.value, full=full)
    sys.stderr.write(f"Wrote summary.md and summary.html to {folder}\n")
    raise typer.Exit(code)
