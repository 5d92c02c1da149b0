"""The tables for results of several releases."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

from orchestrator.compare.labels import label_of
from orchestrator.compare.model import VERDICTS
from orchestrator.compare.trend import Step, Trend
from orchestrator.render.overview import figure_headers, figures
from orchestrator.render.row_tables import rank_change, token_change
from orchestrator.render.table import MAX_ROWS, Code, Table
from orchestrator.results.metric_table import metrics_of


@dataclass(frozen=True)
class TrendTables:
    title: str
    releases: Table
    changes: Table | None


def _count_changes(step: Step) -> str:
    counts = Counter(row.verdict for row in step.changed)
    return ", ".join(f"{counts[verdict]:,} {verdict}" for verdict in VERDICTS if counts[verdict]) or "none"


def trend_tables(trend: Trend) -> TrendTables:
    first = trend.steps[0]
    metrics = metrics_of(*(step.result for step in trend.steps))
    numeric = figure_headers(metrics)
    releases = [
        [
            label_of(step.result, step.release),
            *figures(metrics, step.result),
            "" if step is first else _count_changes(step),
        ]
        for step in trend.steps
    ]
    changed = [(row, step) for step in trend.steps for row in step.changed]
    # A release that adds a field moves every payload; those rows must not bury the changes in retrieval.
    changed.sort(key=lambda each: (each[0].verdict != "real-change", each[0].verdict == "same-hits"))
    changes = [
        [row.repo, Code(row.query), step.release, row.verdict, rank_change(row), token_change(row)]
        for row, step in changed[:MAX_ROWS]
    ]
    headers = ["repository", "query", "changed in", "verdict", "expected hit", "token change"]
    suite = first.result.suite
    return TrendTables(
        f"Trend of {trend.tool} on {first.result.platform.label}, {suite.id} v{suite.version}",
        Table(["release", *numeric, "rows changed"], releases, numeric).without_empty_columns(),
        Table(headers, changes, left_out=len(changed) - len(changes)).without_empty_columns()
        if changes
        else None,
    )
