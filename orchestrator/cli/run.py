"""`samerun run`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Annotated

import typer

from orchestrator.cli import options, showing
from orchestrator.errors import EXIT_INTERRUPTED, EXIT_NOT_COMPARABLE, EXIT_OK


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
    format: showing.ResultFormatOption = showing.ResultFormat.text,
) -> None:
    """Measure one platform and write its result.

    \b
    Examples:
      samerun run --suite ci --tool ripgrep
      samerun run --vary walk-order=ntfs --out ntfs.json
    """
    from orchestrator.cli.measuring import measure, result_path
    from orchestrator.commands.inputs import choose_platform, make_plan
    from orchestrator.commands.stored import default_folder

    plan = make_plan(suite, tool, tool_option, profile, vary, shard)
    target = choose_platform(platform, label)
    path = out or result_path(default_folder(), plan, target)
    outcome = measure(plan, [target], {target.name: path}, resume=resume)
    showing.show_report(outcome.results, format.value)
    sys.stderr.write(f"Wrote {path}\n")
    is_whole = outcome.results[0].is_whole
    raise typer.Exit(
        EXIT_INTERRUPTED if outcome.interrupted else EXIT_OK if is_whole else EXIT_NOT_COMPARABLE
    )
