"""Reads a record's labels in the shapes that people write: a path, a list, a list within a cell, grades by path."""

from __future__ import annotations

import ast
import re
from typing import Any

import msgspec

from orchestrator.suites.model import Relevant
from orchestrator.suites.records import Record, shown

# A space separates paths only after a file extension, since a folder's name may contain spaces.
_ENDING_THEN_SPACE = re.compile(r"\.\w+(:[\d-]+)? ")
_WRITTEN_LIST = re.compile(r"""\[\s*(["'].*)?\]""", re.DOTALL)


def separator_in(text: str) -> str | None:
    """The character that separates paths in `text`, or None if it seems to hold only one."""
    if found := re.search(r"[;|,\n]", text):
        return found[0]
    return " " if _ENDING_THEN_SPACE.search(text) else None


def separator_literal(separator: str) -> str:
    """Quotes a separator character, such as `;` or a newline, for use in a JMESPath expression."""
    return '`"\\n"`' if separator == "\n" else f"'{separator}'"


def _items(record: Record, expression: str, value: Any) -> list[Any]:
    if value is None or value == "":
        return []
    if isinstance(value, list):
        return value
    if not isinstance(value, str):
        return [value]
    if _WRITTEN_LIST.fullmatch(text := value.strip()):
        # A CSV cell, as `json` or pandas writes a list into one.
        try:
            return list(ast.literal_eval(text.replace("\\/", "/")))
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError) as error:
            raise record.error(expression, f"{shown(text)} is not a list.", "Correct its quotes.") from error
    if separator := separator_in(text):
        raise record.error(
            expression,
            f"{shown(text)} may be one path or several.",
            f"In the suite, write split({expression}, {separator_literal(separator)}) for several, "
            f"or [{expression}] for one.",
        )
    return [value]


def _place(record: Record, expression: str, item: Any) -> str:
    if isinstance(item, dict):
        remedy = f"Say where its path is, as in {expression}[].place(path) or {expression}[].place(path, start, end)."
        raise record.error(expression, f"holds {shown(item)}, where a path is needed.", remedy)
    if item is None or not (text := record.as_text(expression, item)).strip():
        raise record.error(expression, "holds an empty path.", "Remove it from the list.")
    return text


def _target(record: Record, expression: str, item: Any) -> str | Relevant:
    if not isinstance(item, dict) or "hit" not in item:
        return _place(record, expression, item)
    keys = {key: value for key, value in item.items() if value is not None}
    try:
        return msgspec.convert(
            {**keys, "hit": _place(record, expression, item["hit"])}, Relevant, strict=False
        )
    except msgspec.ValidationError as error:
        raise record.error(expression, f"{shown(item)} is not a target ({error}).", "Correct it.") from error


def expected_hits_in(record: Record, expression: str) -> list[str]:
    return [_place(record, expression, item) for item in _items(record, expression, record.get(expression))]


def relevant_in(record: Record, expression: str) -> list[str | Relevant]:
    """Reads a query's relevant places from the field that `expression` selects in a data file's record.

    The field may hold a list of paths, a list of `{hit, grade}` objects, or a mapping from path to grade.
    """
    value = record.get(expression)
    if isinstance(value, dict) and all(isinstance(grade, int | float) for grade in value.values()):
        value = [{"hit": path, "grade": grade} for path, grade in value.items()]
    return [_target(record, expression, item) for item in _items(record, expression, value)]
