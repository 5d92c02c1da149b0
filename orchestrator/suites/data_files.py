"""Reading a user's data file: JSON, JSON Lines, YAML, CSV or TOML, gzipped or not."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import tomli

from orchestrator import limits
from orchestrator.documents import JSON_DECODER, syntax_errors
from orchestrator.errors import InputError
from orchestrator.text import decode, read_unpacked

FORMATS = {
    ".json": "JSON",
    ".jsonl": "JSON Lines",
    ".ndjson": "JSON Lines",
    ".yaml": "YAML",
    ".yml": "YAML",
    ".csv": "CSV",
    ".tsv": "CSV",
    ".toml": "TOML",
}
_BYTE_LIMITS = {"YAML": limits.YAML_BYTES, "TOML": limits.DOCUMENT_BYTES}
_CSV_DELIMITERS = ",;\t|"
_NOT_BLANK = re.compile(r"\S")

Numbered = tuple[int, Any]


@dataclass(frozen=True)
class DataFile:
    """A parsed data file. For JSON Lines and CSV, `lines` holds the line at which each item of `content` starts."""

    path: Path
    format: str
    content: Any
    lines: list[int] = field(default_factory=list)


def format_of(path: Path) -> str | None:
    return FORMATS.get(Path(path.name.lower().removesuffix(".gz")).suffix)


def json_values(text: str, path: Path) -> Iterator[Numbered]:
    """Parses one or more JSON values that follow each other, as in JSON Lines, each with the line where it starts."""
    line, start, end = 1, 0, 0
    while found := _NOT_BLANK.search(text, end):
        line += text.count("\n", start, found.start())
        start = found.start()
        with syntax_errors(f"{path}, line {line}" if end else path, text, "JSON"):
            value, end = JSON_DECODER.raw_decode(text, start)
        yield line, value


def _csv_header(cells: list[str], source: str) -> list[str]:
    names = [cell.strip() for cell in cells]
    for name in filter(None, names):
        if names.count(name) > 1:
            raise InputError(f"{source}: two columns are named `{name}`.", "Give each its own name.")
    return names


def _csv_cells(text: str, path: Path) -> Iterator[tuple[int, list[str]]]:
    """The line number and cells of each CSV row that is not blank. The delimiter is guessed from the first row."""
    # Some exports start with a line that tells Excel the delimiter.
    text = re.sub(r"\Asep=.\n", "\n", text)
    first_row = re.sub('"[^"]*"', "", text.lstrip().partition("\n")[0])
    delimiter = max(_CSV_DELIMITERS, key=first_row.count)
    csv.field_size_limit(limits.DATA_FILE_BYTES)
    rows = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in rows:
            if any(map(str.strip, cells)):
                yield line, cells
            line = rows.line_num + 1
    except csv.Error as error:
        remedy = "Close each quote at the end of its cell, and double a quote inside one."
        raise InputError(f"{path}, line {line}: is not valid CSV: {error}.", remedy) from error


def _csv_rows(text: str, path: Path) -> Iterator[Numbered]:
    """Each CSV row as a dict by column name, with its line number. Cells are stripped, and None if blank."""
    names: list[str] = []
    for line, cells in _csv_cells(text, path):
        if not names:
            names = _csv_header(cells, f"{path}, line {line}")
            continue
        if len(cells) != len(names):
            raise InputError(
                f"{path}, line {line}: has {len(cells)} cells, but the first row names {len(names)} columns.",
                "Name the columns in the first row, give every row a cell for each, "
                "and put a cell that holds the delimiter in quotes.",
            )
        row = {name: cell.strip() or None for name, cell in zip(names, cells, strict=True)}
        if list(row) == list(row.values()):
            raise InputError(f"{path}, line {line}: repeats the names of the columns.", "Remove that row.")
        yield line, row


def read_data_file(path: Path) -> DataFile:
    """Parses a data file in the format that its ending names. Several JSON values or YAML documents become a list."""
    format = format_of(path)
    if format is None:
        remedy = f"End its name with one of {', '.join(FORMATS)}, and then .gz if it is gzipped."
        raise InputError(f"{path}: its format cannot be told from its name.", remedy)
    text = decode(read_unpacked(path, _BYTE_LIMITS.get(format, limits.DATA_FILE_BYTES)), str(path))
    if not text.strip():
        raise InputError(f"{path}: is empty.", "Check that it was saved.")
    if format == "TOML":
        with syntax_errors(path, text, format):
            return DataFile(path, format, tomli.loads(text))
    if format == "YAML":
        from orchestrator.suites.yaml_data import yaml_documents

        documents = yaml_documents(text, str(path))
        return DataFile(path, format, documents[0] if len(documents) == 1 else documents)
    rows = list(_csv_rows(text, path) if format == "CSV" else json_values(text, path))
    if len(rows) == 1 and (format == "JSON" or isinstance(rows[0][1], list)):
        return DataFile(path, format, rows[0][1])
    return DataFile(path, format, [value for _, value in rows], [line for line, _ in rows])
