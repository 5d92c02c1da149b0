"""The records of a data file, and reading their fields with errors that name the file, record and field."""

from __future__ import annotations

import glob
import json
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from orchestrator.errors import InputError, suggest
from orchestrator.redact import without_credentials
from orchestrator.suites.data_files import DataFile
from orchestrator.suites.expressions import ExpressionError, evaluate, key_expression

_SHOWN_LENGTH = 60
_SHOWN_KEYS = 30
_SURROGATE = re.compile("[\ud800-\udfff]")


def shown(value: object) -> str:
    """A value as an error message quotes it: in backticks, without credentials, and cut short."""
    text = value if isinstance(value, str) else json.dumps(value, default=str, ensure_ascii=False)
    text = " ".join(without_credentials(text[: 10 * _SHOWN_LENGTH]).split())
    return f"`{text}`" if len(text) <= _SHOWN_LENGTH else f"`{text[:_SHOWN_LENGTH]}...`"


def _key_path(content: Any, wanted: Any) -> str | None:
    """The path of keys and indexes, such as `express[3]`, at which parsed data `content` holds the object `wanted`.

    Objects are compared by identity. Returns None if it is not there.
    """
    pending = [("", content)]
    while pending:
        path, value = pending.pop()
        if value is wanted:
            return path.removeprefix(".")
        if isinstance(value, dict):
            pending += [(f"{path}.{key_expression(key)}", item) for key, item in value.items()]
        elif isinstance(value, list):
            pending += [(f"{path}[{index}]", item) for index, item in enumerate(value)]
    return None


@dataclass(frozen=True)
class Record:
    """One record of a data file. `number` counts from 1, and `name` is its id once that has been read."""

    file: DataFile
    number: int
    value: Any
    name: str | None = None

    @property
    def place(self) -> str:
        """Where the record is, for an error message: its file, and its line or number.

        It is slow, as it searches the file.
        """
        path = _key_path(self.file.content, self.value) if isinstance(self.value, dict | list) else None
        if path and (item := re.fullmatch(r"\[(\d+)\]", path)):
            index = int(item[1])
            within = f", line {self.file.lines[index]}" if self.file.lines else f", record {index + 1}"
        elif path is None:
            within = f", record {self.number}"
        else:
            within = f", record {self.number} at {path}" if path else ""
        return f"{self.file.path}{within}{f' ({shown(self.name)})' if self.name else ''}"

    def error(self, field: str, problem: str, remedy: str) -> InputError:
        return InputError(f"{self.place}{f', field `{field}`' if field else ''}: {problem}", remedy)

    def remedy_for_missing(self, expression: str) -> str:
        if not isinstance(self.value, dict):
            return f"The record is {shown(self.value)}, which has no fields. Check `list` in the suite."
        if expression in map(key_expression, self.value):
            return "Give it a value."
        keys = [key_expression(key) for key in list(self.value)[:_SHOWN_KEYS]]
        hint = suggest(expression, keys)
        if self.file.format == "CSV":
            return f"Name a column of the file's first row, which must be its header. {hint}"
        return f"Add it, or name another field in the suite. {hint}" if keys else "Add it."

    def get(self, expression: str) -> Any:
        try:
            return evaluate(expression, self.value)
        except ExpressionError as error:
            remedy = "Correct the record, or that expression in the suite."
            raise self.error(expression, f"cannot be read: {error}.", remedy) from error

    def as_text(self, expression: str, value: Any) -> str:
        """Returns `value`, read from the field `expression`, as a string. Raises InputError if it is not text.

        A number is accepted only if its spelling is known: JSON and TOML would turn `1.10` into 1.1.
        """
        if type(value) is int or (type(value) is float and self.file.format == "YAML"):
            return str(value)
        if not isinstance(value, str):
            remedy = (
                "Name a field that holds one text." if isinstance(value, dict | list) else "Put it in quotes."
            )
            raise self.error(expression, f"is {shown(value)}, where text is needed.", remedy)
        if _SURROGATE.search(value):
            raise self.error(expression, "holds half of a Unicode character.", "Correct its \\u escapes.")
        return value

    def text(self, expression: str) -> str | None:
        """The text of the field that `expression` selects. None if it is absent or empty."""
        value = self.get(expression)
        return None if value is None else self.as_text(expression, value) or None

    def required_text(self, expression: str) -> str:
        if (text := self.text(expression)) is None:
            raise self.error(expression, "is missing or empty.", self.remedy_for_missing(expression))
        return text


def _own_list(content: Any) -> Any:
    """Returns the list of records in `{"queries": [...]}`, or under any other sole key; else `content` unchanged.

    TOML can write a list of records only under a key.
    """
    if isinstance(content, dict):
        values = [value for key, value in content.items() if key != "$schema"]
        if len(values) == 1 and isinstance(values[0], list) and all(isinstance(v, dict) for v in values[0]):
            return values[0]
    return content


def records_in(file: DataFile, expression: str | None = None) -> list[Record] | None:
    """The records of a data file: the items of the list that the JMESPath `expression` selects, or of the whole file.

    A value that is no list is a single record. Returns None if the expression selects nothing.
    """
    try:
        found = _own_list(file.content) if expression is None else evaluate(expression, file.content)
    except ExpressionError as error:
        problem = f"{file.path}: `{expression}` cannot be read: {error}."
        raise InputError(problem, "Correct `list` in the suite.") from error
    if found is None:
        return None
    values = found if isinstance(found, list) else [found]
    return [Record(file, number, value) for number, value in enumerate(values, 1)]


def search_folders(suite_path: Path) -> list[Path]:
    """The folders in which to look for a file that a suite names by a relative path, in order.

    They are the suite's folder, its parent if that folder is called `suites`, and the working directory.
    """
    folder = suite_path.parent
    above = [folder.absolute().parent] if folder.absolute().name == "suites" else []
    return [folder, *above, Path()]


def find_files(pattern: str, folder: Path) -> list[Path]:
    """The files in `folder` that match a glob, sorted alike on every system.

    If a file has exactly the name `pattern`, only that file is returned.
    """
    pattern = pattern.replace("\\", "/")
    if os.path.isfile(folder / pattern):
        return [folder / pattern]
    names = sorted(name.replace(os.sep, "/") for name in glob.glob(pattern, root_dir=folder, recursive=True))
    return [folder / name for name in dict.fromkeys(names) if (folder / name).is_file()]
