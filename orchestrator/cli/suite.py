"""The `samerun suite` commands."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

import typer

from orchestrator.cli.registering import add_command
from orchestrator.cli.showing import FormatOption

if TYPE_CHECKING:
    from orchestrator.commands.settings import (
        SuiteCheckSettings,
        SuiteImportSettings,
        SuiteMineSettings,
        SuiteSettings,
    )

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Import, mine, check and lock suites.")


def import_files(settings: SuiteImportSettings, format: FormatOption = "text") -> None:
    """Write a suite that reads your label files where they are, guessing which field is which.

    \b
    Exits with 1 if the suite still needs something that could not be guessed.
    Example:
      samerun suite import benchmarks/repos.csv benchmarks/queries.json
    """
    from orchestrator.commands.suite_import import import_suite
    from orchestrator.errors import EXIT_CHANGED, EXIT_OK
    from orchestrator.render.suite_import import render_import

    imported = import_suite(settings)
    sys.stdout.write(render_import(imported, format))
    raise typer.Exit(EXIT_OK if imported.is_complete else EXIT_CHANGED)


def mine(settings: SuiteMineSettings, format: FormatOption = "text") -> None:
    """Write a suite from git history: a commit's message is the query, and the code it changed is the answer.

    \b
    Example:
      samerun suite mine . pallets/click --queries 100 --out suites/mined.toml
    """
    from orchestrator.commands.suite_mine import mine_suite
    from orchestrator.render.suite_mine import render_mined

    sys.stdout.write(render_mined(mine_suite(settings), format))


def check(settings: SuiteCheckSettings, format: FormatOption = "text") -> None:
    """Show the line of every expected hit at its pin, and check the suite against its lock.

    \b
    Exits with 1 if a hit is not there, a repository has no pin, or a locked version has changed.
    Example:
      samerun suite check suites/mine.toml
    """
    from orchestrator.commands.suite import check_suites
    from orchestrator.render.suites import render_checks
    from orchestrator.suites.check import exit_code

    checks = check_suites(settings)
    sys.stdout.write(render_checks(checks, format))
    raise typer.Exit(exit_code(checks))


def lock(settings: SuiteSettings, format: FormatOption = "text") -> None:
    """Record the revision of the suite's version, and the commit of each tag, in NAME.lock.json.

    \b
    A version that is already recorded is never overwritten: raise `suite_version` instead.
    Example:
      samerun suite lock suites/mine.toml
    """
    from orchestrator.commands.suite import lock_suites
    from orchestrator.render.suites import render_locks

    sys.stdout.write(render_locks(lock_suites(settings), format))


add_command(app, "import", import_files)
add_command(app, "mine", mine)
add_command(app, "check", check)
add_command(app, "lock", lock)
