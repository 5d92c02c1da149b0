"""The table of each metric's worst, expected and best value over all orders of the ties."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from orchestrator.compare.labels import LabelledResult, listed, names_by_fact
from orchestrator.compare.memo import Memo
from orchestrator.compare.tie_ranges import QualityRanges, RowFigures, ranges_of
from orchestrator.compare.trend import benchmarks
from orchestrator.render.quality import metric_cell
from orchestrator.render.table import Phrase, Table
from orchestrator.text import count_of

_BOUNDS = ["worst", "expected", "best"]


@dataclass(frozen=True)
class TieRanges:
    table: Table | None
    notes: list[str]


def _note(ranges: QualityRanges) -> str:
    queries = count_of(ranges.queries, "query", "queries")
    kind = "recorded " * bool(ranges.inexact)
    note = f"A {kind}tie can move the expected hit in {f'{ranges.tied:,}' if ranges.tied else 'none'} of {queries}."
    if ranges.inexact:
        note += (
            f" Not exact in {ranges.inexact:,}: a tie too deep to work out gives only bounds, "
            "and a list whose scores do not show its ties is taken as observed."
        )
    return note


def tie_ranges(named: Sequence[LabelledResult]) -> TieRanges | None:
    """The table and notes on how far tie order could move each metric.

    Platforms with equal ranges share their lines.
    """
    groups = benchmarks([result for _, result in named])
    benchmark_of = {id(result): number for number, group in enumerate(groups) for result in group}
    known = Memo[RowFigures]()
    found = ((name, (ranges_of(result, known), benchmark_of[id(result)])) for name, result in named)
    rows, notes = [], []
    for (ranges, _), names in names_by_fact(found).items():
        if ranges is None:
            continue
        who = "all" if len(names) == len(named) > 1 else listed(names, 3)
        notes.append(Phrase(_note(ranges) if len(names) == len(named) else f"{who}: {_note(ranges)}"))
        for metric, span in ranges.by_metric if ranges.tied else ():
            # Rounded alike, so that the expected value never seems to lie outside the other two.
            expected = span.expected if metric.measure.is_fraction else math.floor(span.expected + 0.5)
            figures = (metric_cell(metric, value) for value in (span.worst, expected, span.best))
            rows.append([who, metric.title, *figures])
    table = Table(["platform", "metric", *_BOUNDS], rows, _BOUNDS) if rows else None
    return TieRanges(table, list(notes)) if notes else None
