"""Counting the tokens of stored payloads."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from orchestrator.results.metrics import derive_figures
from orchestrator.results.model import QueryResult, Result
from orchestrator.results.payloads import pinned
from orchestrator.results.vocabulary import TOKENIZER, TokenCounter, token_counter

# The payloads of each (repository, query) as the tool served them, before paths became placeholders.
Served = Mapping[tuple[str, str], Sequence[str]]


def _count_query(query: QueryResult, served: Sequence[str], count: TokenCounter) -> None:
    for payload in (*query.payloads, *query.entries):
        payload.stable_tokens = count(pinned(payload, keep_stamps=True))
    tokens = {"search": 0, "fetch": 0, "entry": 0}
    stable = dict(tokens)
    for payload, text in zip(query.payloads, served, strict=True):
        tokens[payload.step] += count(text)
        stable[payload.step] += payload.stable_tokens or 0
    usage = query.usage
    usage.search_tokens, usage.fetch_tokens = tokens["search"], tokens["fetch"]
    usage.stable_search_tokens, usage.stable_fetch_tokens = stable["search"], stable["fetch"]
    usage.tokens, usage.stable_tokens = sum(tokens.values()), sum(stable.values())


def count_tokens(result: Result, served: Served | None = None) -> bool:
    """Counts the tokens of a result's stored answers that have no count yet, and updates the result in place.

    Returns False if there are any and the tokenizer's vocabulary is not installed. `served` holds the answers as the
    tool gave them, before local paths became placeholders, and is counted instead where it has them.
    """
    waiting = [
        (repo, query)
        for repo, query in result.rows()
        if query.payloads and query.error is None and query.usage.tokens is None
    ]
    if not waiting:
        return True
    count = token_counter()
    if count is None:
        return False
    for repository, query in waiting:
        texts = (served or {}).get((repository.id, query.id))
        if texts is None:
            result.counted_later = True
            texts = [payload.text for payload in query.payloads]
        _count_query(query, texts, count)
    result.tokenizer = TOKENIZER
    derive_figures(result)
    return True
