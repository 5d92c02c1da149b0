"""Fills the `{name}` placeholders of a tool definition. It makes one pass, so braces in a value stay as they are."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

# The keys of a step that hold the path of a request.
HTTP_METHODS = ("get", "post", "put", "delete")
PLACEHOLDER = re.compile(r"\{\{([A-Za-z_][\w-]*)\}\}|\{([A-Za-z_][\w-]*)\}")


def as_text(value: Any) -> str:
    if isinstance(value, list):
        return ",".join(map(as_text, value))
    return str(value).lower() if isinstance(value, bool) else str(value)


def fill(template: str, values: Mapping[str, Any], spell: Callable[[Any], str] = as_text) -> str:
    """Replaces each `{name}` in `template` with its value from `values`, which `spell` converts to text.

    Other braces are left alone, and `{{name}}` gives a literal `{name}`.
    """

    def replace(found: re.Match[str]) -> str:
        if found[1] in values:
            return f"{{{found[1]}}}"
        return spell(values[found[2]]) if found[2] in values else found[0]

    return PLACEHOLDER.sub(replace, template)


def fill_arguments(template: Any, values: Mapping[str, Any]) -> Any:
    """Replaces each `{name}` in the strings of a JSON value with its value from `values`.

    A string that is only a placeholder takes its value's type, so `"{limit}"` becomes a number.
    """
    if isinstance(template, dict):
        return {key: fill_arguments(value, values) for key, value in template.items()}
    if isinstance(template, list):
        return [fill_arguments(value, values) for value in template]
    if not isinstance(template, str):
        return template
    whole = PLACEHOLDER.fullmatch(template)
    return values[whole[2]] if whole and whole[2] in values else fill(template, values)


def fill_command(template: Sequence[str], values: Mapping[str, Any]) -> list[str]:
    """Replaces each `{name}` in a command's arguments with its value from `values`.

    An argument that is only a placeholder, and whose value is a list, becomes one argument for each item.
    """
    filled = (fill_arguments(argument, values) for argument in template)
    return [as_text(item) for value in filled for item in (value if isinstance(value, list) else [value])]


def names_in(template: Any) -> set[str]:
    """The names of the placeholders anywhere in a JSON value."""
    return {found[2] for found in PLACEHOLDER.finditer(json.dumps(template)) if found[2]}


def any_term_regex(text: str) -> str:
    """A regular expression for any word of `text`, escaped in the way that every engine accepts."""
    return "|".join(re.sub(r"([\\.+*?()|\[\]{}^$])", r"\\\1", word) for word in text.split())
