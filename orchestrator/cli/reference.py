"""`samerun reference`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Annotated

import typer

from orchestrator.cli import options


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
    metric: options.MetricsOption = None,
    qrels: options.QrelsOption = None,
    format: options.FormatOption = options.Format.text,
) -> None:
    """Write the reference to publish, with its Markdown table and provenance.

    It refuses, with exit code 3, unless every repository was indexed completely at its pin.

    \b
    Examples:
      samerun reference --suite ci --tool mytool
      samerun reference samerun-results/local.json --out benchmarks/reference.json
    """
    from orchestrator.cli.progress import showing_progress
    from orchestrator.cli.showing import for_stdout
    from orchestrator.commands import reference as command
    from orchestrator.compare.rows import compare
    from orchestrator.render.reference import render_reference

    old = command.current_reference(out)
    with showing_progress() as progress:
        published = command.reference(
            result, suite=suite, tool=tool, tool_options=tool_option, platform=platform, profile=profile,
            vary=vary, out=out, allow_unpinned=allow_unpinned, label=label, resume=resume, metrics=metric,
            qrels=qrels, progress=progress,
        )  # fmt: skip
    review = compare(old, [published], against_reference=True, with_stored=False) if old else None
    sys.stdout.write(render_reference(published, for_stdout(format.value), review))
    path, kind = published.files[0], "the provisional " if published.provisional else ""
    sys.stderr.write(f"Wrote {kind}{path} and {command.table_beside(path)}\n")
