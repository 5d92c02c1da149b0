"""A table that any format can show, and the ways in which figures are written."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

NOTHING = "-"
# Nobody reads a longer table. The JSON and CSV formats hold every row.
MAX_ROWS = 200

# One line of a table, by header.
Cells = Mapping[str, str]


class Code(str):
    """Text such as a name, path or command, which is shown in a fixed-width font."""


class Figure(str):
    """A number as it is shown. A column of them is aligned right."""


class Phrase(str):
    """A line made of plain text and `Code` parts. Backticks in it are shown as they are, and do not mark code."""

    parts: tuple[str, ...]

    def __new__(cls, *parts: str) -> Phrase:
        phrase = super().__new__(cls, "".join(parts))
        phrase.parts = parts
        return phrase


def with_code(message: str) -> Phrase:
    """Turns the words between backticks in a message into `Code`. If the backticks do not pair up, they stay."""
    parts = re.split("`([^`]+)`", message)
    if "``" in message or any("`" in part for part in parts):
        return Phrase(message)
    return Phrase(*(Code(part) if index % 2 else part for index, part in enumerate(parts) if part))


class Lines(str):
    """A table cell with several lines of text."""

    lines: tuple[str, ...]

    def __new__(cls, *lines: str) -> Lines:
        cell = super().__new__(cls, " ".join(lines))
        cell.lines = lines
        return cell


@dataclass(frozen=True)
class Table:
    """A table that any format can show. Its cells hold plain text, which each format escapes.

    `numeric` names the columns to align right. A terminal puts the `wide` columns on lines of their own. `left_out`
    counts the rows that there was no room for.
    """

    headers: Sequence[str]
    rows: Sequence[Sequence[str]]
    numeric: Collection[str] = ()
    wide: Collection[str] = ()
    left_out: int = 0

    @classmethod
    def of(
        cls, lines: Sequence[Cells], wide: Collection[str] = (), most: int | None = MAX_ROWS, total: int = 0
    ) -> Table:
        """Builds a table from the first `most` of `lines`, each a dict by header, and drops empty columns.

        `wide` names the columns that a terminal puts on lines of their own. `total` is the full number of lines, if the
        caller built only some.
        """
        shown = lines[:most]
        headers = list(shown[0]) if shown else []
        numeric = [name for name in headers if any(isinstance(line[name], Figure) for line in shown)]
        rows = [[line[name] for name in headers] for line in shown]
        return cls(headers, rows, numeric, wide, max(total, len(lines)) - len(rows)).without_empty_columns()

    def __bool__(self) -> bool:
        """False for a table with nothing to show, which a template then leaves out."""
        return bool(self.rows or self.left_out)

    def with_columns(self, kept: Sequence[int]) -> Table:
        return replace(
            self, headers=[self.headers[i] for i in kept], rows=[[row[i] for i in kept] for row in self.rows]
        )

    def without(self, headers: Collection[str]) -> Table:
        return self.with_columns([i for i, header in enumerate(self.headers) if header not in headers])

    def without_empty_columns(self) -> Table:
        return self.with_columns(
            [i for i in range(len(self.headers)) if any(row[i] not in ("", NOTHING) for row in self.rows)]
        )

    def first(self, count: int) -> Table:
        return replace(self, rows=self.rows[:count], left_out=self.left_out + len(self.rows[count:]))


def whole(value: int | None) -> str:
    return NOTHING if value is None else Figure(f"{value:,}")


def fraction(value: float | None) -> str:
    return NOTHING if value is None else Figure(f"{value:.3f}")


def signed(value: float, digits: int = 0) -> str:
    return Figure("0" if round(value, digits) == 0 else f"{value:+,.{digits}f}")


def duration(milliseconds: float | None) -> str:
    if milliseconds is None:
        return NOTHING
    return Figure(f"{milliseconds / 1000:.2f} s" if milliseconds >= 1000 else f"{milliseconds:.1f} ms")
