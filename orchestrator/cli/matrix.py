"""`samerun matrix`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Annotated

import typer

from orchestrator.cli import options
from orchestrator.errors import EXIT_INTERRUPTED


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
    format: options.FormatOption = options.Format.text,
) -> None:
    """Measure several platforms, and tell tie-breaks from real changes.

    \b
    Examples:
      samerun matrix --platform local --platform simulated-ntfs
      samerun matrix --suite ci --reference reference.json
    """
    from orchestrator.cli.inputs import choose_gates, choose_platforms, choose_reference, make_plan
    from orchestrator.cli.measuring import measure, result_path
    from orchestrator.cli.stored import default_folder, open_result
    from orchestrator.compare.gate import exit_code
    from orchestrator.compare.rows import compare_platforms
    from orchestrator.files import write_atomically
    from orchestrator.render.summary import render_summary
    from orchestrator.results.shards import restricted_to

    plan = make_plan(suite, tool, tool_option, profile, vary, shard)
    platforms, gates = choose_platforms(platform, label), choose_gates(fail_on)
    reference = choose_reference(reference)
    base = open_result(reference) if reference else None
    if base is not None and plan.shard is not None:
        base = restricted_to(base, {repository.id for repository in plan.repositories})
    folder = out or default_folder()
    outcome = measure(
        plan, platforms, {each.name: result_path(folder, plan, each) for each in platforms}, resume=resume
    )
    comparison = compare_platforms(outcome.results, base)
    write_atomically(folder / "summary.md", render_summary(comparison, "markdown"))
    sys.stdout.write(render_summary(comparison, format.value))
    sys.stderr.write(f"Wrote the results and summary.md to {folder}\n")
    raise typer.Exit(EXIT_INTERRUPTED if outcome.interrupted else exit_code(comparison, gates))
