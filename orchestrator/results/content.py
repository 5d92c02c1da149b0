"""Whether a tool's answers hold code or prose, or only say where to look. See docs/metrics.md."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice

from orchestrator.results.model import Result

_ANSWERS_READ = 20
_ROWS_SEARCHED = 200
_CHARACTERS_READ = 500
_GAP = "\0"
_NUMBER = re.compile(r"(?<![^\W_])\d[\d.]*(?:e[-+]?\d+)?(?:ms|s)?(?![^\W_])")
_NAMED_GAP = re.compile(rf"\w+['\"]?\s*[=:]\s*['\"]?{_GAP}")
_WORD = re.compile(r"[^\W\d]\w*")
_CODE = re.compile(r"\w\(\w|\w\s*[={]|\w\s+[\w.]+\(")


def _strings_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings_in(item)


def _lines_in(text: str) -> Iterator[str]:
    """The lines of an answer: those of plain text, or of the string values in JSON and JSON Lines."""
    try:
        parts = list(_strings_in(json.loads(text)))
    except (ValueError, RecursionError):
        parts = text.splitlines()
    for part in parts:
        yield from [part] if part == text else _lines_in(part)


def _is_content(line: str, paths: tuple[str, ...]) -> bool:
    """Whether a line of a tool's answer shows content (code, or at least three words) and not just a location.

    The hits' `paths`, numbers, and their captions such as `score:` are removed before it is judged.
    """
    rest = line[:_CHARACTERS_READ].replace("\\", "/")
    for path in paths:
        rest = rest.replace(path, _GAP)
    rest = _NAMED_GAP.sub(" ", _NUMBER.sub(_GAP, rest))
    return _CODE.search(rest) is not None or sum(bool(_WORD.search(part)) for part in rest.split()) >= 3


@lru_cache(maxsize=256)
def _lines_of_content(text: str, paths: tuple[str, ...], most: int) -> int:
    content = (line for line in _lines_in(text) if _is_content(line, paths))
    return len(list(islice(content, most)))


def gives_only_places(result: Result) -> bool:
    """Whether the tool's answers only name files and lines, without their code.

    That is so if no `fetch` step got the code, and at most half of the hits come with a line of code or prose. It is
    judged from the first answers. False if the result stores no answers.
    """
    rows = (query for _, query in islice(result.rows(), _ROWS_SEARCHED) if query.hits and query.payloads)
    hits = with_content = 0
    for query in islice(rows, _ANSWERS_READ):
        if any(payload.step == "fetch" for payload in query.payloads):
            return False
        paths = tuple(sorted({hit.path for hit in query.hits}, key=len, reverse=True))
        lines = sum(_lines_of_content(payload.text, paths, len(query.hits)) for payload in query.payloads)
        hits, with_content = hits + len(query.hits), with_content + min(lines, len(query.hits))
    return hits > 0 and 2 * with_content <= hits
