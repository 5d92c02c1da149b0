"""The lock file of a tool: its packages for every platform, by version and hash. It names no index."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from packaging.requirements import InvalidRequirement, Requirement

from orchestrator.cache import digest_of
from orchestrator.catalog import builtin_folder, search_path
from orchestrator.documents import read_document
from orchestrator.errors import InputError
from orchestrator.files import write_atomically
from orchestrator.tools.model import ToolFile

# Names a lock that every run is to obey, in place of the one beside the definition.
LOCK_VARIABLE = "SAMERUN_TOOL_LOCK"

_REMAKE = "Delete the file, and run `samerun tool lock`."

Hash = Annotated[str, msgspec.Meta(pattern=r"^\w+:[0-9a-f]{32,128}\Z")]


class PythonLock(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The Python packages in a tool's lock file.

    `packages` maps exact requirements, such as `click==8.1.7`, to their files' hashes. Local projects, which the
    definition names by path, are not in it.
    """

    oldest_python: Annotated[str, msgspec.Meta(pattern=r"^3\.\d+(\.\d+)?\Z")]
    packages: dict[str, list[Hash]]


class ToolLock(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The contents of a tool's lock file.

    `asked` is what the definition required. `npm` is the `packages` table of npm's own lock, without URLs.
    """

    format: Literal["samerun-tool-lock"] = "samerun-tool-lock"
    asked: list[str]
    python: PythonLock | None = None
    npm: dict[str, dict[str, Any]] | None = None

    @property
    def digest(self) -> str:
        return digest_of(msgspec.to_builtins(self))

    def difference_from(self, asked: list[str]) -> str | None:
        """Describes how the requirements `asked` differ from those that were locked; None if they do not."""
        sides = {"now": set(asked) - set(self.asked), "no longer": set(self.asked) - set(asked)}
        changes = [
            f"{when} asks for {', '.join(f'`{entry}`' for entry in sorted(entries)[:5])}"
            for when, entries in sides.items()
            if entries
        ]
        return ", and ".join(changes) or None


class LockReport(msgspec.Struct, frozen=True, kw_only=True):
    """What `samerun tool lock` reports: the lock file, whether it changed, and the packages in it.

    `without_wheel` maps each kind of CI runner to a Python package that has no wheel for it, or to None.
    """

    tool: str
    lock_file: str | None
    changed: bool
    sha256: str
    python: list[str]
    npm: list[str]
    npm_not_found: list[str]
    without_wheel: dict[str, str | None]


def lock_path(file: ToolFile) -> Path:
    """The path of the tool's lock file, NAME.lock.json beside its definition.

    For a built-in tool it is in the project's tools folder, where it can be committed.
    """
    is_shipped = file.path.parent == builtin_folder("tools").absolute()
    folder = search_path("tools")[0] if is_shipped else file.path.parent
    return folder / f"{file.path.stem}.lock.json"


def obeyed_lock_path(file: ToolFile) -> Path | None:
    if named := os.environ.get(LOCK_VARIABLE):
        if not Path(named).is_file():
            raise InputError(
                f"{named}, which {LOCK_VARIABLE} names, does not exist.",
                "Write it with `samerun tool lock --out FILE`, or unset the variable.",
            )
        return Path(named)
    return path if (path := file.lock or lock_path(file)).exists() else None


def read_lock(path: Path) -> ToolLock:
    try:
        document = read_document(path)
        lock = document.convert(ToolLock)
    except InputError as error:
        raise InputError(error.problem, _REMAKE) from error
    for text, hashes in lock.python.packages.items() if lock.python else ():
        try:
            requirement = Requirement(text)
        except InvalidRequirement as error:
            raise document.error("python.packages", f"`{text}` is not a requirement.", _REMAKE) from error
        if not requirement.url and not (hashes and str(requirement.specifier).startswith("==")):
            raise document.error("python.packages", f"`{text}` lacks its version or its hashes.", _REMAKE)
    return lock


def write_lock(lock: ToolLock, path: Path) -> None:
    write_atomically(path, msgspec.json.format(msgspec.json.encode(lock), indent=2) + b"\n")
