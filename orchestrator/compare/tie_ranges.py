"""The range of each metric over all the orders in which ties could be broken, for one query and for a suite."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial

from orchestrator.compare.file_orders import FileRanking, TiedFile, TiedFiles, range_over_file_orders
from orchestrator.compare.memo import Memo
from orchestrator.compare.rankings import Side
from orchestrator.compare.tie_orders import OpenEnd, Range, TiedHits, TiedRanking, range_over_orders
from orchestrator.results.hit_lists import has_scores, remembered
from orchestrator.results.metric_table import STANDARD, Metric, metrics_of
from orchestrator.results.model import Hit, QueryResult, Result
from orchestrator.results.scores import certain_tie_start, end_of_tie
from orchestrator.results.targets import Targets

# One query's worst, expected and best value of each metric, and whether those are exact. Plain tuples count quickest.
RowFigures = tuple[tuple[float, float, float, bool], ...]


@dataclass(frozen=True)
class QualityRanges:
    """The range of each metric's mean over all the orders in which ties could be broken.

    `tied` counts the queries whose figures a tie can move. `inexact` counts the queries whose range is not exact. If a
    tie runs past the recorded hits or has too many orders, the range is only a bound. If a query has no usable scores,
    its observed figures are used.
    """

    by_metric: tuple[tuple[Metric, Range], ...]
    queries: int
    tied: int
    inexact: int

    def __getitem__(self, wanted: Metric) -> Range:
        return next(span for metric, span in self.by_metric if metric.key == wanted.key)


def _tied_ranking(side: Side, targets: Targets, is_closed: bool) -> TiedRanking:
    ties: list[TiedHits] = []
    unmet, start = set(range(len(targets.grades))), 0
    candidates = dict(targets.candidates(side.deep))
    upcoming, wanted = iter(candidates), -1
    while unmet and start < len(side.hits):
        if wanted < start:
            # Only a tie with a hit that may meet a target can matter, and the last, which may be open.
            wanted = next((index for index in upcoming if index >= start), len(side.deep) - 1)
            start = certain_tie_start(side.deep_scores, wanted, start, side.tolerance)
            continue
        end = end_of_tie(side.deep_scores, start, side.tolerance)
        tied = (candidates[index] for index in range(start, end) if index in candidates)
        useful = [tuple(sorted(met)) for hit in tied if (met := targets.met_by(hit) & unmet)]
        tie = TiedHits(start, end - start, tuple(sorted(useful)))
        if end == len(side.deep) and not is_closed:
            open_end = OpenEnd(tuple(sorted(unmet)), targets.most_in_one_file)
            return TiedRanking(targets.grades, len(side.hits), (*ties, tie), open_end)
        if tie.useful:
            ties.append(tie)
            unmet -= tie.targets
        start = end
    return TiedRanking(targets.grades, len(side.hits), tuple(ties))


def _file_ranking(side: Side, targets: Targets, is_closed: bool) -> FileRanking:
    ties: list[TiedFiles] = []
    unmet, seen, start = set(range(len(targets.grades))), set[str](), 0
    open_end = None
    while start < len(side.hits):
        end = end_of_tie(side.deep_scores, start, side.tolerance)
        if end == len(side.deep) and not is_closed:
            open_end = OpenEnd(tuple(sorted(unmet)), targets.most_in_one_file)
        hits_in = Counter(hit.path for hit in side.deep[start:end] if hit.path not in seen)
        files = sorted(
            TiedFile(tuple(sorted(targets.met_by(Hit(path)) & unmet)), hits) for path, hits in hits_in.items()
        )
        ties.append(TiedFiles(start, end - start, tuple(files)))
        unmet.difference_update(*(file.meets for file in files))
        seen.update(hits_in)
        start = end
    return FileRanking(targets.grades, len(side.hits), tuple(ties), open_end)


def row_ranges(metrics: Sequence[Metric], query: QueryResult, limit: int, tolerance: float) -> list[Range]:
    """Each metric's worst, expected and best value, unrounded, over the orders of one labelled query's tied hits.

    Without usable scores the ties are unknown, so the observed value is given and marked as not exact.
    """
    targets, ranking = Targets(query), query.ranking
    anew = partial(_row_ranges, metrics, query, targets, limit, tolerance)
    if ranking is None or ranking.hits is not query.hits:
        return anew()
    key = "ranges", tuple(metrics), targets.key, limit, tolerance, ranking.depth, ranking.exhausted
    return remembered(query.hits, key, anew)


def _row_ranges(
    metrics: Sequence[Metric], query: QueryResult, targets: Targets, limit: int, tolerance: float
) -> list[Range]:
    side = Side("", query, limit, tolerance)
    if query.hits and (not side.is_coherent or side.direction is None):
        observed = (metric.of(query) or 0.0 for metric in metrics)
        return [Range(value, value, value, is_exact=False, is_observed=True) for value in observed]
    # A run file is all that there is to order, wherever its system cut the list.
    is_closed = side.exhausted or (query.ranking is not None and query.ranking.depth == 0)
    if query.score_by == "file":
        files = _file_ranking(side, targets, is_closed)
        return [range_over_file_orders(metric, files) for metric in metrics]
    ranking = _tied_ranking(side, targets, is_closed)
    return [range_over_orders(metric, ranking) for metric in metrics]


def _row_figures(metrics: Sequence[Metric], query: QueryResult, limit: int, tolerance: float) -> RowFigures:
    spans = row_ranges(metrics, query, limit, tolerance)
    return tuple([(span.worst, span.expected, span.best, span.is_exact) for span in spans])


def _mean(metric: Metric, index: int, rows: Counter[RowFigures]) -> Range:
    """The worst, expected and best mean of `metric` over the queries, depending on how ties are broken.

    `rows` counts how many queries have each tuple of figures. `index` is the position of `metric` in those tuples.
    """
    counts: Counter[tuple[float, ...]] = Counter()
    for row, count in rows.items():
        counts[row[index][:3]] += count
    worst, expected, best = (
        math.fsum(values[n] * count for values, count in counts.items()) / rows.total() for n in range(3)
    )
    is_exact = all(row[index][3] for row in rows)
    return Range(metric.as_published(worst), expected, metric.as_published(best), is_exact)


def quality_ranges(
    queries: Iterable[QueryResult],
    limit: int = 10,
    tolerance: float = 1e-6,
    metrics: Sequence[Metric] = STANDARD,
    known: Memo[RowFigures] | None = None,
) -> QualityRanges | None:
    """The worst, expected and best mean of each metric, over all the orders in which tied hits could be ranked.

    Metrics count the top `limit` hits, and scores within `tolerance` tie. `known` is a cache, so that an answer that
    several platforms gave is worked out once. None if the queries have no labels or no scores.
    """
    labelled = [query for query in queries if query.is_labelled]
    if not any(has_scores(query.hits) for query in labelled):
        return None
    memo = known or Memo()

    def figures(query: QueryResult) -> RowFigures:
        labels = query.expected_hits, query.relevant, query.score_by
        inputs = query.hits, query.ranking, labels, metrics, limit, tolerance
        return memo.get(
            (query.id, query.text), inputs, lambda: _row_figures(metrics, query, limit, tolerance)
        )

    rows = Counter(map(figures, labelled))
    return QualityRanges(
        tuple((metric, _mean(metric, index, rows)) for index, metric in enumerate(metrics)),
        queries=len(labelled),
        tied=sum(count for row, count in rows.items() if any(worst != best for worst, _, best, _ in row)),
        inexact=sum(count for row, count in rows.items() if not all(is_exact for *_, is_exact in row)),
    )


def ranges_of(result: Result, known: Memo[RowFigures] | None = None) -> QualityRanges | None:
    queries = (query for _, query in result.rows())
    return quality_ranges(queries, result.suite.limit, result.tool.score_tolerance, metrics_of(result), known)
