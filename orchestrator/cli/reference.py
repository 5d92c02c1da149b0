"""`samerun reference`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from orchestrator.cli import options
from orchestrator.errors import EXIT_INTERRUPTED, InputError

if TYPE_CHECKING:
    from orchestrator.platforms.model import Platform
    from orchestrator.results.model import Result
    from orchestrator.run.plan import Plan


def _table_beside(out: Path) -> Path:
    """Checked before the run, which may be long."""
    if not out.name or out.suffix.lower() == ".md":
        raise InputError(
            f"--out {out}: cannot hold the reference.", "Name a .json file; its table goes beside it."
        )
    table = out.with_suffix(".md")
    for path in (out, table):
        if path.exists() and not path.is_file():
            raise InputError(f"{path}: is not a plain file.", "Choose another --out.")
    return table


def _measured(plan: Plan, platform: Platform, out: Path, *, resume: bool) -> Result:
    """Saved as `run` saves it, so that a refusal loses nothing."""
    from orchestrator.cli.progress import showing_progress
    from orchestrator.commands.measure import measure_platforms, result_path
    from orchestrator.commands.stored import default_folder

    path = result_path(default_folder(), plan, platform)
    if path.resolve() == out.resolve():
        raise InputError(f"--out {out}: is where the measurement itself is kept.", "Choose another name.")
    with showing_progress() as progress:
        outcome = measure_platforms(plan, [platform], {platform.name: path}, progress, resume=resume)
    sys.stderr.write(f"Kept the measurement in {path}\n")
    if outcome.interrupted:
        raise typer.Exit(EXIT_INTERRUPTED)
    return outcome.results[0]


def reference(
    result: Annotated[
        Path | None,
        typer.Argument(metavar="[RESULT]", help="A stored result to publish, instead of measuring."),
    ] = None,
    suite: options.SuiteOption = None,
    tool: options.ToolOption = None,
    tool_option: options.ToolOptionsOption = None,
    platform: options.PlatformOption = None,
    profile: options.ProfileOption = None,
    vary: options.VaryOption = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="The reference; its table goes beside it. [default: reference.json]"
        ),
    ] = None,
    allow_unpinned: Annotated[
        bool, typer.Option("--allow-unpinned", help="Write it despite objections, stamped as provisional.")
    ] = False,
    label: options.LabelOption = None,
    resume: options.ResumeOption = False,
    format: options.FormatOption = options.Format.text,
) -> None:
    """Write the reference to publish, with its Markdown table and provenance.

    It refuses, with exit code 3, unless every repository was indexed completely at its pin.

    \b
    Examples:
      samerun reference --suite ci --tool mytool
      samerun reference samerun-results/local.json --out benchmarks/reference.json
    """
    from orchestrator.cli.showing import for_stdout
    from orchestrator.commands.inputs import choose_platform, choose_reference, make_plan
    from orchestrator.config import find_project
    from orchestrator.reference.publish import as_reference
    from orchestrator.render.reference import render_reference, write_reference
    from orchestrator.results.opening import open_result

    out = choose_reference(out) or Path("reference.json")
    table = _table_beside(out)
    if result is None:
        target = choose_platform(platform, label)
        measured = _measured(make_plan(suite, tool, tool_option, profile, vary), target, out, resume=resume)
    elif any((suite, tool, tool_option, platform, profile, vary, label, resume)):
        raise InputError(f"{result}: is already measured.", "Leave out the options that choose a run.")
    else:
        measured = open_result(result)
    published = as_reference(
        measured, find_project().root, allow_unpinned=allow_unpinned, from_stored_result=result is not None
    )
    write_reference(published, out, table)
    sys.stdout.write(render_reference(published, for_stdout(format.value)))
    sys.stderr.write(f"Wrote {'the provisional ' if published.provisional else ''}{out} and {table}\n")
