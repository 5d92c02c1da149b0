"""The place that a label names: `path`, `path:LINE` or `path:START-END`."""

from __future__ import annotations

import re
from typing import NamedTuple

_LINE = "(?:0|[1-9][0-9]{0,17})"
_WITH_LINES = re.compile(rf"(?P<path>.+):(?P<start>{_LINE})(?:-(?P<end>{_LINE}))?", re.DOTALL)


class Place(NamedTuple):
    """A file or a range of its lines. `lines` holds the first and the last, and is None for the whole file."""

    path: str
    lines: tuple[int, int] | None = None

    def overlaps(self, line: int | None, end_line: int | None) -> bool:
        if self.lines is None:
            return True
        last = line if end_line is None else end_line
        return line is not None and last is not None and line <= self.lines[1] and last >= self.lines[0]


def parse_place(text: str) -> Place:
    found = _WITH_LINES.fullmatch(text)
    if found is None:
        return Place(text)
    return Place(found["path"], (int(found["start"]), int(found["end"] or found["start"])))
