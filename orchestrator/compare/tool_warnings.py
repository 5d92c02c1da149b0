"""Finds the warnings that a tool gave for a query in only one of two results, on standard error or in its answer."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Literal

from orchestrator.compare.memo import Memo
from orchestrator.compare.model import ToolWarning
from orchestrator.conditions.base import Answer
from orchestrator.results.model import Payload
from orchestrator.results.payloads import pinned
from orchestrator.results.stderr import Messages
from orchestrator.worker.messages import LINE_LENGTH, MOST_LINES, distinct_lines, is_warning, steady_part

_MOST_OF_A_SIDE = 3
_MESSAGE_KEY = re.compile(
    r"warn|error|notice|(?<![a-z])notes?$|message|(?<![a-z])msg|hint|degraded|fallback|diagnostic",
    re.IGNORECASE,
)
_ANNOUNCED = re.compile(r"\W{0,4}(⚠|([\w.-]+: )?(\w*warning|warn|error|note|notice)[:\]])", re.IGNORECASE)


def _said_in_json(value: object, key: str = "", *, is_message: bool = False) -> Iterator[str]:
    """The messages in a JSON answer: values under keys such as `warning`, and sentences that read as warnings.

    Other lists are skipped, since they hold the hits, whose text comes from the corpus.
    """
    if isinstance(value, dict):
        for name, item in value.items():
            # A key that is no identifier may be the path of a hit, such as errors.py.
            is_message_key = name.isidentifier() and _MESSAGE_KEY.search(name) is not None
            yield from _said_in_json(item, name, is_message=is_message or is_message_key)
    elif isinstance(value, list):
        for item in value if is_message else ():
            yield from _said_in_json(item, key, is_message=True)
    elif isinstance(value, str):
        is_sentence = " " in value and "\n" not in value and len(value) <= LINE_LENGTH
        if value.strip() and (is_message or (is_sentence and is_warning(value))):
            yield f"{key}: {' '.join(value.split())}"
    elif is_message and value:
        yield f"{key}: {json.dumps(value)}"


def _said_in_text(answer: str, entries: Sequence[Payload]) -> Messages:
    try:
        lines = list(_said_in_json(json.loads(answer.removeprefix("\ufeff"))))
    except (ValueError, RecursionError):
        of_hits = {line.strip() for entry in entries for line in entry.text.splitlines()}
        lines = [
            line for line in answer.splitlines() if _ANNOUNCED.match(line) and line.strip() not in of_hits
        ]
    return Messages(distinct_lines(lines))


def _said_in_answer(side: Answer, known: Memo[Messages]) -> Messages:
    for payload in side.query.payloads:
        if payload.step == "search":
            inputs = pinned(payload), side.query.entries
            return known.get(
                (side.seen.repository.id, side.query.id), inputs, partial(_said_in_text, *inputs)
            )
    return Messages(kept="some")


def _wrote_to_stderr(side: Answer) -> bool:
    stderr = side.seen.repository.stderr
    return stderr is not None and (bool(stderr.shared.lines) or side.query.id in stderr.queries)


def _said_on_stderr(side: Answer) -> list[Messages]:
    """What the tool printed on standard error: [messages for the whole repository, messages for this query].

    Older results and failed searches record none. Their items are empty and marked as incomplete.
    """
    stderr, unknown = side.seen.repository.stderr, Messages(kept="some")
    if stderr is None:
        return [unknown, unknown]
    own = stderr.queries.get(side.query.id, unknown if side.query.error else Messages())
    # A result may be a stranger's, and need not have kept to the limits.
    return [
        Messages(
            distinct_lines(said.lines[:MOST_LINES]), "some" if len(said.lines) > MOST_LINES else said.kept
        )
        for said in (stderr.shared, own)
    ]


def _only_in(ours: list[Messages], theirs: list[Messages]) -> Iterator[str]:
    """Yields the tool's messages that one result (`ours`) has and the other (`theirs`) lacks.

    Some results store only warnings, or no messages at all. A message of a kind that `theirs` did not store is skipped,
    since the tool may have printed it there too.
    """
    known = {steady_part(line) for said in theirs for line in said.lines}
    for said, opposite in zip(ours, theirs, strict=True):
        for line in said.lines:
            would_be_kept = opposite.kept == "all" or (opposite.kept == "warnings" and is_warning(line))
            if would_be_kept and steady_part(line) not in known:
                yield line


def one_sided_warnings(base: Answer, other: Answer, known: Memo[Messages]) -> list[ToolWarning]:
    """The first few messages that the tool gave on only one side of a row, those that read as warnings first.

    `known` remembers the messages in the answers that were read before.
    """
    in_base, in_other = _said_in_answer(base, known), _said_in_answer(other, known)
    if not (in_base.lines or in_other.lines or _wrote_to_stderr(base) or _wrote_to_stderr(other)):
        return []
    sides: dict[Literal["base", "other"], Answer] = {"other": other, "base": base}
    stderr = {name: _said_on_stderr(side) for name, side in sides.items()}
    answers = {"base": [in_base], "other": [in_other]}
    warnings = []
    for name, opposite in zip(sides, reversed(sides), strict=True):
        found = [ToolWarning(name, "stderr", line) for line in _only_in(stderr[name], stderr[opposite])]
        found += [ToolWarning(name, "answer", line) for line in _only_in(answers[name], answers[opposite])]
        warnings += sorted(dict.fromkeys(found), key=_is_plain_line)[:_MOST_OF_A_SIDE]
    return sorted(warnings, key=_is_plain_line)


def _is_plain_line(warning: ToolWarning) -> bool:
    return not is_warning(warning.text)
