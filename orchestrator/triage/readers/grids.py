"""Finds tables among lines of text: Markdown, boxes drawn in a console, aligned columns, CSV and TSV.

Lines are read one by one, not as Markdown blocks: a pasted table often has lost its rule, gained blank
rows or landed in a code fence, and is no table to a Markdown parser.
"""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from orchestrator.triage.readers.headers import KEYS, read_header
from orchestrator.triage.readers.limits import MAX_COLUMNS
from orchestrator.triage.readers.numbers import looks_numeric
from orchestrator.triage.readers.plain import TextLine, without_markup

_BARS = re.compile(r"(?<!\\)[|│┃║]")
_ALIGNED_CELL = re.compile(r"\S+(?: \S+)*")
_RULE = re.compile(r"[\s|+:=\-\u2500-\u257f,;]*")
_SEPARATORS = ("|", "\t", ";", ",", "  ")
_REMARK = re.compile(r" {4}\w+: ")
_LINES_IN_A_RECORD = 4


@dataclass
class PastedTable:
    place: str
    header: list[str]
    rows: list[tuple[str, list[str]]] = field(default_factory=list)
    quoted: bool = False


def split_tables(lines: Sequence[TextLine], source: str) -> Iterator[PastedTable | TextLine]:
    """The tables in `lines`, and each line that belongs to none, in order."""
    position = 0
    while position < len(lines):
        line = lines[position]
        position += 1
        if _RULE.fullmatch(line.text):
            continue
        start = _header(line)
        if start is None:
            yield line
            continue
        separator, header = start
        grid = PastedTable(f"{source}, line {line.number}", header, quoted=line.quoted)
        position = _fill(grid, separator, lines, position, source)
        yield grid if grid.rows else line


def _header(line: TextLine) -> tuple[str, list[str]] | None:
    for separator in _SEPARATORS:
        cells, _ = _cells([line], separator)
        if 1 < len(cells) <= MAX_COLUMNS and _is_header(cells, separator):
            return separator, cells
    return None


def _is_header(cells: list[str], separator: str) -> bool:
    if any(looks_numeric(cell) for cell in cells):
        return False
    headers = [read_header(cell) for cell in cells if len(cell) <= 60]
    if any(header.role in KEYS for header in headers):
        return True
    # A sentence with a comma can name a measure too, so more is asked of it than of a drawn table.
    figures = sum(header.role == "figure" and len(header.text.split()) <= 3 for header in headers)
    return figures >= (1 if separator in "|\t" else 2) and not any(":" in cell for cell in cells)


def _fill(grid: PastedTable, separator: str, lines: Sequence[TextLine], position: int, source: str) -> int:
    """Adds the rows that start at `position`, and returns where the table ends."""
    header = lines[position - 1].text
    while position < len(lines):
        line = lines[position]
        if _RULE.fullmatch(line.text) or (separator == "  " and _REMARK.match(line.text)):
            position += 1
            continue
        cells, used = _cells(lines[position : position + _LINES_IN_A_RECORD], separator)
        if len(cells) < 2 or line.quoted != grid.quoted:
            break
        has_number = any(looks_numeric(cell) for cell in cells)
        after_gap = not lines[position - 1].text.strip() or bool(_RULE.fullmatch(lines[position - 1].text))
        if not has_number and _starts_another(grid, cells, separator, after_gap):
            break
        if separator == "  " and len(cells) < len(grid.header):
            cells = _under_their_headers(line.text, header) or cells
        grid.rows.append((f"{source}, line {line.number}", cells))
        position += used
    return position


def _starts_another(grid: PastedTable, cells: list[str], separator: str, after_gap: bool) -> bool:
    """Whether a line without numbers is a new header or prose, and not a row of text."""
    if len(cells) != len(grid.header):
        return after_gap or separator != "|" or _is_header(cells, separator)
    named = sum(read_header(cell).role in {*KEYS, "figure"} for cell in cells)
    # A header right under a header holds the column names, and the first only their groups.
    return (named > 1 or (after_gap and bool(grid.rows))) and _is_header(cells, separator)


def _under_their_headers(row: str, header: str) -> list[str] | None:
    """The cells of an aligned row with blanks in it, if each starts or ends where a header does."""
    spans = [match.span() for match in _ALIGNED_CELL.finditer(header)]
    cells = [""] * len(spans)
    for cell in _ALIGNED_CELL.finditer(row):
        flush = [
            index for index, (start, end) in enumerate(spans) if start == cell.start() or end == cell.end()
        ]
        if len(flush) != 1:
            return None
        cells[flush[0]] = without_markup(cell[0])
    return cells


def _cells(lines: Sequence[TextLine], separator: str) -> tuple[list[str], int]:
    """The cells of the record that starts at the first line, and how many lines it takes."""
    text, used = lines[0].text, 1
    if separator == "|":
        cells = _BARS.split(text.strip())
        cells = cells[not cells[0] : len(cells) - (not cells[-1])]
    elif separator == "  ":
        cells = _ALIGNED_CELL.findall(text)
    else:
        reader = csv.reader((f"{line.text}\n" for line in lines), delimiter=separator, skipinitialspace=True)
        cells, used = next(reader), reader.line_num
    if len(cells) < 2:
        return [], 1
    return [without_markup(cell) for cell in cells[: MAX_COLUMNS + 1]], used
