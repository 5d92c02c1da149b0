"""Finds JSON in a report (the whole text, in a code fence, or among prose), and turns it into tables."""

import json
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from orchestrator import limits
from orchestrator.triage.measures import metric_in
from orchestrator.triage.readers.environment import add_version
from orchestrator.triage.readers.grids import PastedTable
from orchestrator.triage.readers.headers import KEYS, read_header
from orchestrator.triage.readers.plain import one_line
from orchestrator.triage.report import Hints, Stated, Statement

_START = re.compile(r'\[\s{0,200}\{\s{0,200}"|\{\s{0,200}"|\[{9}')
_REST_OF_THE_BLOCK = re.compile(r'[^\n]*(?:\n[ \t]*(?:["{}\[\]]|\.\.\.|…|//|\*+")[^\n]*)*')
# What people leave in JSON that they shorten or annotate: comments, an ellipsis, bold, a comma after the last item.
_SLIPS = (r'(?m)(?<=[\s,])(?://|# )[^"\n]{0,200}$', r"(?:\.\.\.|…) ?,?|\*", r",(?=\s{0,999}[}\]])")
_LONGEST_REPAIRED = 1_000_000
Keys = tuple[str, ...]
# In the JSON of jcodemunch's benchmark script, a plain "ratio" is against the baseline of reading all files.
_HARNESS_KEYS = {"ratio": "read all ratio", "reduction_pct": "read all reduction"}
_SUMMARY_KEYS = ("top1", "top3", "mrr", "score", "tokens", "stable_tokens", "rank", "top_hit", "os", "error")


class Block(NamedTuple):
    """A piece of JSON found in a text. If `damage` says that it is broken, `value` is the part that could be read."""

    start: int
    end: int
    line: int
    value: object = None
    damage: str = ""


def python_as_json(text: str) -> str:
    """Rewrites the dicts that Python printed in `text` as JSON."""
    if not re.search(r"\{\s{0,200}'", text):
        return text
    text = re.sub(r"(?:np\.\w+|tensor)\(([-\d.e]{1,30})\)", r"\1", text)
    text = re.sub(
        r"(?<=: )(True|False|None)(?=[,}])", lambda word: word[0].replace("None", "null").lower(), text
    )
    return re.sub(r"(?<=[{\[\s,:])'([^'\"\n]{0,300})'(?=\s{0,9}[:,}\]])", r'"\1"', text)


def find_json(text: str, source: str) -> Iterator[Block]:
    limits.check_report(sum(map(text.count, ",[{")), "values", source)
    decoder, position, line, start, pieces, failures = json.JSONDecoder(strict=False), 0, 1, 0, 0, 0
    while opening := _START.search(text, position):
        line, start = line + text.count("\n", start, opening.start()), opening.start()
        limits.check_report(pieces := pieces + 1, "pieces of JSON", source)
        try:
            value, position = decoder.raw_decode(text, start)
            limits.check_report(_depth(value), "levels of nesting", f"{source}, line {line}")
            yield Block(start, position, line, value)
        except RecursionError:
            limits.check_report(math.inf, "levels of nesting", f"{source}, line {line}")
        except ValueError as error:
            limits.check_report(failures := failures + 1, "damaged pieces of JSON", source)
            rest = _REST_OF_THE_BLOCK.match(text, max(getattr(error, "pos", 0), start + 1))
            position = rest.end() if rest else len(text)
            value, length = (
                _repaired(text[start:position]) if position - start < _LONGEST_REPAIRED else (None, 0)
            )
            position = start + length if length else position
            yield Block(start, position, line, value, "" if length else _describe(error))


def _repaired(block: str) -> tuple[object, int]:
    """Parses JSON in which a user left comments, an ellipsis or a trailing comma.

    Returns the value and the number of characters that it took. If the JSON is cut off, that number is 0, and the
    value is the part that could be read, or None.
    """
    for slip in _SLIPS:
        block = re.sub(slip, lambda found: " " * len(found[0]), block)
    before_cut = block.rpartition(",")[0]
    closed = before_cut + "}" * (before_cut.count("{") - before_cut.count("}"))
    for text in (block, closed):
        with suppress(ValueError, RecursionError):
            value, length = json.JSONDecoder(strict=False).raw_decode(text)
            if _depth(value) <= limits.IN_A_REPORT["levels of nesting"]:
                return value, length if text is block else 0
    return None, 0


def _describe(error: ValueError) -> str:
    if not isinstance(error, json.JSONDecodeError):
        return "a number is too long"
    if not error.doc[error.pos :].strip("` \n") or error.msg.startswith("Unterminated"):
        return "it is cut off"
    return f"{error.msg.lower()} at line {error.lineno}, column {error.colno}"


def _depth(value: object) -> int:
    depth, level = 0, [value]
    while level := [item for item in level if isinstance(item, dict | list)]:
        depth += 1
        level = [child for item in level for child in (item.values() if isinstance(item, dict) else item)]
    return depth


def json_tables(
    value: Any, scope: Statement, stated: Stated, hints: Hints
) -> Iterator[tuple[Keys, PastedTable]]:
    """Turns JSON from a user's report into tables: objects under the same path of keys become one table's rows.

    Yields each path with its table. A tool's name and version in the JSON are stored in `stated`.
    """
    groups: dict[Keys, list[dict[str, Any]]] = {}
    if isinstance(value, dict) and any(
        "repositories" in platform for platform in _records(value.get("platforms"))
    ):
        value = list(_samerun_summary(value))
    for count, (keys, record) in enumerate(_objects(value, (), {}, hints), start=1):
        limits.check_report(count, "rows", scope.place)
        plain = {key.lower(): cell for key, cell in record.items()}
        if plain.keys() & {"jmunch_tokens", "jcodemunch_version"}:
            stated.tool, record = "jcodemunch", {_HARNESS_KEYS.get(key, key): plain[key] for key in plain}
            add_version(_cell(plain.get("jcodemunch_version")), stated)
        stated.provisional |= plain.get("provisional") is True
        groups.setdefault(keys, []).append(record)
    for keys, records in groups.items():
        header = list(dict.fromkeys(key for record in records for key in record))
        for start in range(0, len(header), limits.MAX_COLUMNS):
            part = header[start : start + limits.MAX_COLUMNS]
            rows = [(scope.line, [_cell(record.get(key)) for key in part]) for record in records]
            yield keys, PastedTable(scope.place, [*map(one_line, part)], scope.line, rows)


def _objects(
    value: Any, keys: Keys, row: dict[str, Any], hints: Hints
) -> Iterator[tuple[Keys, dict[str, Any]]]:
    """Walks a JSON value, yielding each object's scalar fields with the keys that lead to it.

    `row` holds the names, such as the repository's, that the enclosing objects gave.
    """
    if isinstance(value, list):
        for item in value:
            is_repeat = keys and not isinstance(item, dict | list)
            yield from _objects({keys[-1]: item} if is_repeat else item, keys, row, hints)
    elif isinstance(value, dict):
        if plain := {key: cell for key, cell in value.items() if not isinstance(cell, dict | list)}:
            yield keys, row | plain
        row = row | {key: cell for key, cell in plain.items() if read_header(key).role in KEYS}
        for key, child in value.items():
            if key not in plain and (read_header(key).role != "other" or metric_in(str(child)[:999])):
                query = {"query": key} if key in hints.queries and len(value) > 1 else {}
                yield from _objects(child, (*keys, one_line(key)), row | query, hints)


def _samerun_summary(document: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Yields the figures in the JSON of `samerun report` or `compare`, as a dict for each platform and each row.

    In a comparison, "[base]" is added to the name of the base platform.
    """

    def figures(record: dict[str, Any]) -> dict[str, Any]:
        return {key: record.get(key) for key in _SUMMARY_KEYS} | next(_records([record.get("metrics")]), {})

    for number, platform in enumerate(_records(document["platforms"])):
        name = _cell(platform.get("name")) + (" [base]" if document.get("rows") and not number else "")
        repos = [{"repo": repo.get("id"), **figures(repo)} for repo in _records(platform.get("repositories"))]
        yield {"platform": name, **figures(platform), "repos": repos}
    for row in _records(document.get("rows")):
        for measured in _records([row.get("other")]):
            names = {key: row.get(key) for key in ("platform", "repo", "query")}
            yield {"queries": names | figures(measured)}


def _records(value: object) -> Iterator[dict[str, Any]]:
    return (item for item in (value if isinstance(value, list) else ()) if isinstance(item, dict))


def _cell(value: object) -> str:
    if isinstance(value, float) and value > 1 and round(value, 3) == value != round(value, 2):
        return f"{value:.4f}"  # So that 1.072 cannot be taken for a grouped 1072.
    return "" if value is None or isinstance(value, dict | list) else one_line(str(value))
