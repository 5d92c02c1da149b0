"""The commands that compare: `compare`, `summarize`, `explain`, `diff`, `bisect` and `triage`."""

from __future__ import annotations

import gc
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from orchestrator.cli import showing
from orchestrator.cli.github import reporting_to_github, set_outputs
from orchestrator.cli.showing import FormatOption, FullOption, ResultFormatOption
from orchestrator.errors import EXIT_INTERRUPTED, Interrupted

if TYPE_CHECKING:
    from orchestrator.commands.settings import (
        BisectSettings,
        CompareSettings,
        DiffSettings,
        ExplainSettings,
        SummarizeSettings,
        TriageSettings,
    )


def _leave_to_the_system(large: object) -> None:
    """Keeps Python from freeing an object piece by piece just before it exits. The garbage collector must be off."""
    cycle = [large]
    cycle.append(cycle)


def compare(settings: CompareSettings, format: ResultFormatOption = "text", full: FullOption = False) -> None:
    """Give every row of stored results its verdict. Runs nothing.

    \b
    Examples:
      samerun compare linux.json windows.json
      samerun compare samerun-results --reference reference.json --format markdown
      samerun compare old.trec new.trec --qrels qrels.txt --metric ndcg@10
      samerun compare samerun-results --format html > summary.html
    """
    from orchestrator.commands.compare import compare_files

    gc.disable()  # Results hold no cycles, and looking for some takes seconds on a large matrix.
    comparison = compare_files(settings)
    _leave_to_the_system(comparison)
    raise typer.Exit(showing.show_summary(comparison, format, full=full))


def summarize(
    settings: SummarizeSettings, format: ResultFormatOption = "text", full: FullOption = False
) -> None:
    """Do all that `matrix` does after measuring, for results that were measured elsewhere.

    \b
    The suite and the tool default to those that the results name. The first expected platform is the base.
    Example:
      samerun summarize results --expect "linux-x86_64 windows-x86_64"
    """
    from orchestrator.commands.summarize import summarize
    from orchestrator.compare.assessment import assess

    with reporting_to_github(Path(settings.folder, "summary.md")), showing.even_if_interrupted(format):
        comparison = showing.with_live_progress(summarize, settings)
    code = showing.show_summary(comparison, format, full=full)
    set_outputs(assess(comparison).finding, code)
    sys.stderr.write(f"Wrote summary.md and summary.html to {settings.folder}\n")
    raise typer.Exit(code)


def explain(settings: ExplainSettings, format: ResultFormatOption = "text", full: FullOption = False) -> None:
    """Give every row its verdict, and test the causes by experiment.

    \b
    Examples:
      samerun explain linux.json windows.json
      samerun explain old.json new.json --tool tools/mine.toml --platform docker-amd64
    """
    from orchestrator.commands.explain import explain

    with showing.even_if_interrupted(format):
        comparison = showing.with_live_progress(explain, settings)
    raise typer.Exit(showing.show_summary(comparison, format, full=full))


def diff(settings: DiffSettings, format: ResultFormatOption = "text", full: FullOption = False) -> None:
    """Measure two versions of the tool by turns: better or worse, slower or not.

    \b
    Examples:
      samerun diff main
      samerun diff v1.2.0 v1.3.0 --allow better --fail-on slower
    """
    from orchestrator.commands.history import diff

    with showing.even_if_interrupted(format):
        comparison = showing.with_live_progress(diff, settings)
    raise typer.Exit(showing.show_summary(comparison, format, full=full))


def bisect(settings: BisectSettings, format: FormatOption = "text") -> None:
    """Name the commits or releases that changed each row.

    \b
    Examples:
      samerun bisect v1.2.0 HEAD --moved-only
      samerun bisect v1.2.0 HEAD --min mrr=0.55
      samerun bisect 1.108.385 1.108.399 --tool jcodemunch --suite token-efficiency
    """
    from orchestrator.commands.history import bisect
    from orchestrator.render.bisection import render_bisection

    try:
        bisection = showing.with_live_progress(bisect, settings)
        code = bisection.assessment.exit_code
    except Interrupted as interrupted:
        bisection, code = interrupted.args[0], EXIT_INTERRUPTED
    sys.stdout.write(render_bisection(bisection, showing.for_stdout(format)))
    raise typer.Exit(code)


def triage(
    settings: TriageSettings,
    format: FormatOption = "text",
    no_confirm: Annotated[
        bool, typer.Option("--no-confirm", help="Ask nothing, even on a terminal.")
    ] = False,
) -> None:
    """Judge an outsider's report against the reference, and draft the reply.

    \b
    Examples:
      samerun triage issue.md --reference reference.json
      samerun triage attachments/ --reference reference.json --replay --format markdown
      samerun triage --log reproductions.jsonl
    """
    from orchestrator.cli import confirming
    from orchestrator.commands.triage import triage
    from orchestrator.render.triage import render_finding, render_log
    from orchestrator.results.reproduction_log import read_log

    if settings.report is None and settings.log is not None:
        sys.stdout.write(render_log(read_log(Path(settings.log)), showing.for_stdout(format)))
        return
    may_ask = confirming.can_ask() and not no_confirm and format != "json"
    finding = triage(settings, confirming.ask if may_ask else None)
    sys.stdout.write(render_finding(finding, showing.for_stdout(format)))
    raise typer.Exit(finding.exit_code)
