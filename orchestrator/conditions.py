"""Conditions: the ways in which one machine can imitate another (`--vary NAME=VALUE`)."""

from __future__ import annotations

import codecs
import re
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from orchestrator.errors import InputError, suggest


class Condition(NamedTuple):
    cause: str
    pattern: str
    values: str
    default: str | None = None


BUILTIN = {
    "walk-order": Condition(
        "walk-order",
        r"native|sorted|reversed|ntfs|apfs|shuffle:-?\d+|recorded:.+",
        "sorted, reversed, ntfs, apfs, shuffle:SEED or recorded:RESULT_FILE",
        "native",
    ),
    "line-endings": Condition("line-endings", "lf|crlf", "lf or crlf", "lf"),
    "git": Condition("git", "present|absent", "present or absent", "present"),
    "hash-seed": Condition("hash-seed", r"\d{1,9}", "a whole number of up to nine digits", "0"),
    "encoding": Condition("encoding", r"[\w-]+", "the name of an encoding, such as cp1252"),
    "root-path": Condition(
        "paths", r"\d{1,3}|[^\W\d][\w .-]*\w", "a length in characters, or the name of a folder"
    ),
    "symlinks": Condition("symlinks", "links|text", "links or text", "links"),
}


def parse_pairs(pairs: Iterable[str], flag: str) -> dict[str, str]:
    parsed = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not equals or not name:
            raise InputError(f"{flag} {pair}: has no value.", f"Write it as {flag} NAME=VALUE.")
        parsed[name] = value
    return parsed


def _is_encoding(name: str) -> bool:
    try:
        codecs.lookup(name)
    except LookupError:
        return False
    return True


def checked(conditions: Mapping[str, str], declared: Collection[str], source: str) -> dict[str, str]:
    """The conditions that change anything. `declared` names those that the tool's definition adds."""
    for name, value in conditions.items():
        if name in declared:
            continue
        if name not in BUILTIN:
            raise InputError(f"{source}: unknown condition `{name}`.", suggest(name, [*BUILTIN, *declared]))
        if not re.fullmatch(BUILTIN[name].pattern, value) or (name == "encoding" and not _is_encoding(value)):
            raise InputError(f"{source}: `{name}` cannot be `{value}`.", f"Use {BUILTIN[name].values}.")
    return {
        name: value
        for name, value in sorted(conditions.items())
        if name not in BUILTIN or value != BUILTIN[name].default
    }
