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
    format: showing.ResultFormatOption = showing.ResultFormat.text,
) -> None:
    """Give every row of stored results its verdict. Runs nothing.

    \b
    Examples:
      samerun compare linux.json windows.json
      samerun compare samerun-results --reference reference.json --format markdown
      samerun compare samerun-results --format html > summary.html
    """
    from orchestrator.commands.inputs import choose_gates
    from orchestrator.commands.stored import absent_from
    from orchestrator.compare import rows
    from orchestrator.compare.gate import exit_code
    from orchestrator.errors import InputError
    from orchestrator.results.opening import open_result, open_results

    gc.disable()  # Results hold no cycles, and looking for some takes seconds on a large matrix.
    gates = choose_gates(fail_on)
    loaded = open_results(results)
    if reference is not None or results[0].is_dir():
        comparison = rows.compare_platforms(loaded, open_result(reference) if reference else None)
    elif len(results) > 1:
        comparison = rows.compare(loaded[0], loaded[1:])
    else:
        raise InputError(f"{results[0]}: there is nothing to compare it with.", "Name a second result.")
    comparison.absent = absent_from(loaded, expect)
    showing.show_summary(comparison, format.value, gates)
    raise typer.Exit(exit_code(comparison, gates))
