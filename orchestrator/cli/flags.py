"""Deriving a command's flags and arguments from the fields of its settings."""

from __future__ import annotations

import functools
import inspect
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import MISSING, Field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args, get_origin

import typer

from orchestrator.commands import settings
from orchestrator.commands.options import Argument

if TYPE_CHECKING:
    from orchestrator.catalog import Section


def _names_of(section: Section) -> Callable[[str], list[str]]:
    """The shell completion for the names of suites, tools or platforms."""

    def complete(incomplete: str) -> list[str]:
        from orchestrator.catalog import available

        return [name for name in available(section) if name.startswith(incomplete)]

    return complete


def _types_in(annotation: Any) -> Iterator[Any]:
    yield get_origin(annotation) or annotation
    for argument in get_args(annotation):
        yield from _types_in(argument)


def _parsed_type(annotation: Any) -> Any:
    """The type that the command-line parser gets for a settings field: Path, a number, bool, str, or a list of one."""
    types = set(_types_in(annotation))
    if Mapping in types:  # Written as NAME=VALUE.
        return list[str]
    single: Any = Path if os.PathLike in types else next(iter(types & {bool, int, float}), str)
    return list[single] if types & {Sequence, Iterable} else single


def _parameter(field: Field[Any]) -> inspect.Parameter:
    annotation, flag = get_args(field.type)
    parsed = _parsed_type(annotation)
    shown = {"metavar": flag.metavar, "help": flag.help, "show_default": False}
    if isinstance(flag, Argument):
        declared = typer.Argument(... if field.default is MISSING else None, **shown)
    else:
        declared = typer.Option(
            False if parsed is bool else None,
            flag.name or f"--{field.name.replace('_', '-')}",
            min=flag.minimum,
            autocompletion=flag.completes and _names_of(flag.completes),
            **shown,
        )
    return inspect.Parameter(field.name, inspect.Parameter.KEYWORD_ONLY, default=declared, annotation=parsed)


def with_settings(command: Callable[..., None]) -> Callable[..., None]:
    """Replaces the command's first parameter, a settings object, with a flag or argument for each of its fields."""
    # The command's own module imports its settings class only for the type checker.
    first, *own = inspect.signature(command, eval_str=True, locals=vars(settings)).parameters.values()
    options = [field for field in fields(first.annotation) if field.name != "progress"]

    @functools.wraps(command)
    def parsed(**values: Any) -> None:
        from orchestrator.cli.progress import as_log

        given = {}
        for field in options:
            value = values.pop(field.name)
            if value is not None and value is not False:
                given[field.name] = not field.default if value is True else value
        command(first.annotation(progress=as_log(), **given), **values)

    keywords = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in own]
    parsed.__signature__ = inspect.Signature([*map(_parameter, options), *keywords])  # type: ignore[attr-defined]
    parsed.__annotations__ = {}  # Typer would prefer the wrapped command's to the signature.
    return parsed
