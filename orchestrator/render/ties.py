"""The worst, expected and best that the quality figures could be, over all orders of the ties."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import astuple, dataclass

from orchestrator.compare.tie_ranges import QualityRanges, quality_ranges
from orchestrator.render.lineup import Named
from orchestrator.render.table import Phrase, Table, fraction, listed
from orchestrator.results.model import Result
from orchestrator.text import count_of

_BOUNDS = ["worst", "expected", "best"]


@dataclass(frozen=True)
class TieRanges:
    table: Table | None
    notes: list[str]


def ranges_of(result: Result) -> QualityRanges | None:
    return quality_ranges(
        (query for _, query in result.rows()), result.suite.limit, result.tool.score_tolerance
    )


def _note(ranges: QualityRanges) -> str:
    queries = count_of(ranges.queries, "query", "queries")
    note = f"a tie can move the expected hit in {f'{ranges.tied:,}' if ranges.tied else 'none'} of {queries}."
    if ranges.inexact:
        note += (
            f" These are estimates: {ranges.inexact:,} lack usable scores or tie deeper than was recorded."
        )
    return note


def tie_ranges(named: Sequence[Named]) -> TieRanges | None:
    """Platforms that differ only by ties have the same ranges, which are shown once."""
    platforms_of: dict[tuple[QualityRanges, str, int], list[str]] = {}
    for name, result in named:
        if ranges := ranges_of(result):
            platforms_of.setdefault((ranges, result.suite.id, result.suite.version), []).append(name)
    rows, notes = [], []
    for (ranges, _, _), names in platforms_of.items():
        who = "every platform" if len(names) == len(named) > 1 else listed(names, 3)
        notes.append(Phrase(f"On {who}, {_note(ranges)}"))
        if ranges.tied:
            shares = {"top1": ranges.top1, "top3": ranges.top3, "MRR": ranges.mrr}
            rows += [[who, metric, *map(fraction, astuple(each))] for metric, each in shares.items()]
            score = ranges.score
            rows.append([who, "score", f"{score.worst:.0f}", f"{score.expected:.1f}", f"{score.best:.0f}"])
    table = Table(["platform", "metric", *_BOUNDS], rows, _BOUNDS) if rows else None
    return TieRanges(table, list(notes)) if notes else None
