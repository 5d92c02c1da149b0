"""Deciding which packages a run gets: those of the lock, or else what resolves today."""

from __future__ import annotations

import functools
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from orchestrator.errors import InputError
from orchestrator.tools.load import load_tool, with_release
from orchestrator.tools.lock import ToolLock, lock_path, obeyed_lock_path, read_lock
from orchestrator.tools.model import ToolFile
from orchestrator.tools.npm import NpmLock, lock_npm, npm_asks, npm_lock_of, releases_in, resolve_npm
from orchestrator.tools.own_package import npm_name, package_name, released_entry
from orchestrator.tools.packages import (
    InstallEntry,
    Resolution,
    install_entries,
    lock_python,
    locked_resolution,
    resolve,
)


class ResolvedPackages(NamedTuple):
    """A tool's resolved Python and npm packages. `lock_sha256` is set if they are exactly those of a lock."""

    python: Resolution | None
    npm: NpmLock | None
    lock_sha256: str | None


def _asked(file: ToolFile, entries: Sequence[InstallEntry]) -> list[str]:
    return sorted({*(ask for entry in entries for ask in entry.asks), *npm_asks(file)})


def _difference(file: ToolFile, entries: Sequence[InstallEntry], lock: ToolLock) -> str | None:
    is_whole = (bool(entries), bool(file.tool.npm)) == (bool(lock.python), bool(lock.npm))
    return lock.difference_from(_asked(file, entries)) or (
        None if is_whole else "asks for more than it holds"
    )


def _is_as_defined(file: ToolFile) -> bool:
    """Whether this run installs the same packages as the tool's definition does by default.

    False if the user chose a git revision, or a release or option that changes the `install` or `npm` list.
    """
    defined = load_tool(str(file.path))
    asks = [(variant.filled_install, variant.filled_npm, variant.revision) for variant in (file, defined)]
    return asks[0] == asks[1]


def _names_the_locked_release(file: ToolFile, lock: ToolLock) -> bool:
    """Whether the release chosen with `NAME@RELEASE` is the one that the tool's lock file already holds.

    Experiments ask for the measured release by its number, and must still get the locked packages.
    """
    defined, release = load_tool(str(file.path)), file.tool.release
    entry = released_entry(defined.tool)
    if entry is None or release is None or file.revision != defined.revision:
        return False
    if entry in defined.tool.npm:
        is_locked = f"{npm_name(entry)}@{release}" in releases_in(lock.npm or {})
    else:
        pins = lock.python.packages if lock.python else {}
        own = {pin.partition(" ")[0] for pin in pins if package_name(pin) == package_name(entry)}
        is_locked = own == {f"{package_name(entry)}=={release}"}
    if not is_locked or _difference(defined, install_entries(defined), lock) is not None:
        return False
    at_release = with_release(defined, release)
    return (file.filled_install, file.filled_npm) == (at_release.filled_install, at_release.filled_npm)


@functools.cache
def _warn_once(message: str) -> None:
    sys.stderr.write(f"warning: {message}\n")


def _fits(file: ToolFile, entries: Sequence[InstallEntry], lock: ToolLock, path: Path) -> bool:
    """Whether the lock file was made for the requirements that this run installs. If not, it prints a warning.

    Raises InputError instead if the reason is that the definition has changed since it was locked.
    """
    difference = _difference(file, entries, lock)
    if difference is not None and _is_as_defined(file):
        raise InputError(
            f"{path}: the lock is stale: {file.path.name} {difference}.",
            "Run `samerun tool lock`, and commit the file.",
        )
    if difference is None or _names_the_locked_release(file, lock):
        return True
    shown = lock_path(file) if path == file.lock else path
    _warn_once(f"{shown} locks another release of {file.tool.name}. Its versions are kept where they fit.")
    return False


def resolve_packages(file: ToolFile) -> ResolvedPackages:
    if not file.tool.install and not file.tool.npm:
        return ResolvedPackages(None, None, None)
    entries, path = install_entries(file), obeyed_lock_path(file)
    lock = ToolLock(asked=[]) if path is None else read_lock(path)
    if path is not None and not file.pins and _fits(file, entries, lock, path):
        return ResolvedPackages(
            locked_resolution(entries, lock.python) if lock.python else None,
            npm_lock_of(file, lock.npm) if lock.npm else None,
            lock.digest,
        )
    return ResolvedPackages(
        resolve(file, entries, lock.python) if entries else None,
        resolve_npm(file, lock.npm) if file.tool.npm else None,
        None,
    )


def make_lock(file: ToolFile, earlier: ToolLock | None) -> ToolLock:
    """Builds the contents of the tool's lock file, keeping the versions of an `earlier` lock that still fit."""
    entries = install_entries(file)
    earlier = earlier or ToolLock(asked=[])
    if _difference(file, entries, earlier) is None:
        return earlier
    return ToolLock(
        asked=_asked(file, entries),
        python=lock_python(file, entries, earlier.python) if entries else None,
        npm=lock_npm(file, earlier.npm) if file.tool.npm else None,
    )


def lock_of_a_run(file: ToolFile) -> ToolLock:
    """A lock of the exact packages that a run of the tool would install now, so other machines can get the same.

    It is the content of the tool's lock file if that fits. Otherwise the packages are resolved anew.
    """
    path = file.lock or lock_path(file)
    if not (path.exists() and (file.tool.install or file.tool.npm)):
        return make_lock(file, None)
    lock = read_lock(path)
    return lock if _fits(file, install_entries(file), lock, path) else make_lock(file, lock)
