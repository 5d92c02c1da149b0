"""What the scanners share: a source's text beside a copy with its strings and comments blanked out."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

# Any character beyond ASCII may be part of a name; `\w` would vary with Python's Unicode tables.
NAME = r"(?:[A-Za-z_$]|[^\x00-\x7f])(?:[A-Za-z0-9_$]|[^\x00-\x7f])*"
QUOTED = r""""(?:\\[\s\S]|[^"\\\n])*"|'(?:\\[\s\S]|[^'\\\n])*'"""
SLASH_COMMENT = r"//[^\n]*|/\*[\s\S]*?(?:\*/|\Z)"
# A bracket that never closes must not make every declaration read the rest of the file.
MAX_HEADER = 20_000


class Symbol(NamedTuple):
    line: int
    name: str
    kind: str
    signature: str
    doc: str


class Line(NamedTuple):
    number: int
    start: int
    code: str


class Source:
    """`text` and `code` have the same offsets; `code` has spaces in place of whatever is `inert`."""

    def __init__(self, text: str, inert: re.Pattern[str]) -> None:
        self.text = text
        self.code = inert.sub(blank, text)
        self._text_lines = text.split("\n")
        self._code_lines = self.code.split("\n")

    def lines(self) -> Iterator[Line]:
        start = 0
        for number, code in enumerate(self._code_lines, 1):
            yield Line(number, start, code)
            start += len(code) + 1

    def header_end(self, start: int, stops: str) -> int:
        """The offset of the first of `stops` outside brackets, or else of the end of the line."""
        depth = 0
        for offset, character in enumerate(self.code[start : start + MAX_HEADER], start):
            if depth <= 0 and character in stops:
                return offset
            depth += (character in "([{") - (character in ")]}")
        line_end = self.code.find("\n", start)
        return line_end if line_end >= 0 else len(self.code)

    def signature(self, start: int, end: int) -> str:
        return " ".join(self.text[start:end].split())

    def comment_above(self, line: Line) -> str:
        """The run of comment lines that ends just above `line`, or above its decorators."""
        end = line.number - 1
        while end > 0 and self._code_lines[end - 1].lstrip().startswith("@"):
            end -= 1
        # Many styles leave one empty line under a documentation block.
        if end > 1 and not self._text_lines[end - 1].strip() and self._text_lines[end - 2].endswith("*/"):
            end -= 1
        first = end
        in_block = False
        while first > 0 and not self._code_lines[first - 1].strip():
            text = self._text_lines[first - 1].strip()
            in_block = in_block or text.endswith("*/")
            if not in_block and not text.startswith(("#", "//")):
                break
            in_block = in_block and not text.startswith("/*")
            first -= 1
        return "\n".join(self._text_lines[first:end])


def blank(match: re.Match[str]) -> str:
    return "\n".join(" " * len(line) for line in match.group().split("\n"))
