"""`samerun suite check` and `samerun suite lock`."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from orchestrator.cli import options

if TYPE_CHECKING:
    from orchestrator.suites.model import Repository, SuiteFile

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Check and lock suites.")

SuitesArgument = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="SUITE",
        help="Names or files. [default: the configured suite, and those in the project's suites/]",
    ),
]
SuitesOption = Annotated[
    list[str] | None, typer.Option("--suite", metavar="NAME|FILE", help="The same as a SUITE argument.")
]


def _choose_suites(arguments: list[str] | None, flagged: list[str] | None) -> list[SuiteFile]:
    from orchestrator.catalog import available
    from orchestrator.config import Config, find_project
    from orchestrator.suites.load import load_suite

    names = [*(arguments or []), *(flagged or [])]
    if not names:
        project = find_project()
        names = [name for name, path in available("suites").items() if path.parent == project.root / "suites"]
        # The demo stands in only for a project that has no suite of its own.
        if not names or project.config.suite != Config().suite:
            names.append(project.config.suite)
    return list({file.path.resolve(): file for file in map(load_suite, names)}.values())


def _read_sources(file: SuiteFile, repository: Repository, paths: Iterable[str] | None) -> dict[str, str]:
    from orchestrator.corpus.contents import read_texts
    from orchestrator.corpus.fetch import fetch_corpus

    return dict(read_texts(fetch_corpus(file, repository).parcel, paths))


@app.command()
def check(
    suites: SuitesArgument = None,
    suite: SuitesOption = None,
    require_lock: Annotated[
        bool, typer.Option("--require-lock", help="Also fail for a version that is not locked yet.")
    ] = False,
    format: options.FormatOption = options.Format.text,
) -> None:
    """Show the line of every expected hit at its pin, and check the suite against its lock.

    \b
    Exits with 1 if a hit is not there, a repository has no pin, or a locked version has changed.
    Example:
      samerun suite check suites/mine.toml
    """
    from orchestrator.render.suites import render_checks
    from orchestrator.results.metric_table import checked_metrics
    from orchestrator.suites.check import check_suite, exit_code

    files = _choose_suites(suites, suite)
    for file in files:
        checked_metrics(file.suite.metrics, file.suite.limit, f"{file.path}, at metrics")
    checks = [check_suite(file, partial(_read_sources, file), require_lock=require_lock) for file in files]
    sys.stdout.write(render_checks(checks, format.value))
    raise typer.Exit(exit_code(checks))


@app.command()
def lock(
    suites: SuitesArgument = None,
    suite: SuitesOption = None,
    format: options.FormatOption = options.Format.text,
) -> None:
    """Record the revision of the suite's version in NAME.lock.json, beside the suite.

    \b
    A version that is already recorded is never overwritten: raise `suite_version` instead.
    Example:
      samerun suite lock suites/mine.toml
    """
    from orchestrator.render.suites import render_locks
    from orchestrator.suites.lock import lock_suite

    locks = [lock_suite(file) for file in _choose_suites(suites, suite)]
    sys.stdout.write(render_locks(locks, format.value))
