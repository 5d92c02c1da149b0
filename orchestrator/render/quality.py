"""Formats metrics as table cells, and builds their table by mode, category and language."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from orchestrator.render.table import Cells, Figure, Table, fraction, whole
from orchestrator.results.breakdown import FACETS, mean_over_languages, queries_by
from orchestrator.results.metric_table import STANDARD, Metric, figures_of, metrics_of
from orchestrator.results.model import RepositoryResult, Result


def figures_in(metrics: Sequence[Metric], scope: Result | RepositoryResult) -> dict[str, float]:
    """Each metric's mean in a result or repository, by name.

    top1, top3, MRR and score are read as stored, and not recomputed.
    """
    if scope.quality is None:
        return {}
    figures = {metric.name: getattr(scope.quality, metric.name) for metric in metrics if metric in STANDARD}
    if others := [metric for metric in metrics if metric not in STANDARD]:
        queries = [query for _, query in scope.rows()] if isinstance(scope, Result) else scope.queries
        figures |= figures_of(others, queries)
    return figures


def metric_cell(metric: Metric, value: float | None) -> str:
    return fraction(value) if metric.measure.is_fraction or value is None else Figure(f"{value:.0f}")


def metric_cells(metrics: Sequence[Metric], figures: Mapping[str, float]) -> Cells:
    return {metric.title: metric_cell(metric, figures.get(metric.name)) for metric in metrics}


def breakdown_table(result: Result) -> Table:
    """The table of metrics by the queries' mode, category and language.

    A grouping with only one value, such as language when all is Python, is left out.
    """
    metrics = metrics_of(result)
    groups = {facet: found for facet in FACETS if len(found := queries_by(facet, result)) > 1}

    def line(facet: str, value: str, count: int | None, figures: Mapping[str, float]) -> Cells:
        return {"by": facet, "value": value, "queries": whole(count), **metric_cells(metrics, figures)}

    lines = [
        line(facet, value, len(queries), figures_of(metrics, queries))
        for facet, found in groups.items()
        for value, queries in found.items()
    ]
    if "language" in groups and (means := mean_over_languages(metrics, result)):
        lines.append(line("language", "mean over languages", None, means))
    return Table.of(lines)
