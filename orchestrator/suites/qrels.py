"""Reading qrels: TREC's four columns, or BEIR's table of three."""

from __future__ import annotations

import csv
from collections.abc import Iterator

from orchestrator.errors import InputError

_BEIR_HEADER = ["query-id", "corpus-id", "score"]
_TREC_REMEDY = "Write each line as `QUERY 0 DOCUMENT GRADE`, with a whole number as the grade."
_BEIR_REMEDY = "Write each line as the query, the document and a whole number, with tabs between them."
_BEIR_HINT = "BEIR's three columns need the header `query-id corpus-id score`, with tabs between them."
_HIGHEST_GRADE = 1_000_000

# The grade of each document, by query.
Grades = dict[str, dict[str, int]]


def _is_header(line: str) -> bool:
    return line.lower().replace("_", "-").replace('"', "").split() == _BEIR_HEADER


def _table_cells(line: str) -> list[str]:
    """Splits a line of BEIR's qrels table into cells. Its ids may hold spaces, and are quoted as in CSV."""
    if "\t" not in line:
        return line.split()
    try:
        return next(csv.reader([line.rstrip()], delimiter="\t"))
    except csv.Error:
        return []


def _grade(text: str) -> int | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return int(number) if number.is_integer() and abs(number) <= _HIGHEST_GRADE else None


def _labels(text: str, source: str) -> Iterator[tuple[str, str, str, int]]:
    """Parses a TREC or BEIR file of relevance labels, yielding (place for errors, query id, document id, grade)."""
    is_table = False
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip() or (line.lstrip().startswith("#") and not (is_table and "\t" in line)):
            continue
        if not is_table and _is_header(line):
            is_table = True
            continue
        place, fields = f"{source}, line {number}", _table_cells(line) if is_table else line.split()
        if len(fields) != (3 if is_table else 4) or not all(fields) or (grade := _grade(fields[-1])) is None:
            remedy = _BEIR_REMEDY if is_table else f"{_TREC_REMEDY} {_BEIR_HINT}"
            raise InputError(f"{place}: is not a TREC label.", remedy)
        yield place, fields[0], fields[-2], grade


def parse_grades(text: str, source: str) -> Grades:
    grades: Grades = {}
    for place, query, document, grade in _labels(text, source):
        if grades.setdefault(query, {}).setdefault(document, grade) != grade:
            raise InputError(f"{place}: gives {document} a second grade for {query}.", "Keep one of them.")
    if not grades:
        raise InputError(f"{source}: holds no labels.", _TREC_REMEDY)
    return grades
