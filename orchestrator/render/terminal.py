"""Writes a page's blocks (headings, paragraphs, tables) as plain text, with colour and wrapping on a terminal."""

from __future__ import annotations

import math
import os
import re
import shutil
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from rich.cells import cell_len

from orchestrator.compare.assessment import Tone
from orchestrator.render.escape import visible
from orchestrator.render.markup import left_out
from orchestrator.render.table import NOTHING, Code, Lines, Table

_BOLD: dict[Tone, str] = {"plain": "1", "good": "1;32", "warning": "1;33", "bad": "1;31"}
_DIM = "2"
_STYLE = re.compile(r"\x1b\[[\d;]*m")
_GAP = "  "
_WIDEST_PROSE = 120


@dataclass(frozen=True)
class PlainText:
    """Writes a page's blocks as plain text. Without a `width` no line is wrapped, so that piped output can be searched.

    With `is_brief`, headings take one line, and a table keeps only the columns that fit.
    """

    width: int | None = None
    colour: bool = False
    is_brief: bool = False

    @classmethod
    def for_terminal(cls) -> PlainText:
        from rich.console import detect_legacy_windows

        is_plain = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb" or detect_legacy_windows()
        return cls(max(40, shutil.get_terminal_size((_WIDEST_PROSE, 24)).columns), colour=not is_plain)

    def height(self, page: str) -> int:
        """How many lines of the screen the page takes, counting those that wrap."""
        lengths = (cell_len(line) for line in _STYLE.sub("", page).splitlines())
        return sum(max(1, math.ceil(length / self.width)) if self.width else 1 for length in lengths)

    def _line(self, text: str, style: str = "") -> str:
        # A GitHub runner obeys a line of a job's log that starts with two colons.
        text = re.sub(r"^(\s*)::", r"\1\\::", text)
        return f"\x1b[{style}m{text}\x1b[0m\n" if self.colour and style else f"{text}\n"

    def _prose(self, text: str, first: str = "", later: str = "", style: str = "") -> str:
        if self.width is None or isinstance(text, Code):  # A broken command could not be copied.
            return self._line(first + visible(text), style)
        lines = textwrap.wrap(
            visible(text),
            min(self.width, _WIDEST_PROSE),
            initial_indent=first,
            subsequent_indent=later,
            break_long_words=False,
            break_on_hyphens=False,
        )
        return "".join(self._line(line, style) for line in lines)

    def heading(self, text: str, level: int = 2, tone: Tone = "plain") -> str:
        line = visible(text)
        if self.is_brief:
            return self._line(line, _BOLD[tone]).removesuffix("\n")
        return self._line(line, _BOLD[tone]) + self._line(("=" if level < 3 else "-") * cell_len(line), _DIM)

    def paragraph(self, text: str, strong: bool = False, tone: Tone = "plain") -> str:
        return self._prose(text, style=_BOLD[tone] if strong else "")

    def bullets(self, items: Iterable[str]) -> str:
        return "".join(self._prose(item, "- ", "  ") for item in items)

    def fold(self, title: str, body: str) -> str:
        return f"{self.heading(title, 3)}\n{body}"

    def aside(self, title: str, body: str) -> str:
        return body

    def table(self, table: Table) -> str:
        widths = {
            index: max(cell_len(visible(row[index])) for row in (table.headers, *table.rows))
            for index, header in enumerate(table.headers)
            if header not in table.wide
        }
        parts = [self._part(table, columns) for columns in self._fitting(table, widths) if table.headers]
        if self.is_brief:
            more = self._line(f"... and {table.left_out:,} more", _DIM) if table.left_out else ""
            return "".join(parts[:1]) + more
        return "\n".join(parts + ([self.paragraph(left_out(table.left_out))] if table.left_out else []))

    def _fitting(self, table: Table, widths: dict[int, int]) -> Iterator[dict[int, int]]:
        """Splits a wide table's columns into groups that each fit the terminal.

        Each repeats the columns that name the row.
        """
        figures = [index for index in widths if table.headers[index] in table.numeric]
        if self.width is None or not figures or table.wide:
            yield widths
            return
        names = {index: width for index, width in widths.items() if index < figures[0]}
        run = dict(names)
        for index in sorted(widths.keys() - names.keys()):
            if (
                len(run) > len(names)
                and sum(run.values()) + len(_GAP) * len(run) + widths[index] > self.width
            ):
                yield run
                run = dict(names)
            run[index] = widths[index]
        yield run

    def _part(self, table: Table, widths: dict[int, int]) -> str:
        def aligned(row: Sequence[str]) -> str:
            cells = []
            for index, width in widths.items():
                cell = visible(row[index])
                padding = " " * (width - cell_len(cell))
                cells.append(padding + cell if table.headers[index] in table.numeric else cell + padding)
            return _GAP.join(cells).rstrip()

        *before, last = widths or [0]
        indent = sum(widths[index] + len(_GAP) for index in before)
        is_prose = (
            self.width and indent < self.width // 2 and widths and table.headers[last] not in table.numeric
        )
        lines = [self._line(aligned(table.headers), _BOLD["plain"])]
        for row in table.rows:
            line = aligned(row)
            if is_prose and row[last].strip():
                names = line.removesuffix(visible(row[last]).rstrip())
                lines.append(self._prose(row[last], names, " " * indent))
            else:
                lines.append(self._line(line))
            for name, cell in zip(table.headers, row, strict=True):
                if name in table.wide and cell not in ("", NOTHING):
                    below = cell.lines if isinstance(cell, Lines) else [f"{name}: {cell}"]
                    lines += [self._prose(line, " " * 4, " " * 8, _DIM) for line in below]
        return "".join(lines)
