"""`samerun list`."""

from __future__ import annotations

import sys
from enum import Enum
from typing import Annotated

import typer

from orchestrator.cli import options, showing


class What(str, Enum):
    suites = "suites"
    tools = "tools"
    platforms = "platforms"


def _describe(what: What) -> list[dict[str, str]]:
    from orchestrator.catalog import available, builtin_folder
    from orchestrator.documents import read_document
    from orchestrator.errors import InputError

    found = []
    for name, path in available(what.value).items():
        try:
            description = str(read_document(path).data.get("description", ""))
        except InputError as error:
            description = str(error)
        origin = "built in" if path.parent == builtin_folder(what.value) else "project"
        found.append({"name": name, "origin": origin, "description": description, "path": str(path)})
    return found


def listing(
    what: Annotated[What | None, typer.Argument(help="Only these.")] = None,
    format: options.FormatOption = options.Format.text,
) -> None:
    """List the suites, tools and platforms that can be named: the project's and the built-in ones."""
    from orchestrator.render.engine import render_listing
    from orchestrator.render.table import Code, Table

    data = {each.value: _describe(each) for each in ([what] if what else What)}
    tables = [
        Table(
            [section.removesuffix("s"), "origin", "description"],
            [
                [Code(entry["name"]), entry["origin"], " ".join(entry["description"].split())]
                for entry in entries
            ],
        )
        for section, entries in data.items()
    ]
    sys.stdout.write(render_listing(showing.for_stdout(format.value), data, tables))
