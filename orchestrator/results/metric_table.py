"""Defines the metrics, such as MRR and nDCG. To add one, add its entry to `MEASURES`. See docs/metrics.md."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from typing import Literal, NamedTuple

from orchestrator.errors import InputError, suggest
from orchestrator.results.model import QueryResult, Result
from orchestrator.results.targets import Find, Outcome, Targets


class Counts(NamedTuple):
    """The four counts from which one query's precision, recall or F1 is computed. The order of hits does not matter.

    `targets` is the number of places that the query should find, and `met` how many of them were found. `returned` is
    the number of hits down to the metric's depth, and `finds` how many of those matched a place that no earlier hit
    did.
    """

    finds: int
    met: int
    returned: int
    targets: int


@dataclass(frozen=True, eq=False)
class Measure:
    """A kind of metric, such as nDCG, without its depth (the 10 of nDCG@10).

    A target is a place that the query should find, and a find is a hit that is the first to match some target. A
    query's value is the sum of `credit` over its finds down to the depth, divided by `ideal`, a function of all the
    targets' relevance grades and the depth. A measure that ignores order gives `of_counts` instead.

    The code that bounds how far tie order can move a metric assumes that a value never falls when a find is added,
    moves up, has more or better grades, or swaps with a worse one above it, nor when fewer hits are returned.

    `needs_one_find` says that only the first find matters, and `counts_returned` that the number of hits does.
    `spellings` is a regular expression for the name without its depth. `bare_depth` is the depth that is meant when the
    name has none.
    """

    name: str
    title: str
    spellings: str
    credit: Callable[[Find], Fraction | float] = lambda find: 0
    ideal: Callable[[Sequence[int], int | None], float] = lambda grades, depth: 1
    bare_depth: int | Literal["all", "refused"] = "all"
    is_fraction: bool = True
    of_counts: Callable[[Counts], Fraction] | None = None
    needs_one_find: bool = False
    counts_returned: bool = False

    @property
    def highest(self) -> float:
        return 1.0 if self.is_fraction else 100.0


def _discounted(grade: int, rank: int) -> float:
    return grade / math.log2(rank + 1)


def _ideal_gain(grades: Sequence[int], depth: int | None) -> float:
    best_first = sorted(grades, reverse=True)[:depth]
    return math.fsum(_discounted(grade, rank) for rank, grade in enumerate(best_first, 1))


def _reciprocal_rank(find: Find) -> Fraction:
    return Fraction(not find.earlier, find.rank)


def _composite(find: Find) -> Fraction | float:
    return 0 if find.earlier else 50 * (find.rank == 1) + 20 * (find.rank <= 3) + 30 * _reciprocal_rank(find)


def _set_precision(counts: Counts) -> Fraction:
    return Fraction(counts.finds, counts.returned or 1)


def _f1(counts: Counts) -> Fraction:
    if not counts.finds:
        return Fraction(0)
    precision, recall = _set_precision(counts), Fraction(counts.met, counts.targets)
    return 2 * precision * recall / (precision + recall)


MEASURES = (
    Measure(
        "ndcg",
        "nDCG",
        "n-?dcg",
        # A hit earns only its best grade. Otherwise one that spans two targets would beat the ideal ranking.
        credit=lambda find: _discounted(max(find.grades), find.rank),
        ideal=_ideal_gain,
    ),
    Measure(
        "recall",
        "recall",
        "recall|r(?= ?@)",
        credit=lambda find: len(find.grades),
        ideal=lambda grades, depth: len(grades),
    ),
    Measure(
        "precision",
        "precision",
        "precision|prec(?= ?@)|p(?= ?@|[_.][0-9])",
        credit=lambda find: 1,
        ideal=lambda grades, depth: depth or 1,
        bare_depth="refused",
    ),
    Measure(
        "hit",
        "hit",
        "hit[ _-]?rate|hits?|success(?:[ _-]rate)?|acc(?:uracy)?(?= ?@)|top",
        credit=lambda find: 0 if find.earlier else 1,
        bare_depth="refused",
        needs_one_find=True,
    ),
    Measure(
        "all",
        "all",
        "all(?= ?@)",
        of_counts=lambda counts: Fraction(0 < counts.targets <= counts.met),
        bare_depth="refused",
    ),
    Measure("f1", "F1", "f1(?![0-9])|set_?f", of_counts=_f1, counts_returned=True),
    Measure(
        "set_precision",
        "set precision",
        "set_precision|set_?p",
        of_counts=_set_precision,
        counts_returned=True,
    ),
    Measure(
        "mrr",
        "MRR",
        "mrr|mean reciprocal rank|rr(?= ?@)",
        credit=_reciprocal_rank,
        bare_depth=10,
        needs_one_find=True,
    ),
    Measure("recip_rank", "recip_rank", "recip_rank|rr", credit=_reciprocal_rank, needs_one_find=True),
    Measure(
        "map",
        "MAP",
        "map|mean average precision|ap",
        credit=lambda find: len(find.grades) * (find.earlier + 1) / find.rank,
        ideal=lambda grades, depth: len(grades),
    ),
    Measure(
        "score", "score", "score", credit=_composite, bare_depth=10, is_fraction=False, needs_one_find=True
    ),
)

_DEPTH = r"(?: ?@ ?|[ _]at[ _]|[ _]cut[ _.]|[_.-]|(?<=top) |)(?P<depth>[1-9][0-9]{0,5})"
_SPELLED = [
    (measure, re.compile(rf"(?:{measure.spellings})(?:{_DEPTH})?", re.IGNORECASE)) for measure in MEASURES
]


@dataclass(frozen=True)
class Metric:
    """A metric with its depth, the number of top hits that it looks at, such as nDCG@10. None means all hits.

    `name` is how the user spelled it, and is its key in exports.
    """

    name: str
    measure: Measure
    depth: int | None

    @property
    def key(self) -> str:
        """A name that all spellings of the metric share: `ndcg@10` for `ndcg_cut_10`.

        The standard metrics keep their names: top1, top3, mrr and score.
        """
        standard = (
            metric.name for metric in STANDARD if (metric.measure, metric.depth) == (self.measure, self.depth)
        )
        return next(standard, self.measure.name + self._at_depth)

    @property
    def title(self) -> str:
        """The metric's name as headings and sentences show it, such as "nDCG@10"."""
        if self.key.startswith("top"):
            return self.key
        return self.measure.title + ("" if self.depth == self.measure.bare_depth else self._at_depth)

    @property
    def _at_depth(self) -> str:
        return "" if self.depth is None else f"@{self.depth}"

    def value(self, finds: Iterable[Find], grades: Sequence[int], returned: int = 0) -> Fraction | float:
        """The metric for one query, as an exact fraction where possible.

        `finds` are the hits that first match an expected place, and `grades` the relevance grades of all expected
        places. `returned` is the number of hits, and is raised to the number of finds if it is lower.
        """
        counted = [find for find in finds if self.depth is None or find.rank <= self.depth]
        if self.measure.of_counts:
            returned = max(len(counted), min(returned, self.depth or returned))
            met = sum(len(find.grades) for find in counted)
            return self.measure.of_counts(Counts(len(counted), met, returned, len(grades)))
        credit = sum(map(self.measure.credit, counted))
        return credit and credit / self.measure.ideal(grades, self.depth)

    def of(self, query: QueryResult) -> float | None:
        """The metric for one query, unrounded. None without labels; 0 for a failed query, which has no hits."""
        if not query.is_labelled:
            return None
        return float(self.value(*Targets(query).outcome(query.hits)))

    def mean(self, queries: Iterable[QueryResult]) -> float | None:
        """The metric's mean over the labelled queries. A failed one counts as a miss, so failing never raises it."""
        return figures_of([self], queries).get(self.name)

    def as_published(self, mean: float) -> float:
        """Rounds the mean of the 0-100 `score` to a whole number, halves up. Other metrics stay unrounded."""
        return mean if self.measure.is_fraction else math.floor(round(mean, 10) + 0.5)


def figures_of(
    metrics: Sequence[Metric], queries: Iterable[QueryResult], *, rounded: bool = True
) -> dict[str, float]:
    """Each metric's mean over the labelled queries, by name. Empty if none of those was answered.

    `rounded` rounds the 0-100 `score` to a whole number. Other metrics are never rounded.
    """
    scored = [(query, Targets(query).outcome(query.hits)) for query in queries if query.is_labelled]
    return figures_of_outcomes(metrics, scored, rounded=rounded)


def figures_of_outcomes(
    metrics: Sequence[Metric], labelled: Sequence[tuple[QueryResult, Outcome]], *, rounded: bool = True
) -> dict[str, float]:
    """Each metric's mean, by name, for queries whose hits are already matched to their labels. Empty if all failed.

    `rounded` rounds the 0-100 `score` to a whole number. Other metrics are never rounded.
    """
    if all(query.error is not None for query, _ in labelled):
        return {}
    # Many queries have the same grades at the same ranks, so each distinct outcome is scored only once.
    kinds = Counter(outcome for _, outcome in labelled)
    figures = {}
    for metric in metrics:
        total = sum(Fraction(metric.value(*kind)) * count for kind, count in kinds.items())
        mean = float(total / len(labelled))
        figures[metric.name] = metric.as_published(mean) if rounded else mean
    return figures


@lru_cache(maxsize=1024)
def metric_spelled(text: str) -> Metric | None:
    """The metric that all of `text` names, in any of the field's spellings: `nDCG@10`, `P_5`, `MRR @ 10`."""
    for measure, pattern in _SPELLED:
        if found := pattern.fullmatch(" ".join(text.split())):
            if found["depth"]:
                return Metric(text, measure, int(found["depth"])) if measure.is_fraction else None
            if measure.bare_depth != "refused":
                return Metric(text, measure, None if measure.bare_depth == "all" else measure.bare_depth)
    return None


def metric_named(name: str, place: str = "--metric") -> Metric:
    if (metric := metric_spelled(name)) is None:
        known = [measure.name + ("@10" if measure.is_fraction else "") for measure in MEASURES]
        raise InputError(
            f"{place}: `{name}` is not a metric with a depth of 1 or more.", suggest(name, known)
        )
    return metric


# These are always reported, whatever the limit: unch's benchmark defined them, and results store them.
STANDARD = tuple(map(metric_named, ("top1", "top3", "mrr", "score")))
TOP1, TOP3, MRR, SCORE = STANDARD


def is_within(metric: Metric, limit: int) -> bool:
    """Whether the metric can be computed from a list of hits that is cut at `limit`."""
    return metric.depth is None or metric.depth <= limit or metric in STANDARD


def value_at_best(metric: Metric, query: QueryResult, limit: int) -> float:
    """An upper bound on a query's metric when it needs more hits than the `limit` that were kept.

    It assumes that every expected place that was not found ranks just past the limit.
    """
    targets = Targets(query)
    met = {number for _, numbers in targets.first_met(query.hits) for number in numbers}
    missed = sorted((grade for number, grade in enumerate(targets.grades) if number not in met), reverse=True)
    finds = targets.finds(query.hits)
    finds += [Find(limit + 1 + n, (grade,), len(finds) + n) for n, grade in enumerate(missed)]
    return float(metric.value(finds, targets.grades))


def checked_metrics(names: Iterable[str], limit: int, place: str = "--metric") -> list[Metric]:
    metrics = [metric_named(name, place) for name in dict.fromkeys(names)]
    for metric in metrics:
        if not is_within(metric, limit):
            raise InputError(
                f"{place}: `{metric.name}` needs {metric.depth} hits, and the limit is {limit}.",
                f"Use a depth of at most {limit}, or raise the suite's `limit` and measure again.",
            )
    return metrics


def chosen_metrics(*results: Result) -> list[Metric]:
    """The metrics that the user or the suite asked for, without those that need more hits than some result kept."""
    names = dict.fromkeys(name for result in results for name in result.suite.metrics)
    known = filter(None, map(metric_spelled, names))
    return [metric for metric in known if all(is_within(metric, result.suite.limit) for result in results)]


def metrics_of(*results: Result) -> list[Metric]:
    """The metrics to report for these results: top1, top3, MRR and score, then any others asked for, each once."""
    by_key: dict[str, Metric] = {}
    for metric in (*STANDARD, *chosen_metrics(*results)):
        by_key.setdefault(metric.key, metric)
    return list(by_key.values())


def leading_metric(*results: Result, default: Metric = SCORE) -> Metric:
    """The metric to use where there is room for only one: the first in `chosen_metrics`, or else `default`.

    Those are the metrics that the user asked for, with --metric, in the configuration or in the suite.
    """
    return next(iter(chosen_metrics(*results)), default)
