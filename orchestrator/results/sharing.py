"""Saves memory by letting results share equal hits and payloads, since the platforms of a matrix mostly agree."""

from __future__ import annotations

from orchestrator.results.model import Hit, QueryResult, Result


def _share_hits(query: QueryResult, first: QueryResult) -> None:
    deep = query.ranking
    if (
        deep is not None and deep.hits is query.hits
    ):  # A run file, where looking for single hits does not pay.
        deep.hits = query.hits = first.hits if first.hits == query.hits else query.hits
        return
    if deep is not None and deep == first.ranking:
        query.ranking = deep = first.ranking
    elif deep is not None and first.ranking is not None and first is not query:
        known: dict[tuple[str, int | None], Hit] = {(hit.path, hit.line): hit for hit in first.ranking.hits}
        deep.hits = [
            same if (same := known.get((hit.path, hit.line), hit)) == hit else hit for hit in deep.hits
        ]
    if deep is not None and (start := deep.hits[: len(query.hits)]) == query.hits:
        query.hits = start


def _share_entries(query: QueryResult, first: QueryResult) -> None:
    if query.entries == first.entries:
        query.entries = first.entries
        return
    texts = {entry.text: entry.text for entry in first.entries}
    for entry in query.entries:
        entry.text = texts.get(entry.text, entry.text)


class SharedRows:
    """Saves memory by making loaded results share one object for equal hits and their texts. No value changes."""

    def __init__(self) -> None:
        self._first: dict[tuple[str, str], QueryResult] = {}

    def adopt(self, result: Result) -> Result:
        for repository, query in result.rows():
            first = self._first.setdefault((repository.id, query.id), query)
            _share_hits(query, first)
            _share_entries(query, first)
        return result
