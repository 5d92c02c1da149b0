"""Finds tables among lines of text: Markdown, boxes drawn in a console, aligned columns, CSV and TSV.

Lines are read one by one, not as Markdown blocks: a pasted table often has lost its rule, gained blank
rows or landed in a code fence, and is no table to a Markdown parser.
"""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from orchestrator.limits import MAX_COLUMNS
from orchestrator.triage.readers.headers import KEYS, read_header
from orchestrator.triage.readers.numbers import looks_numeric
from orchestrator.triage.readers.plain import TextLine, without_markup

_BARS = re.compile(r"(?<!\\)[|│┃║]")
_ALIGNED_CELL = re.compile(r"\S+(?: \S+)*")
_RULE = re.compile(r"[\s|+:=\-\u2500-\u257f,;]*")
_MARKDOWN_RULE = re.compile(r"(?=.*\|)(?=.*-)[ |:-]+")
_SEPARATORS = ("|", "\t", ";", ",", "  ")
_REMARK = re.compile(r" {4}\w+: ")
_LINES_IN_A_RECORD = 4


@dataclass
class PastedTable:
    place: str
    header: list[str]
    number: int = 0  # The number of the table's first line.
    rows: list[tuple[int, list[str]]] = field(default_factory=list)  # Each row's line number and cells.
    quoted: bool = False

    def column(self, index: int) -> list[str]:
        return [cells[index] for _, cells in self.rows if index < len(cells) and cells[index]]


def split_tables(lines: Sequence[TextLine], source: str) -> Iterator[PastedTable | TextLine]:
    """The tables in `lines`, and each line that belongs to none, in order."""
    position = 0
    while position < len(lines):
        line = lines[position]
        position += 1
        if _RULE.fullmatch(line.text):
            continue
        table = PastedTable(f"{source}, line {line.number}", [], line.number, quoted=line.quoted)
        is_ruled = position < len(lines) and _MARKDOWN_RULE.fullmatch(lines[position].text)
        for separator in _SEPARATORS:
            table.header = cells = _cells([line], separator)[0]
            is_drawn = is_ruled and separator == "|"
            if 1 < len(cells) <= MAX_COLUMNS and (is_drawn or _is_header(cells, separator)):
                position = _fill(table, separator, lines, position)
                break
        yield table if table.rows else line


def _is_header(cells: list[str], separator: str) -> bool:
    if any(looks_numeric(cell) or re.search(r"\d[.,]\d{2}", cell) for cell in cells):
        return False
    headers = [read_header(cell) for cell in cells if len(cell) <= 60]
    if any(header.role in KEYS for header in headers):
        return True
    # Prose with a comma can look like a CSV header, so without bars or tabs two metric columns are required.
    figures = sum(header.role == "figure" and len(header.text.split()) <= 3 for header in headers)
    return figures >= (1 if separator in "|\t" else 2) and not any(":" in cell for cell in cells)


def _fill(table: PastedTable, separator: str, lines: Sequence[TextLine], position: int) -> int:
    """Adds to `table` the rows in the lines from `position` on, and returns the position at which the table ends."""
    header = lines[position - 1].text
    while position < len(lines):
        line = lines[position]
        if _RULE.fullmatch(line.text) or (separator == "  " and _REMARK.match(line.text)):
            position += 1
            continue
        cells, used = _cells(lines[position : position + _LINES_IN_A_RECORD], separator)
        if len(cells) < 2 or line.quoted != table.quoted:
            break
        has_number = any(looks_numeric(cell) for cell in cells)
        after_gap = not lines[position - 1].text.strip() or bool(_RULE.fullmatch(lines[position - 1].text))
        if not has_number and _starts_another(table, cells, separator, after_gap):
            break
        if separator == "  " and not table.rows and len(line.text.split()) == len(header.split()) + 1:
            table.header[:0] = [""] * header.startswith("  ")  # A data frame's index has no header.
        if separator == "  " and len(cells) < len(table.header):
            spaced = line.text.split() if len(line.text.split()) == len(table.header) else cells
            cells = _under_their_headers(line.text, header, len(table.header)) or spaced
        if separator == "|" and len(cells) == len(table.header) - 1 and not _BARS.match(header.strip()):
            cells = ["", *cells] if _BARS.match(line.text.strip()) else cells
        table.rows.append((line.number, cells))
        position += used
    return position


def _starts_another(table: PastedTable, cells: list[str], separator: str, after_gap: bool) -> bool:
    """Whether a line without numbers, split into `cells`, ends `table` because it is a new header or prose.

    `after_gap` says that a blank line or a ruled line comes before it.
    """
    if len(cells) != len(table.header):
        return after_gap or separator != "|" or _is_header(cells, separator)
    named = sum(read_header(cell).role in {*KEYS, "figure"} for cell in cells)
    # A header right under a header holds the column names, and the first only their groups.
    return (named > 1 or (after_gap and bool(table.rows))) and _is_header(cells, separator)


def _under_their_headers(row: str, header: str, width: int) -> list[str] | None:
    """Splits a space-aligned row that has empty cells by its header's columns. None if a cell lines up with none."""
    spans, cells = [match.span() for match in _ALIGNED_CELL.finditer(header)], [""] * width
    for cell in _ALIGNED_CELL.finditer(row):
        flush = [at for at, (start, end) in enumerate(spans) if start == cell.start() or end == cell.end()]
        if len(flush) != 1 or len(spans) != width:
            return None
        cells[flush[0]] = without_markup(cell[0])
    return cells


def _cells(lines: Sequence[TextLine], separator: str) -> tuple[list[str], int]:
    """Splits the table row that starts at the first of `lines` into cells. Also returns how many lines the row takes.

    That is 1, unless a quoted CSV cell holds a line break. A row with fewer than two cells gives an empty list.
    """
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
