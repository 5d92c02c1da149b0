"""The commands that set up a project and look after its files and the cache."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, get_args

import typer

from orchestrator.cli import showing
from orchestrator.cli.registering import add_command
from orchestrator.cli.showing import FormatOption

if TYPE_CHECKING:
    from orchestrator.commands.settings import ToolLockSettings

tool_app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Lock a tool's packages.")
cache_app = typer.Typer(rich_markup_mode=None)

Section = Literal["suites", "tools", "platforms"]
FileKind = Literal["result", "suite", "tool", "platform", "config"]


def init(
    source: Annotated[
        str | None,
        typer.Option(
            metavar="URL",
            help="What the workflow passes to pip to install samerun. [default: where this one came from]",
        ),
    ] = None,
) -> None:
    """Set up this git repository: configuration, tool, suite, noxfile and workflow. Overwrites nothing."""
    from orchestrator.render.escape import visible
    from orchestrator.starter.files import write_starter
    from orchestrator.starter.survey import survey

    sys.stdout.writelines(f"{visible(line)}\n" for line in write_starter(survey(source)))


def listing(
    what: Annotated[Section | None, typer.Argument(help="Only these.")] = None,
    format: FormatOption = "text",
) -> None:
    """List the suites, tools and platforms that can be named: the project's and the built-in ones."""
    from orchestrator.commands.listing import list_definitions
    from orchestrator.render.listings import render_definitions

    found = {section: list_definitions(section) for section in ([what] if what else get_args(Section))}
    sys.stdout.write(render_definitions(found, showing.for_stdout(format)))


def schema(kind: Annotated[FileKind, typer.Argument(help="The kind of file.")]) -> None:
    """Print the JSON Schema of a kind of file, for an editor or a validator.

    \b
    Example:
      samerun schema tool > tool.schema.json
    """
    from orchestrator.render.engine import render_json
    from orchestrator.schemas import schema_of

    sys.stdout.write(render_json(schema_of(kind)))


def vocabulary(
    file: Annotated[Path | None, typer.Argument(help="cl100k_base.tiktoken, if you have it.")] = None,
) -> None:
    """Supply the tokenizer's vocabulary, from FILE or by tiktoken's download."""
    from orchestrator.results.vocabulary import download_vocabulary, find_vocabulary, install_vocabulary

    path = install_vocabulary(file) if file else find_vocabulary() or download_vocabulary()
    sys.stdout.write(f"The vocabulary is at {path}\n")


def count(
    results: Annotated[list[Path], typer.Argument(help="Result files, which are updated in place.")],
) -> None:
    """Count the tokens of results that were measured without the vocabulary."""
    from orchestrator.commands.count import count
    from orchestrator.render.table import whole

    for path in results:
        if (result := count(path)) is None:
            sys.stdout.write(f"{path}: holds no answers, so there is nothing to count\n")
        else:
            sys.stdout.write(f"{path}: {whole(result.usage.tokens)} tokens\n")


def lock(settings: ToolLockSettings, format: FormatOption = "text") -> None:
    """Fix the tool's Python and npm packages for every platform in NAME.lock.json, beside its definition.

    \b
    Every run then installs exactly those, checked by their hashes.
    Example:
      samerun tool lock --tool mytool
    """
    from orchestrator.commands.tool_lock import lock_tool
    from orchestrator.render.listings import render_tool_lock

    sys.stdout.write(render_tool_lock(lock_tool(settings), format))


add_command(tool_app, "lock", lock)


@cache_app.callback(invoke_without_command=True)
def cache(context: typer.Context, format: FormatOption = "text") -> None:
    """Show where the cache is and what it holds. SAMERUN_CACHE_DIR moves it, and SAMERUN_CACHE_MIB bounds it."""
    from orchestrator.cache import section_sizes
    from orchestrator.render.listings import render_cache

    if context.invoked_subcommand is None:
        sys.stdout.write(render_cache(section_sizes(), format))


@cache_app.command()
def clear() -> None:
    """Empty the cache, but for the tokenizer's vocabulary and what a run in progress is using."""
    from orchestrator.cache import cache_root, clear_cache
    from orchestrator.text import count_of

    in_use = clear_cache()
    spared = f", but for {count_of(in_use, 'entry', 'entries')} in use by a run" if in_use else ""
    sys.stdout.write(f"Cleared {cache_root()}{spared}\n")
