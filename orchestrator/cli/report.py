"""`samerun report`."""

from __future__ import annotations

import sys
from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from orchestrator.cli import options, showing
from orchestrator.errors import EXIT_CHANGED, EXIT_NOT_COMPARABLE, EXIT_OK, InputError, RefusalError


class ReportFormat(str, Enum):
    text = "text"
    markdown = "markdown"
    html = "html"
    json = "json"
    csv = "csv"
    junit = "junit"
    badge = "badge"
    trec = "trec"
    qrels = "qrels"


class CsvLine(str, Enum):
    platform = "platform"
    repository = "repository"
    query = "query"


def _keep_up_to_date(path: Path, block: str, marker: str, check: bool) -> int:
    import difflib
    import stat

    from orchestrator.files import write_atomically
    from orchestrator.render.escape import visible
    from orchestrator.render.readme import read_markdown, with_block

    before = read_markdown(path)
    after, name = with_block(before, block, marker, path), visible(str(path))
    if after == before:
        sys.stderr.write(f"{name} is up to date.\n")
    elif check:
        lines = difflib.unified_diff(
            before.splitlines(), after.splitlines(), name, "results", n=0, lineterm=""
        )
        sys.stdout.write("".join(f"{visible(line)}\n" for line in lines))
        sys.stderr.write(f"{name} is out of date. Run the same command without --check.\n")
        return EXIT_CHANGED
    else:
        mode = stat.S_IMODE(path.stat().st_mode)
        write_atomically(path, after)
        path.chmod(mode)
        sys.stderr.write(f"Updated {name}\n")
    return EXIT_OK


def report(
    results: Annotated[
        list[Path] | None,
        typer.Argument(metavar="FILE_OR_DIR", help="Results, or folders of them. [default: samerun-results]"),
    ] = None,
    expect: options.ExpectOption = None,
    metric: options.MetricsOption = None,
    qrels: options.QrelsOption = None,
    format: Annotated[
        ReportFormat, typer.Option(help="How to show it.", case_sensitive=False)
    ] = ReportFormat.text,
    by: Annotated[
        CsvLine | None, typer.Option(help="What a line of CSV stands for. [default: platform]")
    ] = None,
    update: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Write the overview table between <!-- samerun:start --> and <!-- samerun:end --> in FILE.",
        ),
    ] = None,
    check: Annotated[
        bool, typer.Option("--check", help="With --update: write nothing, and exit 1 if FILE is out of date.")
    ] = False,
    timings: Annotated[
        bool,
        typer.Option("--timings", help="With --update: add timings and tokens, which vary between runs."),
    ] = False,
    marker: Annotated[
        str | None, typer.Option(metavar="NAME", help="With --update: the markers' name. [default: samerun]")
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
    from orchestrator.commands.stored import absent_from, default_folder
    from orchestrator.results.opening import open_results

    for flag, given in (("--check", check), ("--timings", timings), ("--marker", marker)):
        if given and update is None:
            raise InputError(f"{flag}: needs the file that holds the table.", "Add `--update README.md`.")
    if update is not None and format not in (ReportFormat.text, ReportFormat.markdown):
        raise InputError(f"--update: writes Markdown, not {format.value}.", "Leave out --format.")
    if by is not None and format is not ReportFormat.csv:
        raise InputError("--by: applies only to CSV.", "Add `--format csv`.")
    loaded = open_results(results or [default_folder()], allow_none=bool(expect), metrics=metric, qrels=qrels)
    absent = absent_from(loaded, expect)
    if format in (ReportFormat.trec, ReportFormat.qrels):
        from orchestrator.render.trec import export_warnings, render_trec

        sys.stdout.write(render_trec(loaded, format.value))
        sys.stderr.writelines(f"warning: {each}\n" for each in export_warnings(loaded[0]))
        raise typer.Exit(EXIT_NOT_COMPARABLE if absent else EXIT_OK)
    if update is None:
        showing.show_report(loaded, format.value, absent, (by or CsvLine.platform).value)
        raise typer.Exit(EXIT_NOT_COMPARABLE if absent else EXIT_OK)
    if absent:
        raise RefusalError(
            f"No result arrived from {', '.join(absent)}, so {update} stays as it is.", "Measure again."
        )

    from orchestrator.render.readme import overview_block

    block = overview_block(loaded, with_timings=timings)
    raise typer.Exit(_keep_up_to_date(update, block, marker or "samerun", check))
