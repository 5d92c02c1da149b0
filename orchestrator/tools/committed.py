"""Files as a Linux checkout holds them, so that a tool is the same bytes whichever system sends it.

Git for Windows writes CRLF, has no executable bit, and writes a link as a file that holds its target.
"""

from __future__ import annotations

import os
import re
import sys
from pathlib import Path
from typing import NamedTuple

from orchestrator.checkout import ask_git
from orchestrator.parcels import ParcelWriter, in_parcel_order
from orchestrator.tools.checkouts import SUBMODULE_MODE
from orchestrator.worker.parcel import EXECUTABLE, FILE, LINK

ON_WINDOWS = sys.platform == "win32"

# A script, ELF, and the thin and universal forms of Mach-O.
_PROGRAM_STARTS = (b"#!", b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")
_INDEX_LINE = re.compile(r"(\d+) \w+ \d\ti/(\S*) +w/(\S*) +attr/([^\t]*)\t([^\0]+)\0")
_EXECUTABLE_MODE, _LINK_MODE = "100755", "120000"
_NEEDS_CRLF = (".bat", ".cmd")


class _Tracked(NamedTuple):
    mode: str
    gained_crlf: bool


def is_executable(file: Path) -> bool:
    """Whether the file is executable. Windows has no such bit, so there its first bytes decide."""
    if not ON_WINDOWS:
        return bool(file.stat().st_mode & 0o100)
    with file.open("rb") as content:
        return content.read(4).startswith(_PROGRAM_STARTS)


def add_installed(writer: ParcelWriter, folder: Path, files: set[Path]) -> None:
    """Adds files that a package installer wrote to a parcel, the archive that is sent to a platform.

    They did not come from git, so their line ends are left alone.
    """
    for file in in_parcel_order(files):
        writer.add_file(file.relative_to(folder).as_posix(), file, executable=is_executable(file))


class CommittedFiles:
    """Reads the files under `folder` as a Linux checkout would hold them: line ends, executable bits and links.

    Uncommitted edits are kept.
    """

    def __init__(self, folder: Path) -> None:
        self._tracked: dict[Path, _Tracked] = {}
        listing = ask_git(folder, "ls-files", "-z", "--stage", "--eol")
        for mode, stored, found, attributes, name in _INDEX_LINE.findall(listing):
            gained_crlf = (stored, found) == ("lf", "crlf") and "eol=crlf" not in attributes
            self._tracked[folder / name] = _Tracked(mode, gained_crlf)
            if mode == SUBMODULE_MODE and (folder / name / ".git").exists():
                self._tracked |= CommittedFiles(folder / name)._tracked

    def converted(self, file: Path) -> bytes | None:
        """The file's content with CRLF changed to LF, or None if the file should be sent as it is.

        A file is converted only if git added the CRLF at checkout, or if it is an untracked text file on Windows.
        """
        tracked = self._tracked.get(file)
        if not (tracked.gained_crlf if tracked else ON_WINDOWS and file.suffix.lower() not in _NEEDS_CRLF):
            return None
        content = file.read_bytes()
        is_crlf_text = b"\0" not in content and 0 < content.count(b"\r\n") == content.count(b"\n")
        return content.replace(b"\r\n", b"\n") if is_crlf_text else None

    def _link_target(self, file: Path) -> str | None:
        if file.is_symlink():
            return None if file.is_file() else file.readlink().as_posix()
        tracked = self._tracked.get(file)
        is_link = ON_WINDOWS and tracked is not None and tracked.mode == _LINK_MODE
        return os.fsdecode(file.read_bytes()) if is_link else None

    def add(self, writer: ParcelWriter, path: str, file: Path) -> None:
        """Adds `file` to the archive that `writer` builds, named `path`. A link to a file is added as its content."""
        if (target := self._link_target(file)) is not None:
            linked = Path(os.path.normpath(file.parent / target))
            if file.is_symlink() or not linked.is_file():
                writer.add_bytes(path, os.fsencode(target), LINK)
                return
            file = linked
        tracked = self._tracked.get(file) if ON_WINDOWS else None
        executable = tracked.mode == _EXECUTABLE_MODE if tracked else is_executable(file)
        if (content := self.converted(file)) is None:
            writer.add_file(path, file, executable=executable)
        else:
            writer.add_bytes(path, content, EXECUTABLE if executable else FILE)
