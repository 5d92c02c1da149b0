"""Evaluates the JMESPath of a suite's field mapping, with `{repo}` and the functions that samerun adds."""

from __future__ import annotations

import json
import re
from typing import Any

import jmespath
from jmespath import functions
from jmespath.exceptions import JMESPathTypeError

from orchestrator.suites.patches import changed_files

REPO = "{repo}"
_QUOTED_OR_REPO = re.compile(r"""(['"`])(?:\\.|(?!\1)[^\\])*\1|\{repo\}""", re.DOTALL)


class ExpressionError(Exception):
    """A JMESPath expression cannot be parsed, or cannot be applied to the data. The message says why."""


class _Functions(functions.Functions):
    @functions.signature({"types": ["string", "null"]}, {"types": ["string"]})
    def _func_split(self, text: str | None, separator: str) -> list[str] | None:
        return None if text is None else [part.strip() for part in text.split(separator) if part.strip()]

    @functions.signature({"types": ["string"]}, {"types": [], "variadic": True})
    def _func_place(self, path: str, *lines: object) -> str:
        numbers = [str(line) for line in lines if line is not None]
        if len(numbers) > 2 or not all(map(str.isdecimal, numbers)):
            raise ValueError(f"place() needs one or two line numbers, and got {', '.join(numbers)}")
        return f"{path}:{'-'.join(numbers)}" if numbers else path

    @functions.signature({"types": ["object"]})
    def _func_entries(self, table: dict[str, Any]) -> list[dict[str, Any]]:
        return [{"key": key, "value": value} for key, value in table.items()]

    @functions.signature({"types": ["string", "null"]})
    def _func_changed_files(self, patch: str | None) -> list[str] | None:
        return None if patch is None else changed_files(patch)


_OPTIONS = jmespath.Options(custom_functions=_Functions())


def evaluate(expression: str, value: Any) -> Any:
    try:
        return jmespath.search(expression, value, _OPTIONS)
    except JMESPathTypeError as error:
        # The library's own text holds the whole value, however large.
        reason = f"{error.function_name}() needs {' or '.join(error.expected_types)}, not {error.actual_type}"
        raise ExpressionError(reason) from error
    except (ValueError, TypeError, RecursionError) as error:
        raise ExpressionError(str(error).partition("\n")[0].rstrip(":.")) from error


def syntax_problem(expression: str) -> str | None:
    try:
        jmespath.compile(expression)
    except (ValueError, RecursionError) as error:
        return str(error).partition("\n")[0].rstrip(":.")
    return None


def key_expression(key: str) -> str:
    """The JMESPath expression that selects a key: the key itself, in quotes unless it is a plain name."""
    return key if re.fullmatch(r"[A-Za-z_]\w*", key, re.ASCII) else json.dumps(key, ensure_ascii=False)


def with_repository(expression: str, repository_id: str) -> str:
    """Puts a repository's id in place of `{repo}` in a JMESPath expression, quoted as its position needs.

    For the id `a-b`, `queries.{repo}` becomes `queries."a-b"`, and `name == '{repo}'` becomes `name == 'a-b'`.
    """

    def replace(found: re.Match[str]) -> str:
        if found[1] is None:
            return key_expression(repository_id)
        escaped = repository_id if found[1] == "'" else json.dumps(repository_id)[1:-1]
        return found[0].replace(
            REPO, escaped if found[1] == '"' else escaped.replace(found[1], "\\" + found[1])
        )

    return _QUOTED_OR_REPO.sub(replace, expression)
