"""Breaks a result's metrics down by the queries' mode and category, and by the repositories' language."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from statistics import fmean

from orchestrator.results.metric_table import Metric, figures_of
from orchestrator.results.model import QueryResult, RepositoryResult, Result

FACETS: dict[str, Callable[[RepositoryResult, QueryResult], str]] = {
    "mode": lambda repository, query: query.mode,
    "category": lambda repository, query: query.category,
    "language": lambda repository, query: repository.language,
}


def queries_by(facet: str, result: Result) -> dict[str, list[QueryResult]]:
    """Groups the labelled queries by their mode, category or language. Those without one are left out."""
    groups: dict[str, list[QueryResult]] = {}
    for repository, query in result.rows():
        if query.is_labelled and (value := FACETS[facet](repository, query)):
            groups.setdefault(value, []).append(query)
    return dict(sorted(groups.items()))


def mean_over_languages(metrics: Sequence[Metric], result: Result) -> dict[str, float]:
    """Each metric's mean over languages, each language being the mean of its repositories.

    Empty if any labelled repository has no language.
    """
    labelled = [
        repository
        for repository in result.repositories
        if any(query.is_labelled for query in repository.queries)
    ]
    if result.quality is None or not all(repository.language for repository in labelled):
        return {}
    by_language: dict[str, list[dict[str, float]]] = {}
    for repository in labelled:
        figures = figures_of(metrics, repository.queries, rounded=False)
        by_language.setdefault(repository.language, []).append(figures)
    # A repository that failed has no figures, and counts as missing everything.
    return {
        metric.name: metric.as_published(
            fmean(fmean(means.get(metric.name, 0) for means in group) for group in by_language.values())
        )
        for metric in metrics
    }
