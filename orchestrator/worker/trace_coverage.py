"""The parts of a Node tool's own code that never ran, from the files that `NODE_V8_COVERAGE` gives."""

from __future__ import annotations

import bisect
import contextlib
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
_TEST = re.compile(r"[\s}]*((else )?if|while)\b|\s*(&&|\|\|)")


def _path_of(url: str) -> str:
    path = unquote(url.removeprefix("file://"))
    return os.path.normpath(path.lstrip("/") if sys.platform == "win32" else path)


def _states(functions: Iterable[Mapping[str, Any]], length: int) -> int:
    """Converts V8's coverage of a script's `functions` to one state byte for each of its `length` characters.

    A byte says that the character ran, was skipped, or is in a function that was never called. Of nested ranges, the
    innermost counts. The bytes are returned as one big integer, so that two reports can be merged with `|`.
    """
    ranges = [
        (block["startOffset"], -block["endOffset"], _RAN if block["count"] else _SKIPPED if n else _UNCALLED)
        for function in functions
        for n, block in enumerate(function["ranges"])
    ]
    states = bytearray(length)
    for start, negated_end, state in sorted(ranges, key=lambda entry: entry[:2]):
        states[start:-negated_end] = state * (min(-negated_end, length) - start)
    return int.from_bytes(states, "big")


class _Script:
    """Tracks which parts of one JavaScript file of the tool ran, from the coverage reports of Node's V8 engine.

    V8 counts offsets in UTF-16 units, so a character that takes two units is replaced by two characters.
    """

    def __init__(self, path: str) -> None:
        text = Path(path).read_bytes().decode("utf-8-sig", "replace")
        self._text = re.sub("[\U00010000-\U0010ffff]", "??", text)
        self._line_starts = [0, *(found.end() for found in re.finditer("\n", self._text))]
        self._states = 0

    def add(self, functions: Iterable[Mapping[str, Any]]) -> None:
        self._states |= _states(functions, len(self._text))

    def _place(self, offset: int) -> str:
        line = bisect.bisect_right(self._line_starts, offset)
        return f"{line}.{offset - self._line_starts[line - 1]}"

    def _is_part_of_a_test(self, offset: int) -> bool:
        """Whether the code at `offset` is a later operand in an `if` or `while` test, such as `&& b` in `if (a && b)`.

        It is not counted as a branch: it decides nothing by itself, and often depends on timing.
        """
        line_start = self._line_starts[bisect.bisect_right(self._line_starts, offset) - 1]
        return self._text.startswith(("&&", "||"), offset) and bool(_TEST.match(self._text, line_start))

    def not_run(self) -> str:
        states = self._states.to_bytes(len(self._text), "big")
        return " ".join(
            self._place(run.start())
            + ("-" if run[1] and not self._is_part_of_a_test(run.start()) else "~")
            + self._place(run.end())
            for run in re.finditer(rb"(\x01+)|\x00+", states)
        )


class Coverage:
    def __init__(self, is_own: Callable[[str], bool]) -> None:
        self._is_own = is_own
        self._scripts: dict[str, _Script] = {}

    def add(self, report: Path) -> None:
        """Merges one process's coverage report. A killed process may leave half a report, which is ignored."""
        with contextlib.suppress(OSError, ValueError):
            for script in json.loads(report.read_bytes())["result"]:
                if self._is_own(path := _path_of(script["url"])) and os.path.isfile(path):
                    if path not in self._scripts:
                        self._scripts[path] = _Script(path)
                    self._scripts[path].add(script["functions"])

    def not_run(self) -> dict[str, str]:
        """The ranges of source code that never ran, by file, separated by spaces.

        Each is in LINE.COLUMN form: `3.4-5.1` for a branch that was not taken, and `3.4~5.1` for other code, such as
        a function that was never called.
        """
        return {path: script.not_run() for path, script in self._scripts.items()}
