"""Guessing which field of some records holds each key of a suite, from the fields' names and values."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from orchestrator.suites.expressions import key_expression
from orchestrator.suites.fields import GITHUB_NAME
from orchestrator.suites.labels import separator_in, separator_literal

# For each key, the names that people give it, likeliest first. Case and punctuation do not count.
_NAMES = {
    "text": "query question problemstatement querytext text prompt q search searchquery nl intent input",
    "query id": "id queryid taskid instanceid qid questionid caseid testid name key",
    "repository id": "id repo repoid repository name reponame project key",
    "repository": "repo repository repoid reponame project corpus codebase",
    "url": "url repourl repositoryurl giturl cloneurl git remote repo repository github source",
    "commit": "commit basecommit sha commitsha commithash commitid revision rev pin tag ref gitref",
    "root": "root benchmarkroot subdir subdirectory",
    "language": "language lang",
    "mode": "mode",
    "category": "category type kind difficulty",
    "patch": "patch diff",
    "path": "hit path file filepath filename",
    "line": "startline line start linestart",
    "end line": "endline end lineend",
    "grade": "grade relevance rel gain",
}
_LABEL_NAME = re.compile("expect|relevant|gold|truth|answer|target|label|correct|^(files?|paths?|hits)$")
_EACH_TO_BE_FOUND = re.compile("relevant|gold|truth")
_PATH = re.compile(r"[/\\]|\.\w+(:[\d-]+)?($|[\s,;|\"'])")
_URL = re.compile(r"\w[\w+]*://|[\w.-]+@[\w.-]+:|[./~]|[A-Za-z]:[/\\]")
_FULL_COMMIT = re.compile("[0-9a-fA-F]{40}")


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def _is_scalar(value: object) -> bool:
    return isinstance(value, str | int | float) and not isinstance(value, bool)


def _is_url(value: object) -> bool:
    return isinstance(value, str) and bool(_URL.match(value) or GITHUB_NAME.fullmatch(value))


def _flattened(values: Iterable[Any]) -> list[Any]:
    return [item for value in values for item in (value if isinstance(value, list) else [value])]


class Fields:
    """The fields that a data file's records have, for guessing which holds the query, the URL and so on.

    `values` maps each field's JMESPath, such as `repo` or `repo.url` (one level deep at most), to its values.
    """

    def __init__(self, records: Sequence[Any]) -> None:
        self.values: dict[str, list[Any]] = {}
        self._names: dict[str, str] = {}
        for record in records:
            for key, value in record.items() if isinstance(record, dict) else ():
                self._add(key_expression(key), key, value)
                for inner_key, inner in value.items() if isinstance(value, dict) else ():
                    self._add(f"{key_expression(key)}.{key_expression(inner_key)}", inner_key, inner)

    def _add(self, expression: str, name: str, value: Any) -> None:
        if value is not None:
            self.values.setdefault(expression, []).append(value)
            self._names[expression] = _plain(name)

    def named(self, key: str, fits: Callable[[Any], bool] = _is_scalar) -> str | None:
        """The JMESPath of the field whose name best suggests `key`, as `question` suggests `text`; None if none does.

        Only fields whose values all pass `fits` are considered.
        """
        outer_first = sorted(self._names, key=lambda expression: "." in expression)
        for name in _NAMES[key].split():
            for expression in outer_first:
                if self._names[expression] == name and all(map(fits, self.values[expression])):
                    return expression
        return None

    def holding(self, fits: Callable[[Any], bool]) -> str | None:
        """The JMESPath of the only field whose values all pass the test `fits`. None if none or several do."""
        fitting = [expression for expression, values in self.values.items() if all(map(fits, values))]
        return fitting[0] if len(fitting) == 1 else None

    def url(self) -> str | None:
        return self.named("url", _is_url)

    def commit(self) -> str | None:
        return self.named("commit") or self.holding(lambda value: bool(_FULL_COMMIT.fullmatch(str(value))))

    def labels(self) -> dict[str, str]:
        """Guesses which field holds each query's correct answers, and returns the suite setting that reads it.

        The key is `expected_hits` or `relevant`, as in `{"relevant": "gold_files"}`. Empty if no field seems to hold
        them.
        """
        for expression, name in self._names.items():
            if _LABEL_NAME.search(name) and (found := self._labels_in(expression)):
                return found
        if patch := self.named("patch"):
            return {"relevant": f"changed_files({patch})"}
        return {}

    def _labels_in(self, expression: str) -> dict[str, str]:
        key = "relevant" if _EACH_TO_BE_FOUND.search(self._names[expression]) else "expected_hits"
        values = self.values[expression]
        items = _flattened(values)
        if items and all(isinstance(item, dict) for item in items):
            return _labels_in_tables(key, expression, values)
        if 2 * sum(isinstance(item, str) and bool(_PATH.search(item)) for item in items) <= len(items):
            return {}
        texts = [value for value in values if isinstance(value, str) and not value.startswith("[")]
        if separator := next(filter(None, map(separator_in, texts)), None):
            return {key: f"split({expression}, {separator_literal(separator)})"}
        if len(texts) == len(values) and (grade := self.named("grade")):
            return {"relevant": f"{{hit: {expression}, grade: {grade}}}"}
        return {key: expression}


def _labels_in_tables(key: str, expression: str, values: Sequence[Any]) -> dict[str, str]:
    tables = _flattened(values)
    inner = Fields(tables)
    path = inner.named("path")
    if path is None:
        is_grade_by_path = all(
            _PATH.search(name) and type(table[name]) is int for table in tables for name in table
        )
        return {"relevant": expression} if is_grade_by_path else {}
    lines = [field for field in (inner.named("line"), inner.named("end line")) if field]
    # Use place(), which raises an error for a label without a path. Selecting the field alone would silently drop it.
    place = f"place({', '.join([path, *lines])})"
    each_table = f"{expression}[]" if isinstance(values[0], list) else f"[{expression}][]"
    if grade := inner.named("grade"):
        return {"relevant": f"{each_table}.{{hit: {place}, grade: {grade}}}"}
    return {key: f"{each_table}.{place}"}
