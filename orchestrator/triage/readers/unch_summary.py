"""The lines of unch's console and Markdown summaries that are no table and no setting."""

import re
from dataclasses import replace

from orchestrator.triage.readers.numbers import read_number
from orchestrator.triage.report import Figure, Measure, Statement

# The bullet between fields is garbled by some consoles, so nothing depends on it.
_REPOSITORY = re.compile(r"(?:[-*] )?(\S+) \[[^\[\]]*\] \S{1,3} \d+ queries", re.IGNORECASE)
_MISS = re.compile(
    r"(?:[-*] )?(\S+) / (\S+?)(?: \([^()]*\))?: expected .*?, got (no hits|\S+:\d+)(.*)", re.IGNORECASE
)
_QUALITY_LINE = re.compile(r"(?:[-*] )?quality:|.*\bmrr ?=", re.IGNORECASE)
_INDEX_LINE = re.compile(r"latest index", re.IGNORECASE)
_FIGURES: dict[Measure, str] = {
    "score": r"(\d+) ?/ ?100",
    "top1": r"top1 ?= ?([\d.,]*\d)",
    "top3": r"top3 ?= ?([\d.,]*\d)",
    "mrr": r"mrr ?= ?([\d.,]*\d)",
    "symbols": r"([\d,]+) symbols",
    "files": r"([\d,]+) files",
}


def repository_heading(text: str) -> str:
    match = _REPOSITORY.match(text)
    return match[1] if match else ""


def read_summary_line(text: str, scope: Statement) -> Statement | None:
    if miss := _MISS.match(text):
        repo, query, top_hit, rest = miss.groups()
        return replace(
            scope,
            repo=repo,
            query=query,
            top_hit=top_hit if ":" in top_hit else "",
            figures={"rank": Figure(_rank_in(rest.lower()))},
        )
    if not _QUALITY_LINE.match(text) and not _INDEX_LINE.match(text):
        return None
    figures = {
        measure: figure
        for measure, pattern in _FIGURES.items()
        if (match := re.search(pattern, text.lower())) and (figure := read_number(match[1], measure))
    }
    return replace(scope, figures=figures) if figures else None


def _rank_in(text: str) -> int:
    """The console prints the rank, and the Markdown summary its reciprocal. 0 stands for a miss."""
    if rank := re.search(r"rank (\d{1,6})", text):
        return int(rank[1])
    reciprocal = re.search(r"\brr ?= ?(0\.\d{1,6})", text)
    return round(1 / float(reciprocal[1])) if reciprocal and float(reciprocal[1]) else 0
