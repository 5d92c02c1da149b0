"""Filling `{name}` in a tool definition. Values are put in once and never read again, so text stays text."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

PLACEHOLDER = re.compile(r"\{\{([A-Za-z_][\w-]*)\}\}|\{([A-Za-z_][\w-]*)\}")


def fill(template: str, values: Mapping[str, Any]) -> str:
    """Braces around anything but a known name are left alone; `{{name}}` gives a literal `{name}`."""

    def replace(found: re.Match[str]) -> str:
        if found[1] in values:
            return f"{{{found[1]}}}"
        value = values.get(found[2], found[0])
        return str(value).lower() if isinstance(value, bool) else str(value)

    return PLACEHOLDER.sub(replace, template)


def fill_arguments(template: Any, values: Mapping[str, Any]) -> Any:
    """Fills a JSON value. A string that is one placeholder keeps its value's type, so `{limit}` is a number."""
    if isinstance(template, dict):
        return {key: fill_arguments(value, values) for key, value in template.items()}
    if isinstance(template, list):
        return [fill_arguments(value, values) for value in template]
    if not isinstance(template, str):
        return template
    whole = PLACEHOLDER.fullmatch(template)
    return values[whole[2]] if whole and whole[2] in values else fill(template, values)


def any_term_regex(text: str) -> str:
    """A regular expression for any word of `text`, escaped in the way that every engine accepts."""
    return "|".join(re.sub(r"([\\.+*?()|\[\]{}^$])", r"\\\1", word) for word in text.split())
