"""The parts of a Node tool's own code that never ran, from the files that `NODE_V8_COVERAGE` gives."""

from __future__ import annotations

import bisect
import contextlib
import itertools
import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import unquote

# The state of each character. Combining two processes is a bitwise or.
_UNCALLED, _SKIPPED, _RAN = b"\0", b"\1", b"\3"


def _path_of(url: str) -> str:
    path = unquote(url.removeprefix("file://"))
    return os.path.normpath(path.lstrip("/") if sys.platform == "win32" else path)


def _states(functions: Iterable[Mapping[str, Any]], length: int) -> int:
    """V8 gives nested ranges, of which the innermost counts."""
    ranges = [
        (block["startOffset"], -block["endOffset"], _RAN if block["count"] else _SKIPPED if n else _UNCALLED)
        for function in functions
        for n, block in enumerate(function["ranges"])
    ]
    states = bytearray(length)
    for start, negated_end, state in sorted(ranges, key=lambda entry: entry[:2]):
        states[start:-negated_end] = state * (min(-negated_end, length) - start)
    return int.from_bytes(states, "big")


class Coverage:
    def __init__(self, is_own: Callable[[str], bool]) -> None:
        self._is_own = is_own
        self._states: dict[str, int] = {}
        self._line_ends: dict[str, list[int]] = {}

    def add(self, report: Path) -> None:
        """A process that was killed leaves no report, or half of one."""
        with contextlib.suppress(OSError, ValueError):
            for script in json.loads(report.read_bytes())["result"]:
                if self._is_own(path := _path_of(script["url"])) and os.path.isfile(path):
                    states = _states(script["functions"], self._ends_of(path)[-1])
                    self._states[path] = self._states.get(path, 0) | states

    def _ends_of(self, path: str) -> list[int]:
        """V8 counts UTF-16 units."""
        if path not in self._line_ends:
            lines = Path(path).read_bytes().decode("utf-8-sig", "replace").split("\n")
            lengths = (len(line.encode("utf-16-le")) // 2 + 1 for line in lines)
            self._line_ends[path] = [0, *itertools.accumulate(lengths)]
        return self._line_ends[path]

    def _place(self, path: str, offset: int) -> str:
        ends = self._ends_of(path)
        line = bisect.bisect_right(ends, offset)
        return f"{line}.{offset - ends[line - 1]}"

    def not_run(self) -> dict[str, str]:
        """By file, ranges of LINE.COLUMN: `3.4-5.1` for a branch not taken, `3.4~5.1` for a function not called."""
        found = {}
        for path, combined in self._states.items():
            # The last character stands for a line ending that the file does not have.
            states = combined.to_bytes(self._ends_of(path)[-1], "big")[:-1]
            found[path] = " ".join(
                self._place(path, run.start()) + ("-" if run[1] else "~") + self._place(path, run.end())
                for run in re.finditer(rb"(\x01+)|\x00+", states)
            )
        return found
