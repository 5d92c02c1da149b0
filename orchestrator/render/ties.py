"""The worst, expected and best that the quality figures could be, over all orders of the ties."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import astuple, dataclass

from orchestrator.compare.labels import LabelledResult
from orchestrator.compare.tie_ranges import QualityRanges, quality_ranges
from orchestrator.compare.trend import benchmarks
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
    note = f"A tie can move the expected hit in {f'{ranges.tied:,}' if ranges.tied else 'none'} of {queries}."
    if ranges.inexact:
        note += f" An estimate: in {ranges.inexact:,}, scores are lacking or a tie is deeper than recorded."
    return note


def tie_ranges(named: Sequence[LabelledResult]) -> TieRanges | None:
    """Platforms that differ only by ties have the same ranges, which are shown once."""
    groups = benchmarks([result for _, result in named])
    benchmark_of = {id(result): number for number, group in enumerate(groups) for result in group}
    platforms_of: dict[tuple[QualityRanges, int], list[str]] = {}
    for name, result in named:
        if ranges := ranges_of(result):
            platforms_of.setdefault((ranges, benchmark_of[id(result)]), []).append(name)
    rows, notes = [], []
    for (ranges, _), names in platforms_of.items():
        who = "all" if len(names) == len(named) > 1 else listed(names, 3)
        notes.append(Phrase(_note(ranges) if len(names) == len(named) else f"{who}: {_note(ranges)}"))
        if ranges.tied:
            shares = {"top1": ranges.top1, "top3": ranges.top3, "MRR": ranges.mrr}
            rows += [[who, metric, *map(fraction, astuple(each))] for metric, each in shares.items()]
            score = ranges.score
            rows.append([who, "score", f"{score.worst:.0f}", f"{score.expected:.1f}", f"{score.best:.0f}"])
    table = Table(["platform", "metric", *_BOUNDS], rows, _BOUNDS) if rows else None
    return TieRanges(table, list(notes)) if notes else None
