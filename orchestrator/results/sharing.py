"""Saves time and memory by letting results share equal hits and payloads, as a matrix's platforms mostly agree."""

from __future__ import annotations

import hashlib

import msgspec
from msgspec.structs import asdict

from orchestrator.results.model import Hit, Payload, QueryResult, Ranking, RepositoryResult, Result


class _StoredQuery(QueryResult):
    """A query's result, with `hits`, `ranking` and `entries` left as unparsed JSON.

    If another platform's result has the same JSON there, its parsed lists are reused, which saves parsing them again.
    """

    hits: msgspec.Raw = msgspec.Raw(b"[]")  # type: ignore[assignment]
    ranking: msgspec.Raw = msgspec.Raw(b"null")  # type: ignore[assignment]
    entries: msgspec.Raw = msgspec.Raw(b"[]")  # type: ignore[assignment]


class _StoredRepository(RepositoryResult):
    queries: list[_StoredQuery] = msgspec.field(default_factory=list)  # type: ignore[assignment]


class _StoredResult(Result):
    repositories: list[_StoredRepository] = msgspec.field(default_factory=list)  # type: ignore[assignment]


_HITS = msgspec.json.Decoder(list[Hit])
_RANKING = msgspec.json.Decoder(Ranking | None)
_ENTRIES = msgspec.json.Decoder(list[Payload])


def _share_hits(query: QueryResult, first: QueryResult) -> None:
    deep = query.ranking
    if (
        deep is not None and deep.hits is query.hits
    ):  # A TREC run: sharing its hits one by one is not worth the time.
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
    """Makes loaded results share one object for equal hits and their texts. No value changes."""

    def __init__(self) -> None:
        self._first: dict[tuple[str, str], QueryResult] = {}
        self._by_text: dict[tuple[str, str, bytes], QueryResult] = {}

    def _share(self, repo: str, query: QueryResult) -> None:
        first = self._first.setdefault((repo, query.id), query)
        _share_hits(query, first)
        _share_entries(query, first)

    def adopt(self, result: Result) -> Result:
        for repository, query in result.rows():
            self._share(repository.id, query)
        return result

    def _query(self, repo: str, stored: _StoredQuery) -> QueryResult:
        text = b",".join([stored.hits, stored.ranking, stored.entries])
        key = repo, stored.id, hashlib.sha256(text).digest()
        query = QueryResult(**asdict(stored))
        if twin := self._by_text.get(key):
            query.hits, query.ranking, query.entries = twin.hits, twin.ranking, twin.entries
        else:
            query.hits = _HITS.decode(stored.hits)
            query.ranking = _RANKING.decode(stored.ranking)
            query.entries = _ENTRIES.decode(stored.entries)
            self._share(repo, query)
            self._by_text[key] = query
        return query

    def _repository(self, stored: _StoredRepository) -> RepositoryResult:
        repository = RepositoryResult(**asdict(stored))
        repository.queries = [self._query(stored.id, query) for query in stored.queries]
        return repository

    def decode(self, document: bytes | str) -> Result:
        """Decodes a result's JSON, reusing the hits of results that were decoded before.

        If a query's hits have exactly the same JSON as in an earlier result, they are not parsed again: both results
        share the same objects.
        """
        try:
            stored = msgspec.json.decode(document, type=_StoredResult)
            result = Result(**asdict(stored))
            result.repositories = list(map(self._repository, stored.repositories))
        except (ValueError, RecursionError):
            # The error of a list that was decoded by itself does not say where in the file it is.
            return msgspec.json.decode(document, type=Result)
        return result
