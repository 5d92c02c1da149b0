"""`samerun compare`."""

from __future__ import annotations

import gc
from pathlib import Path
from typing import Annotated

import typer

from orchestrator.cli import options, showing


def compare(
    results: Annotated[
        list[Path], typer.Argument(metavar="BASE OTHER...", help="Result files, or folders of them.")
    ],
    reference: options.ReferenceOption = None,
    expect: options.ExpectOption = None,
    fail_on: options.FailOnOption = None,
    allow: options.AllowOption = None,
    metric: options.MetricsOption = None,
    qrels: options.QrelsOption = None,
    format: showing.ResultFormatOption = showing.ResultFormat.text,
    full: showing.FullOption = False,
) -> None:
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
    comparison = compare_files(
        results, reference=reference, expect=expect, fail_on=fail_on, metrics=metric, qrels=qrels, allow=allow
    )
    raise typer.Exit(showing.show_summary(comparison, format.value, full=full))
