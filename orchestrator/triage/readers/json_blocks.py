"""Finds JSON in a text: the whole of it, in a fence, or bare among prose."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass

from orchestrator.triage.readers.limits import MAX_JSON_DEPTH, MAX_JSON_VALUES, too_large

_START = re.compile(r'\[\s{0,200}\{\s{0,200}"|\{\s{0,200}"|\[{9}')
_REST_OF_THE_BLOCK = re.compile(r'[^\n]*(?:\n[ \t]*(?:["{}\[\]]|\.\.\.|…)[^\n]*)*')
_MAX_BLOCKS = 5_000


@dataclass(frozen=True)
class Block:
    """A JSON value, or else the `damage` that kept it from being one."""

    start: int
    end: int
    line: int
    value: object = None
    damage: str = ""


def find_json(text: str, source: str) -> Iterator[Block]:
    if sum(map(text.count, ",[{")) > MAX_JSON_VALUES:
        raise too_large(source, f"{MAX_JSON_VALUES:,} values")
    decoder, position, line, counted, failures = json.JSONDecoder(strict=False), 0, 1, 0, 0
    for _ in range(_MAX_BLOCKS):
        opening = _START.search(text, position)
        if opening is None:
            return
        start = opening.start()
        line, counted = line + text.count("\n", counted, start), start
        place = f"{source}, line {line}"
        try:
            value, position = decoder.raw_decode(text, start)
        except RecursionError:
            raise _too_deep(place) from None
        except ValueError as error:
            failures += 1
            if failures > 50:
                raise too_large(source, "50 damaged pieces of JSON") from None
            rest = _REST_OF_THE_BLOCK.match(text, max(getattr(error, "pos", 0), start + 1))
            position = rest.end() if rest else len(text)
            yield Block(start, position, line, damage=_describe(error))
        else:
            _check_depth(value, place)
            yield Block(start, position, line, value)
    raise too_large(source, f"{_MAX_BLOCKS:,} pieces of JSON")


def _describe(error: ValueError) -> str:
    if not isinstance(error, json.JSONDecodeError):
        return "a number is too long"
    if not error.doc[error.pos :].strip("` \n") or error.msg.startswith("Unterminated"):
        return "it is cut off"
    if error.doc[error.pos] in "]}" and error.doc[: error.pos].rstrip().endswith(","):
        return f"a comma follows the last item, before line {error.lineno}"
    return f"{error.msg.lower()} at line {error.lineno}, column {error.colno}"


def _check_depth(value: object, place: str) -> None:
    level = [value]
    for _ in range(MAX_JSON_DEPTH):
        level = [
            child
            for parent in level
            if isinstance(parent, dict | list)
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, dict | list)
        ]
        if not level:
            return
    raise _too_deep(place)


def _too_deep(place: str) -> Exception:
    return too_large(place, f"{MAX_JSON_DEPTH} levels of nesting")
