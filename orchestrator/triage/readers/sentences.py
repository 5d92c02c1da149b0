"""Token counts given in a sentence: "I get 25,220 tokens in total instead of 25,132"."""

import re

from orchestrator.triage.names import mentioned_repos, words
from orchestrator.triage.readers.headers import OWN, PUBLISHED
from orchestrator.triage.readers.numbers import read_number
from orchestrator.triage.report import Figure, Hints, Measure, Statement

_COUNT = re.compile(
    r"(?<![\w.,#/+−-])(?:\d{1,3}(?:[,.'’ ]\d{3})+|\d{1,4}(?:\.\d{1,2})?k|\d{3,12})(?![\w%/]|[.,-]\d)",
    re.IGNORECASE,
)
_MARKERS = re.compile(
    rf"\b(?:(?P<published>{PUBLISHED}|you|instead of|rather than|not|vs|versus|against|compared)"
    rf"|(?P<own>{OWN}|get|gives)|(?P<other>baseline|grep|read all))\b"
)
_NO_COUNT_BEFORE = re.compile(r"\b(by|build|issue|line|port|commit|in)$")
_NO_COUNT_AFTER = re.compile(
    r"(tokens? )?(more|fewer|less|higher|lower|off|files|symbols|queries|ms|rows|baseline)\b"
)
_PUBLISHED_AFTER = re.compile(r"(tokens )?(you|published|in (the|your) (readme|docs|table))\b")


def read_sentences(text: str, scope: Statement, hints: Hints) -> list[Statement]:
    """A row for each count that `text` gives, marked as the reporter's or the published one."""
    rows = []
    for sentence in re.split(r"(?<=[.!?]) ", text):
        said = f" {words(sentence)} "
        if not re.search(r"\b(tokens?|total)\b", said):
            continue
        repos = mentioned_repos(sentence, hints.repos)
        queries = [query for query in hints.queries if f" {words(query)} " in said]
        if len(repos) > 1 or len({words(query) for query in queries}) > 1:
            continue
        repo = repos[0] if repos else scope.repo
        measure: Measure = "stable_tokens" if " stable " in said else "tokens"
        for figure, published in _counts(sentence):
            row = Statement(
                scope.place, repo, queries[0] if queries else "", figures={measure: figure}, side=scope.side
            )
            row.side = "published" if published else row.side
            rows.append(row)
    return rows


def _counts(sentence: str) -> list[tuple[Figure, bool]]:
    counts, start = [], 0
    for match in _COUNT.finditer(sentence):
        before, after = (
            words(sentence[start : match.start()]),
            words(re.split("[,;(]", sentence[match.end() :][:60])[0]),
        )
        start = match.end()
        markers = [marker.lastgroup for marker in _MARKERS.finditer(before)]
        figure = read_number(match[0], "tokens")
        if (
            not figure
            or "other" in markers[-2:]
            or _NO_COUNT_BEFORE.search(before)
            or _NO_COUNT_AFTER.match(after)
        ):
            continue
        counts.append(
            (figure, markers[-1] == "published" if markers else bool(_PUBLISHED_AFTER.match(after)))
        )
    return counts
