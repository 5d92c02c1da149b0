"""Finds JSON in a text: the whole of it, in a fence, or bare among prose."""

import json
import math
import re
from collections.abc import Iterator
from typing import NamedTuple

from orchestrator.triage.readers import limits

_START = re.compile(r'\[\s{0,200}\{\s{0,200}"|\{\s{0,200}"|\[{9}')
_REST_OF_THE_BLOCK = re.compile(r'[^\n]*(?:\n[ \t]*(?:["{}\[\]]|\.\.\.|…)[^\n]*)*')


class Block(NamedTuple):
    """A JSON value, or else the `damage` that kept it from being one."""

    start: int
    end: int
    line: int
    value: object = None
    damage: str = ""


def python_as_json(text: str) -> str:
    """`text` with the dicts that Python printed in it spelled as JSON."""
    if not re.search(r"\{\s{0,200}'", text):
        return text
    text = re.sub(r"(?:np\.\w+|tensor)\(([-\d.e]{1,30})\)", r"\1", text)
    text = re.sub(
        r"(?<=: )(True|False|None)(?=[,}])", lambda word: word[0].replace("None", "null").lower(), text
    )
    return re.sub(r"(?<=[{\[\s,:])'([^'\"\n]{0,300})'(?=\s{0,9}[:,}\]])", r'"\1"', text)


def find_json(text: str, source: str) -> Iterator[Block]:
    limits.check(sum(map(text.count, ",[{")), "values", source)
    decoder, position, line, start, pieces, failures = json.JSONDecoder(strict=False), 0, 1, 0, 0, 0
    while opening := _START.search(text, position):
        line, start = line + text.count("\n", start, opening.start()), opening.start()
        limits.check(pieces := pieces + 1, "pieces of JSON", source)
        try:
            value, position = decoder.raw_decode(text, start)
            limits.check(_depth(value), "levels of nesting", f"{source}, line {line}")
            yield Block(start, position, line, value)
        except RecursionError:
            limits.check(math.inf, "levels of nesting", f"{source}, line {line}")
        except ValueError as error:
            limits.check(failures := failures + 1, "damaged pieces of JSON", source)
            rest = _REST_OF_THE_BLOCK.match(text, max(getattr(error, "pos", 0), start + 1))
            position = rest.end() if rest else len(text)
            yield Block(start, position, line, damage=_describe(error))


def _describe(error: ValueError) -> str:
    if not isinstance(error, json.JSONDecodeError):
        return "a number is too long"
    if not error.doc[error.pos :].strip("` \n") or error.msg.startswith("Unterminated"):
        return "it is cut off"
    if error.doc[error.pos] in "]}" and error.doc[: error.pos].rstrip().endswith(","):
        return f"a comma follows the last item, before line {error.lineno}"
    return f"{error.msg.lower()} at line {error.lineno}, column {error.colno}"


def _depth(value: object) -> int:
    depth, level = 0, [value]
    while level := [each for each in level if isinstance(each, dict | list)]:
        depth += 1
        level = [child for each in level for child in (each.values() if isinstance(each, dict) else each)]
    return depth
