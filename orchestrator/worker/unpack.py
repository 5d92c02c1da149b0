"""Unpacks samerun's archives in a chosen order, and reports the files that this file system cannot hold."""

from __future__ import annotations

import errno
import os
import re
import sys
import unicodedata
from collections.abc import Callable, Iterable
from enum import Enum
from pathlib import Path
from typing import BinaryIO

from .failure import Failure
from .parcel import EXECUTABLE, FOLDER, LINK, ParcelEntry, checking, read_content, read_entries
from .walk_order import Arrange, join

_CREATE = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
_BLOCK = 1 << 20
_NOT_ON_WINDOWS = re.compile(
    r'[<>:"\\|?*\x00-\x1f]|[. ]$|^(con|prn|aux|nul|com\d|lpt\d)(\.|$)', re.IGNORECASE
)
_WINDOWS_MAX_PATH = 260
_WINDOWS_MAX_NAME = 255


class Misfit(Enum):
    """The ways in which a corpus file can be a problem on a platform, such as a name that Windows forbids.

    Results store these texts in their notes, as "PATH: TEXT", and they are read back, so never change one.
    """

    NAME_ON_WINDOWS = "left out, because Windows does not allow its name"
    NAME_REFUSED = "left out, because this file system does not allow its name"
    NAME_TAKEN = "left out, because its name differs from another only by case or Unicode form"
    FOLDER_MERGED = "merged with a folder whose name differs only by case"
    PATH_TOO_LONG = "left out, because its path is too long"
    PATH_OVER_260 = "longer than 260 characters, which some tools cannot open"
    LINK_AS_TEXT = "a symlink, staged as a text file"

    def note(self, path: str) -> str:
        return f"{path}: {self.value}"


def misfits_in(notes: Iterable[str], *kinds: Misfit) -> dict[str, Misfit]:
    """Reads from a result's `notes` which corpus files had a problem on the platform, such as too long a path.

    Returns a dict from each file's path to its problem. Only the problems listed in `kinds` are included.
    """
    stored = {kind.value: kind for kind in kinds}
    parts = (note.rpartition(": ") for note in notes)
    return {path: stored[value] for path, _, value in parts if value in stored}


_NAME_ERRORS = {
    errno.EEXIST: Misfit.NAME_TAKEN,
    errno.ENAMETOOLONG: Misfit.PATH_TOO_LONG,
    errno.EINVAL: Misfit.NAME_REFUSED,
    errno.EILSEQ: Misfit.NAME_REFUSED,
}


def _by_folder(entries: Iterable[ParcelEntry]) -> dict[str, dict[str, ParcelEntry]]:
    folders: dict[str, dict[str, ParcelEntry]] = {"": {}}
    for entry in entries:
        while True:
            parent, _, name = entry.path.rpartition("/")
            is_known = parent in folders
            folders.setdefault(parent, {})[name] = entry
            if is_known:
                break
            entry = ParcelEntry(parent, FOLDER, 0, 0)
    return folders


class Unpacker:
    """Unpacks a parcel, samerun's archive of a corpus or a tool, into a folder.

    Afterwards `notes` says which files were changed or left out. `symlinks` says whether symbolic links became
    `links` or `text` files, and is None if there were none.
    """

    def __init__(
        self,
        *,
        links_as_text: bool = False,
        decomposed: bool = False,
        check: Callable[[], None] = lambda: None,
    ) -> None:
        self.notes: list[str] = []
        self.symlinks: str | None = None
        self._links_as_text = links_as_text
        self._decomposed = decomposed
        self._check = check

    def unpack(self, parcel: Path, root: Path, creation_order: Arrange | None = None) -> None:
        with checking(parcel):
            self._unpack(parcel, root, creation_order)

    def _unpack(self, parcel: Path, root: Path, creation_order: Arrange | None) -> None:
        listed = read_entries(parcel)
        if self._decomposed:
            listed = [entry._replace(path=unicodedata.normalize("NFD", entry.path)) for entry in listed]
        folders = _by_folder(listed)
        root.mkdir(parents=True, exist_ok=True)
        waiting = [""]
        with parcel.open("rb", buffering=0) as source:
            while waiting:
                self._check()
                folder = waiting.pop()
                entries = folders.get(folder, {})
                for name in creation_order(folder, entries) if creation_order else entries:
                    entry = entries[name]
                    if self._place(source, entry, str(root), name) and entry.kind == FOLDER:
                        waiting.append(join(folder, name))

    def _place(self, source: BinaryIO, entry: ParcelEntry, root: str, name: str) -> bool:
        path = f"{root}/{entry.path}"
        if sys.platform == "win32":
            if _NOT_ON_WINDOWS.search(name):
                return self._leave_out(entry, Misfit.NAME_ON_WINDOWS)
            if len(name) > _WINDOWS_MAX_NAME:  # Windows would misreport this as "file not found".
                return self._leave_out(entry, Misfit.PATH_TOO_LONG)
            if len(path) >= _WINDOWS_MAX_PATH:
                self.notes.append(Misfit.PATH_OVER_260.note(entry.path))
            path = "\\\\?\\" + path.replace("/", "\\")
        try:
            if entry.kind == FOLDER:
                self._make_folder(entry, path)
            elif entry.kind != LINK or not self._make_link(source, entry, path):
                _write(source, entry, path)
        except OSError as error:
            if error.errno in _NAME_ERRORS:
                return self._leave_out(entry, _NAME_ERRORS[error.errno])
            raise Failure(
                f"{entry.path} could not be staged ({error.strerror}). "
                "Free some space, or set `workdir` in the platform file."
            ) from error
        return True

    def _leave_out(self, entry: ParcelEntry, why: Misfit) -> bool:
        self.notes.append(why.note(entry.path))
        return False

    def _make_folder(self, entry: ParcelEntry, path: str) -> None:
        try:
            os.mkdir(path)
        except FileExistsError:
            if os.path.islink(path) or not os.path.isdir(path):
                raise
            self.notes.append(Misfit.FOLDER_MERGED.note(entry.path))

    def _make_link(self, source: BinaryIO, entry: ParcelEntry, path: str) -> bool:
        # Git for Windows writes a link as a file that holds its target, and so does this.
        if self._links_as_text or sys.platform == "win32":
            self.symlinks = "text"
            self.notes.append(Misfit.LINK_AS_TEXT.note(entry.path))
            return False
        os.symlink(os.fsdecode(read_content(source, entry)), path)
        self.symlinks = "links"
        return True


def _write(source: BinaryIO, entry: ParcelEntry, path: str) -> None:
    target = os.open(path, _CREATE, 0o755 if entry.kind == EXECUTABLE else 0o644)
    try:
        done = 0
        while done < entry.size:
            wanted = min(entry.size - done, _BLOCK)
            source.seek(entry.offset + done)
            block = source.read(wanted)
            if not block:
                raise EOFError
            done += os.write(target, block)
    finally:
        os.close(target)
