"""The tables for results of several releases."""

from __future__ import annotations

from dataclasses import dataclass

from orchestrator.compare.labels import label_of
from orchestrator.compare.trend import Step, Trend
from orchestrator.render.overview import figure_cells
from orchestrator.render.row_tables import count_verdicts, row_cells
from orchestrator.render.table import Table
from orchestrator.results.metric_table import metrics_of


@dataclass(frozen=True)
class TrendTables:
    title: str
    releases: Table
    changes: Table


def trend_tables(trend: Trend) -> TrendTables:
    first = next(step for step in trend.steps if step.result.has_measurements)

    def changes(step: Step) -> str:
        if not step.result.has_measurements:
            return "failed"
        return "" if step is first else count_verdicts(step.changed) or "none"

    metrics = metrics_of(*(step.result for step in trend.steps))
    releases = [
        {
            "release": label_of(step.result, step.release),
            **figure_cells(metrics, step.result),
            "rows changed": changes(step),
        }
        for step in trend.steps
    ]
    changed = [(row, step) for step in trend.steps for row in step.changed]
    # A release that adds a field moves every payload; those rows must not bury the changes in retrieval.
    changed.sort(key=lambda change: (change[0].verdict != "real-change", change[0].verdict == "same-hits"))
    suite, order = first.result.suite, "" if trend.is_ordered else ", in the order measured"
    return TrendTables(
        f"Trend of {trend.tool} on {first.result.platform.label}, {suite.id} v{suite.version}{order}",
        Table.of(releases, most=None),
        Table.of([row_cells(row, " or ".join(step.candidates(row))) for row, step in changed]),
    )
