"""Reading the JSON and TOML files that users write, with errors that name the place and the remedy."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import tomli
from msgspec import inspect

from orchestrator import limits
from orchestrator.errors import InputError, suggest
from orchestrator.text import decode, read_bytes

T = TypeVar("T")

# Editors read this key to find a file's JSON Schema.
_SCHEMA_KEY = "$schema"


@dataclass(frozen=True)
class Document:
    path: Path
    raw: bytes
    text: str
    data: dict[str, Any]
    # Set if the JSON file's top level is a list, as in some other projects' files. `data` is then empty.
    items: list[Any] | None = None

    def error(self, place: str, problem: str, remedy: str) -> InputError:
        """An error at `place`, a key path such as `repositories[0].commit`."""
        return InputError(f"{self.path}{f', at {place}' if place else ''}: {problem}", remedy)

    def convert(self, model: type[T], data: Any = None, place: str = "") -> T:
        """Validates the parsed JSON or TOML file, and converts it to the type `model`.

        To convert only a part, pass it as `data`, and its key path, such as `repositories[0]`, as `place` for errors.
        """
        data = self.data if data is None else data
        self._check(data, inspect.type_info(model), place)
        try:
            return msgspec.convert(data, model, strict=False)
        except msgspec.ValidationError as error:
            problem, _, at = str(error).partition(" - at `$")
            missing = re.fullmatch("Object missing required field (`.*`)", problem)
            place = (place + at.rstrip("`")).lstrip(".")
            if missing:
                raise self.error(place, f"the key {missing[1]} is missing.", "Add it.") from error
            raise self.error(place, f"{problem[0].lower()}{problem[1:]}.", "Correct that value.") from error

    def convert_items(self, model: type[T], kind: str) -> list[T]:
        """Converts a file that holds a JSON list, in another project's format, to a list of `model`.

        Unknown keys are ignored. `kind` names the format in an error.
        """
        try:
            return msgspec.convert(self.data if self.items is None else self.items, list[model], strict=False)  # type: ignore[valid-type]
        except msgspec.ValidationError as error:
            raise self.error("", f"does not fit {kind} ({error}).", "Correct that value.") from error

    def _check(self, value: Any, expected: inspect.Type, place: str) -> None:
        """Raises InputError for an unknown key or choice in `value`, as msgspec would, but suggests the nearest one."""
        if isinstance(expected, inspect.Metadata):
            self._check(value, expected.type, place)
        elif isinstance(expected, inspect.UnionType):
            for alternative in expected.types:
                self._check(value, alternative, place)
        elif isinstance(expected, inspect.ListType) and isinstance(value, list):
            for index, item in enumerate(value):
                self._check(item, expected.item_type, f"{place}[{index}]")
        elif isinstance(expected, inspect.DictType) and isinstance(value, dict):
            for key, item in value.items():
                self._check(item, expected.value_type, f"{place}.{key}")
        elif isinstance(expected, inspect.StructType) and isinstance(value, dict):
            self._check_table(value, expected, place)
        elif (
            isinstance(expected, inspect.LiteralType)
            and isinstance(value, str)
            and value not in expected.values
        ):
            remedy = suggest(value, map(str, expected.values))
            raise self.error(place.lstrip("."), f"cannot be `{value}`.", remedy)

    def _check_table(self, table: dict[str, Any], expected: inspect.StructType, place: str) -> None:
        fields = {field.encode_name: field.type for field in expected.fields}
        for key, item in table.items():
            if key in fields:
                self._check(item, fields[key], f"{place}.{key}")
            elif key != expected.tag_field:
                raise self.error(
                    place.lstrip("."), f"unknown key `{key}`{self._line_note(key)}.", suggest(key, fields)
                )

    def _line_note(self, key: str) -> str:
        found = list(re.finditer(rf"""(?<![\w-]){re.escape(key)}["']?\s*[=:\]]""", self.text))
        if len(found) != 1:
            return ""
        line = self.text.count("\n", 0, found[0].start()) + 1
        return f" (line {line})"


def _without_repeated_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    table: dict[str, Any] = {}
    for key, value in pairs:
        if key in table:
            raise ValueError(f"the key `{key}` stands twice in one object")
        table[key] = value
    return table


JSON_DECODER = json.JSONDecoder(object_pairs_hook=_without_repeated_keys)


def _quoted_line(text: str, message: str) -> str:
    """Quotes the line of `text` that a parser's error `message` points to, or returns "" if it names none.

    Characters outside ASCII are escaped, so that look-alikes such as a no-break space show.
    """
    found = re.search(r"line (\d+),? column (\d+)", message)
    if found is None:
        return ""
    line, column = text.split("\n")[int(found[1]) - 1], int(found[2])
    return f", in {line[max(0, column - 60) : column + 40]!a}"


@contextmanager
def syntax_errors(source: Path | str, text: str, language: str) -> Iterator[None]:
    """Turns what the JSON or TOML parser raises for `text` into an error that quotes the line."""
    try:
        yield
    except ValueError as error:
        problem = f"{source}: is not valid {language}: {error}{_quoted_line(text, str(error))}."
        raise InputError(problem, "Correct the syntax there.") from error
    except RecursionError as error:
        raise InputError(f"{source}: is nested too deeply.", "Check that it is the right file.") from error


def read_document(path: Path, *, allow_list: bool = False, allow_empty: bool = False) -> Document:
    raw = read_bytes(path, limits.DOCUMENT_BYTES)
    text = decode(raw, str(path))
    if not text.strip() and not allow_empty:
        raise InputError(f"{path}: is empty.", "Check that it was saved.")
    suffix = path.suffix.lower()
    is_json = suffix == ".json" or (suffix != ".toml" and text.lstrip().startswith("{"))
    with syntax_errors(path, text, "JSON" if is_json else "TOML"):
        data = JSON_DECODER.decode(text) if is_json else tomli.loads(text)
        json.dumps(data, ensure_ascii=False, default=str).encode()  # Finds unpaired surrogates.
    if allow_list and isinstance(data, list):
        return Document(path, raw, text, {}, data)
    if not isinstance(data, dict):
        raise InputError(f"{path}: does not hold a JSON object.", "Put its keys between { and }.")
    data.pop(_SCHEMA_KEY, None)
    return Document(path, raw, text, data)
