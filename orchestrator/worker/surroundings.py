"""Things outside a staged repository that can affect a tool: git settings, ignore files and parent folders' names.

Only the settings and folder names listed here are recorded.
"""

from __future__ import annotations

import contextlib
import fnmatch
import re
from collections.abc import Collection
from pathlib import Path

GIT_SETTINGS = (
    "color.ui", "core.abbrev", "core.ignorecase", "core.precomposeunicode", "core.quotepath", "diff.algorithm",
    "diff.noprefix", "diff.renames", "grep.linenumber", "grep.patterntype", "log.date", "log.decorate",
    "log.follow", "status.showuntrackedfiles",
)  # fmt: skip
IGNORE_FILES = (".fdignore", ".gitignore", ".ignore", ".rgignore")
IGNORE_PATTERN = r"[\w.*?/!\[\] +-]+"
# A folder name that matches one of these patterns is recorded as the pattern's key.
_STAND_INS = {".hidden": r"^\.", "with space": " ", "[brackets]": r"\[", "é": r"[^\x00-\x7f]"}
TELLING_FOLDERS = (
    *_STAND_INS, "__pycache__", "__tests__", "bench", "benchmarks", "bin", "build", "cache", "coverage", "dist", "doc",
    "docs", "env", "example", "examples", "fixtures", "generated", "lib", "mocks", "node_modules", "obj", "out",
    "site-packages", "spec", "src", "target", "temp", "test", "testdata", "testing", "tests", "third_party", "vendor",
    "venv",
)  # fmt: skip


def telling_folders(names: Collection[str]) -> list[str]:
    """Those of these folder names that tools often treat specially, such as `vendor` or `tests`, sorted.

    An unusual name is given as its kind: `.config` becomes `.hidden`, and `my work` becomes `with space`.
    """
    found = {name for name in names if name in TELLING_FOLDERS}
    return sorted(
        found | {word for word, mark in _STAND_INS.items() if any(re.search(mark, n) for n in names)}
    )


def _applies(pattern: str, names: Collection[str]) -> bool:
    last = pattern.lstrip("!").rstrip("/").removeprefix("**/").removesuffix("/**")
    return bool(re.fullmatch(IGNORE_PATTERN, pattern) and fnmatch.filter(names, last))


def ignore_patterns(root: Path, names: Collection[str]) -> dict[str, list[str]]:
    """The patterns that match one of `names` in the `.gitignore` and similar files of the folders above `root`.

    They are keyed by the ignore file's name, with those of the outermost folder first.
    """
    found: dict[str, list[str]] = {}
    for name in IGNORE_FILES:
        for folder in reversed(root.parents):
            with contextlib.suppress(OSError):
                lines = (folder / name).read_text(encoding="utf-8", errors="replace").splitlines()
                for pattern in (line.strip() for line in lines if _applies(line.strip(), names)):
                    found.setdefault(name, []).append(pattern)
    return found
