"""Names the fields that differ between two answers to a query, and counts the tokens that this accounts for."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import Any

from orchestrator.compare.model import Cause, Row
from orchestrator.compare.rankings import Side, sides
from orchestrator.results.model import Payload, QueryResult
from orchestrator.results.payloads import pinned
from orchestrator.results.scores import equal_scores

LINE_ORDER = "order of lines"
# Three digits make a token, so a counter of up to 15 digits adds at most four to an answer.
COUNTER_WIDTH = 4
_ABSENT = object()
_NUMBER = re.compile(r"((?<![\w.])-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?(?!\w|\.\d))", re.ASCII)
# The tokenizer takes digits in threes, and a sign together with the mark before it.
_NUMBER_TOKEN = re.compile(r"\d{1,3}|[.eE]|(?<=[eE])[-+]")


def _differing_paths(first: Any, second: Any, path: str) -> Iterator[str]:
    if isinstance(first, dict) and isinstance(second, dict):
        for key in {**first, **second}:
            yield from _differing_paths(first.get(key, _ABSENT), second.get(key, _ABSENT), f"{path}.{key}")
    elif isinstance(first, list) and isinstance(second, list):
        for one, another in zip_longest(first, second, fillvalue=_ABSENT):
            yield from _differing_paths(one, another, f"{path}[]")
    elif first != second:
        yield path


def _with_digits_of(model: str, text: str, side: Side) -> tuple[str, int]:
    """Returns `text` with its numbers rounded as in `model`, another answer, and the number of tokens that this saves.

    For example, 0.30000001 becomes 0.3 if `model` has 0.3 in the same position. A number is replaced only if the two
    agree within `side.tolerance`, or if both are noise around zero (below `side.floor`).
    """
    parts, saved = _NUMBER.split(text), 0
    for index, ours in zip(range(1, len(parts), 2), _NUMBER.findall(model), strict=False):
        theirs = parts[index]
        one, another = float(ours), float(theirs)
        is_noise = max(abs(one), abs(another)) < side.floor and bool(one % 1 or another % 1)
        if one != another and (is_noise or equal_scores(one, another, side.tolerance)):
            parts[index] = ours
            saved += len(_NUMBER_TOKEN.findall(theirs)) - len(_NUMBER_TOKEN.findall(ours))
    return "".join(parts), saved


def _names_of_changes(step: str, one: str, another: str) -> list[str]:
    try:
        paths = list(_differing_paths(json.loads(one), json.loads(another), step))
    except (ValueError, RecursionError):
        is_reordered = sorted(one.splitlines()) == sorted(another.splitlines()) != []
        is_same_lines = one.splitlines() == another.splitlines()
        return [f"{step} {'line ends' if is_same_lines else LINE_ORDER if is_reordered else 'text'}"]
    return paths or [f"{step} layout"]


def _changes(pairs: Iterable[tuple[Payload, Payload]], side: Side) -> Iterator[tuple[list[str], int, int]]:
    """Compares pairs of payloads, and yields (names of changed fields, tokens, rounding tokens) for each that differs.

    `tokens` is the change in stable tokens, and the last is the part of it that comes from numbers rounded another way.
    """
    for first, second in pairs:
        one, another = pinned(first), pinned(second)
        if one != another:
            another, noise = _with_digits_of(one, another, side)
            before, after = first.stable_tokens, second.stable_tokens
            tokens = 0 if before is None or after is None else after - before
            if one == another:
                yield [], tokens, tokens
            else:
                yield _names_of_changes(first.step, one, another), tokens, 0 if after is None else noise


def moved_in_payloads(base: QueryResult, other: QueryResult, side: Side) -> tuple[list[str], int]:
    """Compares the text that the tool returned for a query in two results, and names the fields that differ.

    Also returns the change in stable tokens due to numbers rounded another way, going by the tolerance of `side`.
    Returns [] and 0 if either result stored no text, as in a result from another benchmark program.
    """
    changes = list(_changes(zip(base.payloads, other.payloads, strict=False), side))
    moved = [name for names, _, _ in changes for name in names]
    if base.payloads and other.payloads and len(base.payloads) != len(other.payloads):
        moved.append("number of fetches")
    return list(dict.fromkeys(moved)), sum(noise for _, _, noise in changes)


def moved_in_hits(base: Side, other: Side, tolerance: float) -> list[str]:
    """Returns ["score"], the name of the changed field, if a hit has different scores in two answers, or else [].

    Only hits within the suite's limit in both answers count. Scores that agree within `tolerance` are equal.
    """
    theirs = other.known if other.deep is other.hits else dict(zip(other.keys, other.scores, strict=True))
    pairs = zip(base.scores, map(theirs.get, base.keys), strict=True)
    is_rescored = any(a != b and None not in (a, b) and not equal_scores(a, b, tolerance) for a, b in pairs)
    return ["score"] if is_rescored else []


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
    """Compares the text that the tool gave for each hit that is in both answers, such as the hit's fetched content.

    Returns the names of the fields that differ, and the change in stable tokens, not counting numbers that were only
    rounded another way. `sides` holds the hits of `base` and of `other`, prepared for comparing.
    """
    ours, theirs = _parts_by_hit(base, sides[0].keys), _parts_by_hit(other, sides[1].keys)
    changes = list(_changes(((ours[key], theirs[key]) for key in ours if key in theirs), sides[0]))
    moved = dict.fromkeys(name for names, _, _ in changes for name in names)
    return list(moved), sum(tokens - noise for _, tokens, noise in changes)


def volatile_causes(base: QueryResult, other: QueryResult, noise: int) -> list[Cause]:
    """Names the clock, counter or paths that make two otherwise equal answers cost different numbers of tokens.

    `noise` is the part of that difference, in tokens, that numbers rounded another way already explain.
    """
    ours, theirs = base.usage.tokens, other.usage.tokens
    if ours is None or theirs is None or ours + noise == theirs:
        return []
    widened: dict[str, set[str]] = {}
    changed: dict[str, set[str]] = {}
    for first, second in zip(base.payloads, other.payloads, strict=False):
        for one, another in zip(first.volatile, second.volatile, strict=False):
            before, after = first.text[one.start : one.end], second.text[another.start : another.end]
            if before != after:
                found = changed if _shape(before) == _shape(after) else widened
                found.setdefault("counter" if one.kind == "counter" else "clock", set()).add(one.field)
    delta = f"{theirs - ours - noise:+} tokens"
    causes = [
        Cause(name, detail=f"{delta}: {', '.join(sorted(f))}")
        for name, f in sorted((widened or changed).items())
    ]
    has_paths = any("<root>" in payload.text or "<home>" in payload.text for payload in base.payloads)
    return causes + (
        [Cause("paths", detail=f"{delta}: the payload holds the run's paths")] if has_paths else []
    )


def _shape(value: str) -> str:
    """Replaces every digit with 0, so "12.5ms" gives "00.0ms".

    Values that are equal after this cost the same number of tokens: up to three digits make a token, whichever they
    are.
    """
    return "".join("0" if character.isdigit() else character for character in value)


def counts_follow_the_answers(row: Row, limit: int, tolerance: float) -> bool:
    """Whether the stored token counts of a row's two equal answers are believable. If not, a result file was edited.

    The counts may differ only by what the timings, counters and rounded numbers in the answers can account for. Numbers
    that agree within `tolerance` count as rounded. `limit` is the suite's number of hits for a query.
    """
    assert row.base is not None and row.other is not None
    kinds = [span.kind for payload in row.base.payloads for span in payload.volatile]
    side = sides(row.base, row.other, limit, tolerance)[0]
    noise, ours, theirs = moved_in_payloads(row.base, row.other, side)[1], row.base.usage, row.other.usage
    counts = (
        (ours.tokens, theirs.tokens, len(kinds)),
        (ours.stable_tokens, theirs.stable_tokens, kinds.count("stamp")),
    )
    return all(a is None or b is None or abs(b - a - noise) <= COUNTER_WIDTH * n for a, b, n in counts)
