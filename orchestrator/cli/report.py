"""The command line of `samerun report`, which shows stored results."""

from __future__ import annotations

import gc
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from orchestrator.cli import showing
from orchestrator.errors import InputError

if TYPE_CHECKING:
    from orchestrator.commands.settings import ReportSettings

ReportFormat = Literal[showing.ResultFormat, "trec", "qrels"]
CsvLine = Literal["platform", "repository", "query"]


def report(
    settings: ReportSettings,
    format: Annotated[ReportFormat, typer.Option(help="How to show it.", case_sensitive=False)] = "text",
    by: Annotated[
        CsvLine | None, typer.Option(help="What a line of CSV stands for. [default: platform]")
    ] = None,
) -> None:
    """Show the overview and per-repository tables of stored results.

    Several releases of a tool also give their trend, and several tools stand side by side.

    \b
    Examples:
      samerun report samerun-results --format markdown
      samerun report run.trec --qrels qrels.txt --metric ndcg@10
      samerun report releases/ --format html > trend.html
      samerun report samerun-results --update README.md --check
    """
    from orchestrator.commands.report import report, update_table
    from orchestrator.render.escape import visible
    from orchestrator.render.trec import export_warnings, render_trec

    gc.disable()  # Results hold no cycles, and looking for some is slow in a large run.
    if settings.update is not None and format not in ("text", "markdown"):
        raise InputError(f"--update: writes Markdown, not {format}.", "Leave out --format.")
    if by is not None and format != "csv":
        raise InputError("--by: applies only to CSV.", "Add `--format csv`.")
    if settings.update is not None:
        update = update_table(settings, Path(settings.update))
        sys.stdout.writelines(f"{visible(line)}\n" for line in update.outdated_lines)
        sys.stderr.write(f"{visible(update.assessment.finding)}\n")
        raise typer.Exit(update.assessment.exit_code)
    stored = report(settings)
    if format in ("trec", "qrels"):
        sys.stdout.write(render_trec(stored.results, format))
        sys.stderr.writelines(f"warning: {warning}\n" for warning in export_warnings(stored.results[0]))
    else:
        showing.show_report(stored.results, format, stored.absent, by or "platform")
    raise typer.Exit(stored.assessment.exit_code)
