"""JSON as tables: each object's plain values are a row, under the keys that lead to it."""

from collections.abc import Iterator
from typing import Any

from orchestrator.triage.measures import metric_in
from orchestrator.triage.readers import limits
from orchestrator.triage.readers.environment import add_version
from orchestrator.triage.readers.grids import PastedTable
from orchestrator.triage.readers.headers import KEYS, read_header
from orchestrator.triage.readers.plain import one_line
from orchestrator.triage.report import Hints, Stated, Statement

Keys = tuple[str, ...]
# In jcodemunch's harness a bare ratio is against read-all.
_HARNESS_KEYS = {"ratio": "read all ratio", "reduction_pct": "read all reduction"}
_SUMMARY_KEYS = ("top1", "top3", "mrr", "score", "tokens", "stable_tokens", "rank", "top_hit", "os", "error")


def json_tables(
    value: Any, scope: Statement, stated: Stated, hints: Hints
) -> Iterator[tuple[Keys, PastedTable]]:
    """The tables in a JSON value, each with its keys. What it says about the tool goes to `stated`."""
    groups: dict[Keys, list[dict[str, Any]]] = {}
    if isinstance(value, dict) and any("repositories" in each for each in _records(value.get("platforms"))):
        value = list(_samerun_summary(value))
    for count, (keys, record) in enumerate(_objects(value, (), {}, hints), start=1):
        limits.check(count, "rows", scope.place)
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
    """`row` holds the names, such as the repository's, that the objects around `value` gave."""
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
    """What `report` and `compare` print. The latter's first platform is its base, and may share a name."""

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
