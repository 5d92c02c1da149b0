"""Printing a summary or a report in the format that was asked for."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Literal, TypeVar

import typer

from orchestrator.errors import EXIT_INTERRUPTED, Interrupted

if TYPE_CHECKING:
    from orchestrator.commands.options import Settings
    from orchestrator.compare.model import Comparison
    from orchestrator.results.model import Result

S = TypeVar("S", bound="Settings")
T = TypeVar("T")

Format = Literal["text", "markdown", "html", "json"]
ResultFormat = Literal[Format, "csv", "junit", "badge"]
FormatOption = Annotated[Format, typer.Option("--format", help="How to show it.", case_sensitive=False)]
ResultFormatOption = Annotated[
    ResultFormat, typer.Option("--format", help="How to show it.", case_sensitive=False)
]
FullOption = Annotated[bool, typer.Option("--full", help="Show the whole summary on a terminal too.")]


def for_stdout(format: str) -> str:
    """The format to print in: `text` becomes `terminal`, with colour and wrapping, if stdout is a terminal."""
    return "terminal" if format == "text" and sys.stdout.isatty() else format


def _show(page: str, format: str, results: Sequence[Result]) -> None:
    from orchestrator.render.remarks import lacks_vocabulary
    from orchestrator.results.vocabulary import HOW_TO_SUPPLY

    sys.stdout.write(page)
    # The text, Markdown and HTML pages already include this advice.
    if format not in ("text", "markdown", "html") and lacks_vocabulary(results):
        sys.stderr.write(f"{HOW_TO_SUPPLY}\n")


def show_summary(comparison: Comparison, format: str, *, full: bool = False) -> int:
    """Prints a comparison's summary, cut to one screen on a terminal unless `full`. Returns the exit code."""
    from orchestrator.compare.assessment import assess
    from orchestrator.render.summary import render_assessed

    shown = "brief" if for_stdout(format) == "terminal" and not full else for_stdout(format)
    assessment = assess(comparison)
    _show(render_assessed(comparison, assessment, shown), format, comparison.results)
    return assessment.exit_code


def with_live_progress(command: Callable[[S], T], settings: S) -> T:
    """Returns `command(settings)`, showing progress meanwhile: on a terminal, one updating line for each platform."""
    from orchestrator.cli.progress import showing_progress

    with showing_progress() as progress:
        return command(replace(settings, progress=progress))


@contextmanager
def even_if_interrupted(format: str) -> Iterator[None]:
    """If the block is ended by Ctrl-C, prints what had been measured and exits as interrupted."""
    from orchestrator.results.model import Result

    try:
        yield
    except Interrupted as interrupted:
        (measured,) = interrupted.args
        show_report([measured], format) if isinstance(measured, Result) else show_summary(measured, format)
        raise typer.Exit(EXIT_INTERRUPTED) from None


def show_report(
    results: Sequence[Result], format: str, absent: Sequence[str] = (), by: str = "platform"
) -> None:
    from orchestrator.render.summary import render_report

    _show(render_report(results, for_stdout(format), absent, by), format, results)


def show_next_step(advice: str, *command: str) -> None:
    """Prints what to do next on standard error, where it is the last thing on the screen and in no saved page."""
    from orchestrator.render.escape import visible
    from orchestrator.render.next_step import next_step

    sys.stderr.write(f"{visible(next_step(advice, *command))}\n")
