"""Adds commands to the command line in a way that keeps samerun's start quick."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import typer
from typer.core import TyperCommand


def add_command(app: typer.Typer, name: str, command: Callable[..., None]) -> None:
    """Lists `command` in `app`, with its docstring as its help. Its flags are made only once it is chosen.

    If its first parameter is `settings`, each field of that class becomes a flag.
    """

    class Listed(TyperCommand):
        def make_context(self, *arguments: Any, **keywords: Any) -> Any:
            from orchestrator.cli.flags import with_settings

            alone = typer.Typer(add_completion=False, rich_markup_mode=None)
            alone.command(name)(with_settings(command) if "settings" in command.__annotations__ else command)
            return typer.main.get_command(alone).make_context(*arguments, **keywords)

    app.command(name, cls=Listed, help=command.__doc__)(lambda: None)
