"""`samerun run`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Annotated

import typer

from orchestrator.cli import options, showing


def run(
    suite: options.SuiteOption = None,
    tool: options.ToolOption = None,
    tool_option: options.ToolOptionsOption = None,
    platform: options.PlatformOption = None,
    profile: options.ProfileOption = None,
    vary: options.VaryOption = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The result file. [default: samerun-results/PLATFORM.json]"),
    ] = None,
    shard: options.ShardOption = None,
    label: options.LabelOption = None,
    resume: options.ResumeOption = False,
    metric: options.MetricsOption = None,
    format: showing.ResultFormatOption = showing.ResultFormat.text,
) -> None:
    """Measure one platform and write its result.

    \b
    Examples:
      samerun run --suite ci --tool ripgrep
      samerun run --vary walk-order=ntfs --out ntfs.json
    """
    from orchestrator.cli.progress import showing_progress
    from orchestrator.commands.measure import measure
    from orchestrator.compare.assessment import assess_results

    with showing.even_if_interrupted(format.value), showing_progress() as progress:
        result = measure(
            suite,
            tool,
            tool_options=tool_option,
            platform=platform,
            profile=profile,
            vary=vary,
            out=out,
            shard=shard,
            label=label,
            resume=resume,
            metrics=metric,
            progress=progress,
        )
    showing.show_report([result], format.value)
    sys.stderr.write(f"Wrote {result.files[0]}\n")
    raise typer.Exit(assess_results([result]).exit_code)
