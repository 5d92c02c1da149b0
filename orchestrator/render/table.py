"""A table that any format can show, and the ways in which figures are written."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass

NOTHING = "-"


class Code(str):
    """A name, path or command, shown in a fixed-width face."""


@dataclass(frozen=True)
class Table:
    """Cells hold plain text, which each format escapes.

    `numeric` names the columns to align right. A terminal puts the `wide` columns on lines of their own.
    """

    headers: Sequence[str]
    rows: Sequence[Sequence[str]]
    numeric: Collection[str] = ()
    wide: Collection[str] = ()

    def without_empty_columns(self) -> Table:
        kept = [i for i in range(len(self.headers)) if any(row[i] not in ("", NOTHING) for row in self.rows)]
        rows = [[row[i] for i in kept] for row in self.rows]
        return Table([self.headers[i] for i in kept], rows, self.numeric, self.wide)


def whole(value: int | None) -> str:
    return NOTHING if value is None else f"{value:,}"


def fraction(value: float | None) -> str:
    return NOTHING if value is None else f"{value:.3f}"


def signed(value: float, digits: int = 0) -> str:
    return "0" if round(value, digits) == 0 else f"{value:+,.{digits}f}"


def duration(milliseconds: float | None) -> str:
    if milliseconds is None:
        return NOTHING
    return f"{milliseconds / 1000:.2f} s" if milliseconds >= 1000 else f"{milliseconds:.1f} ms"
