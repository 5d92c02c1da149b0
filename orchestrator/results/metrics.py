"""Quality, timing and token figures, derived from the rows that a result records."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from statistics import fmean

import msgspec

from orchestrator.results.metric_table import STANDARD, figures_of_outcomes
from orchestrator.results.model import Coverage, Quality, QueryResult, Result, Timing, Usage
from orchestrator.results.targets import Outcome, Targets


def coverage_of(repositories: int, query_modes: Iterable[str]) -> Coverage:
    modes = Counter(query_modes)
    return Coverage(repositories, modes.total(), dict(sorted(modes.items())))


def quality_of(queries: Iterable[QueryResult]) -> Quality | None:
    """Computes top1, top3, MRR and score over the labelled queries.

    A failed query counts as a miss, so failing never raises them.
    """
    return _quality([(query, Targets(query).outcome(query.hits)) for query in queries if query.is_labelled])


def _quality(labelled: Sequence[tuple[QueryResult, Outcome]]) -> Quality | None:
    figures = figures_of_outcomes(STANDARD, labelled)
    return msgspec.convert({**figures, "queries": len(labelled)}, Quality) if figures else None


def _mean(samples: Iterable[float | None]) -> float | None:
    present = [sample for sample in samples if sample is not None]
    return round(fmean(present), 3) if present else None


def usage_of(queries: Iterable[QueryResult]) -> Usage:
    """Sums the bytes and tokens of the queries that were answered. A sum is None if any of them lacks that count."""
    rows = [msgspec.structs.astuple(query.usage) for query in queries if query.error is None]
    return Usage(*(None if None in column else sum(column) for column in zip(*rows, strict=True)))


def derive_figures(result: Result) -> None:
    """Computes, in place, the ranks, metrics, token totals and mean timings that follow from a result's rows."""
    labelled: list[tuple[QueryResult, Outcome]] = []
    for repository in result.repositories:
        first = len(labelled)
        for query in repository.queries:
            outcome = Targets(query).outcome(query.hits)
            query.top_hit = query.hits[0].location if query.hits else None
            query.observed_rank = outcome.finds[0].rank if outcome.finds else None
            if query.is_labelled:
                labelled.append((query, outcome))
        repository.quality = _quality(labelled[first:])
        repository.usage = usage_of(repository.queries)
        repository.timing = Timing(
            _mean(repository.cold_index_ms),
            _mean(repository.warm_index_ms),
            _mean(_mean(query.search_ms) for query in repository.queries),
            _mean(repository.batch_ms),
        )
    queries = [query for _, query in result.rows()]
    result.quality = _quality(labelled)
    result.usage = usage_of(queries)
    result.timing = Timing(
        _mean(repository.timing.cold_index_ms for repository in result.repositories),
        _mean(repository.timing.warm_index_ms for repository in result.repositories),
        _mean(repository.timing.warm_search_ms for repository in result.repositories),
        _mean(repository.timing.batch_ms for repository in result.repositories),
    )
