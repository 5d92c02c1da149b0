"""`samerun list`."""

from __future__ import annotations

from orchestrator.catalog import Section, available, builtin_folder
from orchestrator.documents import read_document
from orchestrator.errors import InputError


def list_definitions(section: Section) -> list[dict[str, str]]:
    """A file that does not load is described by its error."""
    found = []
    for name, path in available(section).items():
        try:
            description = str(read_document(path).data.get("description", ""))
        except InputError as error:
            description = str(error)
        origin = "built in" if path.parent == builtin_folder(section) else "project"
        found.append({"name": name, "origin": origin, "description": description, "path": str(path)})
    return found
