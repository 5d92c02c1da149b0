"""The `samerun` command, and the one place where errors become messages and exit codes."""

from __future__ import annotations

import os
import signal
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from orchestrator import __version__
from orchestrator.cli import comparing, measuring, project, report, suite
from orchestrator.cli.registering import add_command
from orchestrator.cli.streams import prepare_streams
from orchestrator.errors import EXIT_BAD_INPUT, EXIT_INTERRUPTED, SamerunError

EXIT_UNEXPECTED = 70

app = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
COMMANDS: dict[str, Callable[..., None]] = {
    "matrix": measuring.matrix,
    "run": measuring.run,
    "summarize": comparing.summarize,
    "report": report.report,
    "compare": comparing.compare,
    "diff": comparing.diff,
    "bisect": comparing.bisect,
    "explain": comparing.explain,
    "verify": measuring.verify,
    "doctor": measuring.doctor,
    "reference": measuring.reference,
    "triage": comparing.triage,
    "init": project.init,
    "try": measuring.try_query,
    "list": project.listing,
    "vocabulary": project.vocabulary,
    "count": project.count,
    "schema": project.schema,
}
for name, command in COMMANDS.items():
    add_command(app, name, command)
app.add_typer(suite.app, name="suite")
app.add_typer(project.tool_app, name="tool")
app.add_typer(project.cache_app, name="cache")


def _show_version(wanted: bool) -> None:
    if wanted:
        sys.stdout.write(f"samerun {__version__}\n")
        raise typer.Exit


@app.callback()
def samerun(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit."),
    ] = False,
) -> None:
    """Run one pinned code-search benchmark on many platforms, and tell tie-breaks from real changes.

    \b
    Exit codes: 0 fine; 1 a real change, or a row that may be one; 2 bad usage or input;
    3 something is missing, not comparable or not fit to publish; 70 an error in samerun itself.
    """


def _fail(message: str, exit_code: int) -> None:
    from orchestrator.render.escape import visible

    sys.stderr.write("error: " + "".join(f"{visible(line)}\n" for line in message.split("\n")))
    sys.exit(exit_code)


def _fail_unexpectedly(error: BaseException) -> None:
    import traceback

    if os.environ.get("SAMERUN_DEBUG"):
        traceback.print_exception(error)
    _fail(
        f"Unexpected {type(error).__name__}: {str(error)[:500] or 'no message'}. What was measured is kept. "
        "Repeat it with SAMERUN_DEBUG=1, and report what that prints to samerun's maintainers.",
        EXIT_UNEXPECTED,
    )


def _run_command() -> None:
    try:
        app(prog_name="samerun")
    except SystemExit as ending:
        # Typer answers an EOFError or a broken pipe with exit code 1, which here means a real change.
        if isinstance(ending.__context__, typer.Abort | OSError):
            raise ending.__context__.__cause__ or ending.__context__ from None
        raise


def main() -> None:
    prepare_streams()
    # A CI runner cancels with SIGTERM, and a script's background job starts with SIGINT ignored.
    for ending in (signal.SIGINT, signal.SIGTERM):
        signal.signal(ending, signal.default_int_handler)
    try:
        _run_command()
    except SystemExit:
        raise
    except KeyboardInterrupt:
        sys.exit(EXIT_INTERRUPTED)
    except SamerunError as error:
        _fail(str(error), error.exit_code)
    except OSError as error:
        _fail(f"{error}. Check that path, its permissions and the free space.", EXIT_BAD_INPUT)
    except BaseException as error:  # A panic in a Rust library is no `Exception`.
        _fail_unexpectedly(error)
