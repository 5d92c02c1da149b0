"""Finds the values in a tool's answer that change from run to run, such as timings, and sets them to 0."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping

from orchestrator.results.model import Payload, Span, VolatileKind

_JSON = json.JSONDecoder()


def _json_spans(text: str, fields: Mapping[str, VolatileKind]) -> Iterator[Span]:
    # A quote inside a JSON string is escaped, so source code in a payload cannot be mistaken for a key.
    names = "|".join(map(re.escape, fields))
    for key in re.finditer(rf'(?<!\\)"({names})"\s*:\s*', text):
        try:
            _, end = _JSON.raw_decode(text, key.end())
        except (ValueError, RecursionError):
            continue
        yield Span(key[1], fields[key[1]], key.end(), end)


def find_volatile(text: str, fields: Mapping[str, VolatileKind], patterns: Mapping[str, str]) -> list[Span]:
    """Finds the positions in a tool's answer, `text`, of the values that change from run to run, such as timings.

    `fields` names those values. Each is a JSON key at any depth, unless `patterns` holds a regular expression for it.
    """
    keys = {name: kind for name, kind in fields.items() if name not in patterns}
    spans = list(_json_spans(text, keys)) if keys else []
    for name, pattern in patterns.items():
        for found in re.finditer(pattern, text, re.MULTILINE):
            start, end = found.span(1 if found.re.groups else 0)
            if start < end:
                spans.append(Span(name, fields[name], start, end))
    disjoint: list[Span] = []
    for span in sorted(spans, key=lambda span: (span.start, -span.end)):
        if not disjoint or span.start >= disjoint[-1].end:
            disjoint.append(span)
    return disjoint


def pinned(payload: Payload, *, keep_stamps: bool = False) -> str:
    """A tool's answer with each value that changes from run to run set to 0, so that two runs can be compared.

    Those are the timings, counters and dates (stamps) that the tool's definition declares. `keep_stamps` leaves the
    dates as they are.
    """
    if not payload.volatile:
        return payload.text
    text, parts, position = payload.text, [], 0
    for span in payload.volatile:
        if not (keep_stamps and span.kind == "stamp"):
            parts.append(text[position : span.start])
            position = span.end
    parts.append(text[position:])
    return "0".join(parts)
