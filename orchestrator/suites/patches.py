"""Which existing files a unified diff changes."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterator

_HUNK = re.compile(r"@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))? @@")
_SAME_PATH_TWICE = re.compile(r'diff --git ("?)a/(?P<path>.+)\1 \1b/(?P=path)\1')


def _unquoted(name: str) -> str:
    """Decodes a file name from a diff, in which git quotes an unusual name and escapes its bytes as C does."""
    if not name.startswith('"'):
        return name
    escaped = name[1:].removesuffix('"').encode()
    return codecs.decode(escaped, "unicode_escape").encode("latin-1", "replace").decode(errors="replace")


def _header_lines(patch: str) -> Iterator[str]:
    """A patch's lines outside its hunks. Hunks are skipped by length, as a removed `-- ` line looks like a header."""
    old_lines = new_lines = 0
    for line in patch.split("\n"):
        if (old_lines > 0 or new_lines > 0) and line.removesuffix("\r")[:1] in ("", " ", "-", "+", "\\"):
            old_lines -= not line.startswith(("+", "\\"))
            new_lines -= not line.startswith(("-", "\\"))
        elif hunk := _HUNK.match(line):
            old_lines, new_lines = int(hunk[1] or 1), int(hunk[2] or 1)
        else:
            old_lines = new_lines = 0
            yield line.removesuffix("\r")


def _old_paths(patch: str) -> Iterator[str | None]:
    """For each file of the patch, its path before the change, or None if it is new."""
    sections: list[list[str]] = []
    for line in _header_lines(patch):
        is_git_header = bool(sections) and not any(seen.startswith("--- ") for seen in sections[-1])
        if line.startswith("diff --git ") or (line.startswith("--- ") and not is_git_header):
            sections.append([line])
        elif sections:
            sections[-1].append(line)
    return map(_old_path, sections)


def _old_path(header: list[str]) -> str | None:
    for line in header:
        if line.startswith(("new file mode", "copy from ")):
            return None
        if line.startswith("rename from "):
            return _unquoted(line.removeprefix("rename from "))
        if line.startswith("--- "):
            name = _unquoted(line.removeprefix("--- ").partition("\t")[0])
            return None if name == "/dev/null" else name.removeprefix("a/")
    # A binary file, or a change of mode, is named only in the first line.
    found = _SAME_PATH_TWICE.fullmatch(header[0])
    return _unquoted(found[1] + found["path"]) if found else None


def changed_files(patch: str) -> list[str]:
    """The files that the patch edits, renames or deletes, by the paths that they had before it."""
    paths = list(_old_paths(patch))
    if patch.strip() and not paths:
        raise ValueError("it is not a unified diff")
    return list(dict.fromkeys(filter(None, paths)))
