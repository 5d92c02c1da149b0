"""`samerun list`: the suites, tools and platforms that can be named."""

from __future__ import annotations

from orchestrator.catalog import Section, available, builtin_folder
from orchestrator.documents import read_document
from orchestrator.errors import InputError


def list_definitions(section: Section) -> list[dict[str, str]]:
    """The name, origin and description of each suite, tool or platform.

    One that does not load gets its error instead.
    """
    found = []
    for name, path in available(section).items():
        try:
            description = str(read_document(path).data.get("description", ""))
        except InputError as error:
            description = str(error)
        origin = "built in" if path.parent == builtin_folder(section) else "project"
        found.append({"name": name, "origin": origin, "description": description, "path": str(path)})
    return found
