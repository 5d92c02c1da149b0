"""Checks results against --min, --min-each and --max-drop, with ties at their expected value. See docs/changes.md."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

from msgspec.structs import replace

from orchestrator.compare.answers import score_tolerance
from orchestrator.compare.checks import Check, CheckState
from orchestrator.compare.effects import is_beyond_tie_order, repositories_walked_alike
from orchestrator.compare.finding import few_names
from orchestrator.compare.labels import LabelledResult, listed, names_by_fact
from orchestrator.compare.model import UNJUDGED, Pair, Row
from orchestrator.compare.thresholds import Threshold, check_depths
from orchestrator.compare.tie_orders import Range
from orchestrator.compare.tie_ranges import row_ranges
from orchestrator.results.metric_table import Metric
from orchestrator.results.model import QueryResult, Ranking, Result
from orchestrator.results.scores import equal_scores
from orchestrator.text import count_of

_ROUNDING = 1e-9
_NO_LABELS = "no query has labels"
_OPEN_TIE = "a tie's value is not known"


class Estimate(NamedTuple):
    """A metric's `value`, averaged over the orders of tied hits, and the bounds `low` and `high` on that value.

    `doubt` says why the bounds differ. `as_observed` counts the queries whose scores do not show their ties, so that
    their order was taken as it came.
    """

    low: float
    value: float
    high: float
    doubt: str = ""
    as_observed: int = 0

    def against(self, floor: float) -> CheckState:
        if self.high < floor - _ROUNDING:
            return "failed"
        return "passed" if self.low >= floor - _ROUNDING else "unchecked"


class _Outcome(NamedTuple):
    """Whether one result meets one threshold, with the figure in words. `note` is shown even if it passes."""

    state: CheckState
    text: str
    note: str = ""


def _highest(found: Range) -> float:
    return found.expected if found.is_exact else found.best


def _estimates(metrics: Sequence[Metric], query: QueryResult, limit: int, tolerance: float) -> list[Estimate]:
    if query.error is not None:
        return [Estimate(0, 0, metric.measure.highest, "a query failed") for metric in metrics]
    at_best = ranges = row_ranges(metrics, query, limit, tolerance)
    deep = query.ranking.hits if query.ranking else query.hits
    ends_in_a_tie = len(deep) > 1 and equal_scores(deep[-1].score, deep[-2].score, tolerance)
    if not ends_in_a_tie and not all(found.is_exact for found in ranges):
        # The recorded list does not end in a tie, so a possible deeper tie must not excuse a miss.
        at_best = row_ranges(metrics, replace(query, ranking=Ranking(deep, 0, True)), limit, tolerance)
    return [
        Estimate(
            found.expected if found.is_exact else found.worst,
            found.expected,
            _highest(closed),
            "" if found.is_exact or found.worst == found.best else _OPEN_TIE,
            as_observed=found.is_observed,
        )
        for found, closed in zip(ranges, at_best, strict=True)
    ]


def _mean(estimates: Sequence[Estimate]) -> Estimate:
    lows, values, highs, doubts, as_observed = zip(*estimates, strict=True)
    doubt = " and ".join(sorted(set(doubts) - {""}))
    return Estimate(fmean(lows), fmean(values), fmean(highs), doubt, sum(as_observed))


def _shown(value: float, threshold: Threshold) -> str:
    """Formats a metric's value with enough digits that a near miss never looks equal to the threshold."""
    digits = 3 if threshold.metric.measure.is_fraction else 0 if value % 1 == 0 else 1
    while abs(value - threshold.value) > _ROUNDING and round(value, digits) == round(threshold.value, digits):
        digits += 1
    return f"{value:.{digits}f}"


def _figure(estimate: Estimate, threshold: Threshold) -> str:
    if estimate.high - estimate.low <= _ROUNDING:
        return _shown(estimate.value, threshold)
    return f"{_shown(estimate.low, threshold)} to {_shown(estimate.high, threshold)}"


def _note(estimate: Estimate) -> str:
    if not estimate.as_observed:
        return ""
    queries = count_of(estimate.as_observed, "query", "queries")
    return f"the scores of {queries} do not show ties, so the order is taken as observed"


def _check_mean(threshold: Threshold, estimates: Sequence[Estimate], observed: float) -> _Outcome:
    metric, mean = threshold.metric, _mean(estimates)
    low, value, high = map(metric.as_published, mean[:3])
    mean = mean._replace(low=low, value=value, high=high)
    state, figure = mean.against(threshold.value), f"{metric.title} is {_figure(mean, threshold)}"
    notes = [_note(mean)]
    if low == high and abs(metric.as_published(observed) - value) > _ROUNDING:
        figure += ", averaged over the orders of its ties"
        notes.append(
            f"the overview shows {metric.title} with tied hits in the order of this run, which can vary by "
            f"machine, so --{threshold.kind} uses the average over all orders"
        )
    text = f"{mean.doubt}, so {figure}" if state == "unchecked" else figure
    return _Outcome(state, text, "; ".join(filter(None, notes)))


def _check_each_query(threshold: Threshold, estimates: dict[str, Estimate]) -> _Outcome:
    title, overall = threshold.metric.title, _mean(list(estimates.values()))
    lowest_first = sorted(estimates, key=lambda name: estimates[name].value)
    names = names_by_fact((name, estimates[name].against(threshold.value)) for name in lowest_first)
    if failed := names.get("failed"):
        figures = [f"{name} ({_figure(estimates[name], threshold)})" for name in failed]
        share = f"{len(failed):,} of {count_of(len(estimates), 'query', 'queries')}"
        return _Outcome("failed", f"{title} is too low in {share}: {listed(figures, 2)}", _note(overall))
    if unsure := names.get("unchecked"):
        doubt = _mean([estimates[name] for name in unsure]).doubt
        return _Outcome("unchecked", f"{doubt} in {listed(unsure, 2)}", _note(overall))
    lowest = _figure(estimates[lowest_first[0]], threshold)
    return _Outcome("passed", f"the lowest {title} of any query is {lowest}", _note(overall))


def _floors_of(result: Result, floors: Sequence[Threshold]) -> Iterator[_Outcome]:
    metrics, rules = [floor.metric for floor in floors], (result.suite.limit, result.tool.score_tolerance)
    labelled = [(repository, query) for repository, query in result.rows() if query.is_labelled]
    is_unique = len({query.id for _, query in labelled}) == len(labelled)
    by_query = {
        query.id if is_unique else f"{repository.id} {query.id}": _estimates(metrics, query, *rules)
        for repository, query in labelled
    }
    for index, floor in enumerate(floors):
        estimates = {name: row[index] for name, row in by_query.items()}
        if not estimates:
            yield _Outcome("unchecked", _NO_LABELS)
        elif floor.kind == "min-each":
            yield _check_each_query(floor, estimates)
        elif result.shard is not None:
            yield _Outcome("unchecked", "a shard has only part of the mean")
        else:
            observed = fmean(floor.metric.of(query) or 0 for _, query in labelled)
            yield _check_mean(floor, list(estimates.values()), observed)


def _drops(
    metrics: Sequence[Metric], row: Row, rules: tuple[int, float], walked_alike: bool
) -> list[Estimate]:
    if row.verdict in UNJUDGED or row.base is None or row.other is None:
        highest = (metric.measure.highest for metric in metrics)
        return [Estimate(-most, 0, most, "a query could not be compared") for most in highest]
    if row.verdict in ("same", "tie-break") or (row.verdict == "same-hits" and "score" not in row.fields):
        return [Estimate(0, 0, 0)] * len(metrics)
    drops = []
    for before, after in zip(*(_estimates(metrics, q, *rules) for q in (row.base, row.other)), strict=True):
        low, high, doubt = before.low - after.high, before.high - after.low, before.doubt or after.doubt
        as_observed = before.as_observed or after.as_observed
        if as_observed and (low or high) and not is_beyond_tie_order(row, walked_alike):
            low, high, doubt = min(low, 0), max(high, 0), "a change may be only a tie"
        drops.append(Estimate(low, before.value - after.value, high, doubt, as_observed))
    return drops


def _check_drop(threshold: Threshold, drop: Estimate) -> _Outcome:
    gain = Estimate(-drop.high, -drop.value, -drop.low)
    state, title = gain.against(-threshold.value), threshold.metric.title
    if drop.high <= _ROUNDING:
        return _Outcome(state, f"{title} did not fall", _note(drop))
    figure = f"{title} fell by {_figure(drop._replace(low=max(drop.low, 0)), threshold)}"
    return _Outcome(state, f"{drop.doubt}, so {figure}" if state == "unchecked" else figure, _note(drop))


def _drops_of(base: Result, pair: Pair, limits: Sequence[Threshold]) -> Iterator[_Outcome]:
    metrics, rules = (
        [limit.metric for limit in limits],
        (base.suite.limit, score_tolerance(base, pair.result)),
    )
    walked_alike = repositories_walked_alike(base, pair.result)
    rows = [
        _drops(metrics, row, rules, row.repo in walked_alike)
        for row in pair.rows
        if any(query.is_labelled for query in (row.base, row.other) if query)
    ]
    for index, threshold in enumerate(limits):
        if not rows:
            yield _Outcome("unchecked", _NO_LABELS)
        elif pair.result.shard is not None:
            yield _Outcome("unchecked", "a shard has only part of the mean")
        else:
            yield _check_drop(threshold, _mean([row[index] for row in rows]))


class ThresholdChecks(NamedTuple):
    """The outcomes of checking --min, --min-each or --max-drop, and notes for the reader on how they were checked."""

    checks: list[Check]
    notes: list[str]


def _as_checks(
    thresholds: Sequence[Threshold], outcomes: dict[str, list[_Outcome]], nobody: str
) -> ThresholdChecks:
    """Turns each result's outcome for each threshold into checks. Results with the same outcome share a check.

    `outcomes` is keyed by the result's name. `nobody` is the reason to give if it is empty.
    """
    checks = []
    for index, threshold in enumerate(thresholds):
        if not outcomes:
            checks.append(Check(threshold.kind, "unchecked", f"{threshold} was not checked: {nobody}"))
        for (state, text), names in names_by_fact(
            (name, row[index][:2]) for name, row in outcomes.items()
        ).items():
            verb = {"passed": "meets", "failed": "misses", "unchecked": "was not held to"}[state]
            if len(names) > 1:
                verb = {"passed": "meet", "failed": "miss", "unchecked": "were not held to"}[state]
            brief = f"{threshold.metric.title} {'fell' if threshold.kind == 'max-drop' else 'too low'}"
            said = f"{few_names(names)} {verb} {threshold}: {text}"
            if state == "failed":
                checks.append(Check(threshold.kind, state, said, brief, blamed=names))
            else:
                checks.append(Check(threshold.kind, state, said, "within limits"))
    notes = [outcome.note for row in outcomes.values() for outcome in row if outcome.note]
    return ThresholdChecks(checks, list(dict.fromkeys(notes)))


def floor_checks(results: Sequence[LabelledResult], thresholds: Sequence[Threshold]) -> ThresholdChecks:
    """Checks each result against --min and --min-each. One without measurements is skipped: it counts as missing."""
    floors = [threshold for threshold in thresholds if threshold.kind != "max-drop"]
    outcomes = {}
    for name, result in results:
        if floors and result.has_measurements:
            check_depths(floors, result.suite.limit)
            outcomes[name] = list(_floors_of(result, floors))
    return _as_checks(floors, outcomes, "nothing was measured")


def drop_checks(base: Result, pairs: dict[str, Pair], thresholds: Sequence[Threshold]) -> ThresholdChecks:
    """Checks each result's fall from the base against --max-drop. `pairs` is keyed by display name."""
    limits = [threshold for threshold in thresholds if threshold.kind == "max-drop"]
    check_depths(limits, base.suite.limit)
    outcomes = {
        name: list(_drops_of(base, pair, limits))
        for name, pair in pairs.items()
        if limits and pair.result.has_measurements
    }
    return _as_checks(limits, outcomes, "there is no reference or earlier version to compare with")
