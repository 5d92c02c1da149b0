"""Naming what moved in the payloads of a row."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Any

from orchestrator.compare.model import Cause
from orchestrator.compare.rankings import Side
from orchestrator.results.model import Payload, QueryResult
from orchestrator.results.payloads import pinned
from orchestrator.results.scores import equal_scores

LINE_ORDER = "order of lines"
_ABSENT = object()


def _differing_paths(first: Any, second: Any, path: str) -> Iterator[str]:
    if isinstance(first, dict) and isinstance(second, dict):
        for key in {**first, **second}:
            yield from _differing_paths(first.get(key, _ABSENT), second.get(key, _ABSENT), f"{path}.{key}")
    elif isinstance(first, list) and isinstance(second, list):
        for one, another in zip_longest(first, second, fillvalue=_ABSENT):
            yield from _differing_paths(one, another, f"{path}[]")
    elif first != second:
        yield path


def _moved_in(first: Payload, second: Payload) -> list[str]:
    if first.text == second.text and first.volatile == second.volatile:
        return []
    one, another = pinned(first), pinned(second)
    if one == another:
        return []
    try:
        paths = list(_differing_paths(json.loads(one), json.loads(another), first.step))
    except (ValueError, RecursionError):
        is_reordered = sorted(one.splitlines()) == sorted(another.splitlines()) != []
        is_same_lines = one.splitlines() == another.splitlines()
        return [f"{first.step} {'line ends' if is_same_lines else LINE_ORDER if is_reordered else 'text'}"]
    return paths or [f"{first.step} layout"]


def moved_in_payloads(base: QueryResult, other: QueryResult) -> list[str]:
    """Nothing if a side has no payloads, as a result from another harness does not."""
    if not base.payloads or not other.payloads:
        return []
    moved = [name for pair in zip(base.payloads, other.payloads, strict=False) for name in _moved_in(*pair)]
    if len(base.payloads) != len(other.payloads):
        moved.append("number of fetches")
    return list(dict.fromkeys(moved))


def moved_in_hits(base: Side, other: Side, tolerance: float) -> list[str]:
    """What moved in the hits that both sides show."""
    moved = {}
    theirs = dict(zip(other.keys, other.hits, strict=True))
    for key, hit in zip(base.keys, base.hits, strict=True):
        there = theirs.get(key, hit)
        if there == hit:
            continue
        if there.path != hit.path or there.line != hit.line:
            moved["location"] = True
        if None not in (hit.score, there.score) and not equal_scores(hit.score, there.score, tolerance):
            moved["score"] = True
    return list(moved)


def _parts_by_hit(query: QueryResult, keys: Sequence[str]) -> dict[tuple[str, str], Payload]:
    parts = (*query.entries, *query.payloads)
    return {
        (part.step, keys[part.hit]): part
        for part in parts
        if part.hit is not None and 0 <= part.hit < len(keys)
    }


def moved_in_shared_hits(
    base: QueryResult, other: QueryResult, sides: tuple[Side, Side]
) -> tuple[list[str], int]:
    """The fields that moved in the payloads of hits that both sides show, and the stable tokens of that."""
    theirs = _parts_by_hit(other, sides[1].keys)
    moved, tokens = [], 0
    for key, part in _parts_by_hit(base, sides[0].keys).items():
        there = theirs.get(key)
        if there is not None and (names := _moved_in(part, there)):
            moved += names
            if part.stable_tokens is not None and there.stable_tokens is not None:
                tokens += there.stable_tokens - part.stable_tokens
    return list(dict.fromkeys(moved)), tokens


def volatile_causes(base: QueryResult, other: QueryResult) -> list[Cause]:
    """Why two payloads that are the same once pinned still cost different numbers of tokens."""
    if base.usage.tokens is None or other.usage.tokens is None or base.usage.tokens == other.usage.tokens:
        return []
    widened: dict[str, set[str]] = {}
    changed: dict[str, set[str]] = {}
    for first, second in zip(base.payloads, other.payloads, strict=False):
        for one, another in zip(first.volatile, second.volatile, strict=False):
            before, after = first.text[one.start : one.end], second.text[another.start : another.end]
            if before != after:
                found = changed if _shape(before) == _shape(after) else widened
                found.setdefault("counter" if one.kind == "counter" else "clock", set()).add(one.field)
    delta = f"{other.usage.tokens - base.usage.tokens:+} tokens"
    causes = [
        Cause(name, detail=f"{delta}: {', '.join(sorted(f))}")
        for name, f in sorted((widened or changed).items())
    ]
    has_paths = any("<root>" in payload.text or "<home>" in payload.text for payload in base.payloads)
    return causes + (
        [Cause("paths", detail=f"{delta}: the payload holds the run's paths")] if has_paths else []
    )


def _shape(value: str) -> str:
    """Digits are tokenized in threes whatever they are, so only a value's shape changes its cost."""
    return "".join("0" if character.isdigit() else character for character in value)
