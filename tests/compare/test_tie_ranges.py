import functools
import itertools
import random
from statistics import fmean

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from orchestrator.compare import file_orders, tie_orders
from orchestrator.compare.tie_orders import Range
from orchestrator.compare.tie_ranges import quality_ranges, row_ranges
from orchestrator.results.metric_table import MEASURES, MRR, SCORE, TOP1, TOP3, Metric, metric_named
from orchestrator.results.model import Hit, Label, QueryResult, Ranking
from orchestrator.results.targets import Targets
from tests.results_support import query, result


def every_order(ranked):
    ties = [list(tie) for _, tie in itertools.groupby(ranked, key=lambda hit: hit[1])]
    for orders in itertools.product(*map(itertools.permutations, ties)):
        yield [hit for order in orders for hit in order]


@st.composite
def labelled_rankings(draw, sizes):
    sizes, sign = draw(sizes), draw(st.sampled_from([-1, 1]))
    ranked = [(f"f{tie}-{n}", sign * (tie + 1.0)) for tie, size in enumerate(sizes) for n in range(size)]
    names = st.sampled_from([name for name, _ in ranked] + ["absent"])
    return ranked, [f"{name}:1" for name in draw(st.sets(names, min_size=1, max_size=4))]


def assert_as_brute_force(rows, limit):
    def queries(orders):
        pairs = enumerate(zip(orders, rows, strict=True))
        return [query(order, limit, id=str(n), expected_hits=wanted) for n, (order, (_, wanted)) in pairs]

    ranges = quality_ranges(queries([ranked for ranked, _ in rows]), limit)
    all_orders = itertools.product(*(every_order(ranked) for ranked, _ in rows))
    qualities = [result(*queries(orders), limit=limit).quality for orders in all_orders]
    for metric in (TOP1, TOP3, MRR):
        values, found = [getattr(each, metric.name) for each in qualities], ranges[metric]
        assert (found.worst, found.expected, found.best) == pytest.approx(
            (min(values), fmean(values), max(values))
        )
    scores = [each.score for each in qualities]
    unrounded = fmean(50 * each.top1 + 20 * each.top3 + 30 * each.mrr for each in qualities)
    assert ranges[SCORE] == Range(min(scores), pytest.approx(unrounded), max(scores))
    assert ranges.inexact == 0


# Up to nine untied hits come first, so that a tie also meets rank 10.
ONE_DEEP_TIE = st.builds(
    lambda n, a, b: [1] * n + [a, b], st.integers(0, 9), st.integers(1, 4), st.integers(1, 2)
)


@given(labelled_rankings(ONE_DEEP_TIE), st.sampled_from([1, 2, 3, 5, 10, 20]))
def test_one_query_agrees_with_brute_force(row, limit):
    assert_as_brute_force([row], limit)


@given(
    st.lists(labelled_rankings(st.lists(st.integers(1, 3), min_size=1, max_size=2)), min_size=2, max_size=2)
)
def test_several_queries_agree_with_brute_force(rows):
    assert_as_brute_force(rows, 4)


EITHER_SCORING = pytest.mark.parametrize("score_by", ["hit", "file"])


@functools.cache
def chunk_cases(score_by):
    return list(chunk_rows(100, score_by))


def chunk_rows(count, score_by):
    """Ties of chunks that may meet several graded spans, or one that another chunk meets; and each order's row."""
    chance = random.Random(14)
    paths = "ab" if score_by == "hit" else ["a", "b", "c", "d", "x/a"]
    for _ in range(count):
        spans = [(chance.choice(paths), chance.randint(1, 6)) for _ in range(chance.randint(1, 4))]
        labels = [
            Label(f"{path}:{line}-{line + 1}", chance.randint(1, 3), chance.random() < 0.3)
            for path, line in spans
        ]
        keys = {
            "relevant": labels,
            "expected_hits": chance.sample(paths, chance.choice([0, 0, 2])),
            "score_by": score_by,
        }
        scores = [-tie for tie, most in enumerate((3, 4)) for _ in range(chance.randint(1, most))]
        starts = chance.sample([(path, line) for path in paths for line in range(1, 9)], len(scores))
        ranked = [
            (Hit(path, line, None, score, line + chance.choice([0, 0, 1, 4])), score)
            for (path, line), score in zip(starts, scores, strict=True)
        ]
        limit = chance.randint(1, len(ranked))
        orders = ([hit for hit, _ in order] for order in every_order(ranked))
        rows = [
            QueryResult(id="q", hits=hits[:limit], ranking=Ranking(hits, 250, True), **keys)
            for hits in orders
        ]
        outcomes = [Targets(row).outcome(row.hits) for row in rows]
        for measure in MEASURES:
            metric = Metric("", measure, chance.randint(1, limit))
            values = {outcome: float(metric.value(*outcome)) for outcome in set(outcomes)}
            yield metric, limit, rows[0], [values[outcome] for outcome in outcomes]


@EITHER_SCORING
def test_every_metric_agrees_with_brute_force(score_by):
    for metric, limit, row, values in chunk_cases(score_by):
        (found,) = row_ranges([metric], row, limit, 0)
        wanted = (min(values), fmean(values), max(values), True)
        assert (found.worst, found.expected, found.best, found.is_exact) == pytest.approx(wanted)


@EITHER_SCORING
def test_bounds_hold_when_the_exact_search_is_too_long(monkeypatch, score_by):
    monkeypatch.setattr(tie_orders, "MAX_STEPS", 0)
    monkeypatch.setattr(tie_orders, "SAMPLED_ORDERS", 2)
    monkeypatch.setattr(
        "orchestrator.compare.tie_ranges.range_over_orders", tie_orders.range_over_orders.__wrapped__
    )
    monkeypatch.setattr(
        "orchestrator.compare.tie_ranges.range_over_file_orders",
        file_orders.range_over_file_orders.__wrapped__,
    )
    for metric, limit, row, values in chunk_cases(score_by):
        (found,) = row_ranges([metric], row, limit, 0)
        assert found.worst - 1e-9 <= min(values) <= max(values) <= found.best + 1e-9
        assert not found.is_exact or max(values) == 0


@EITHER_SCORING
def test_bounds_hold_when_the_last_tie_is_cut_short(score_by):
    for metric, limit, row, values in chunk_cases(score_by):
        cut = replace(row, ranking=Ranking(row.hits, limit, exhausted=False))
        (found,) = row_ranges([metric], cut, limit, 0)
        assert found.worst - 1e-9 <= min(values) <= max(values) <= found.best + 1e-9
        if found.is_exact:
            assert (found.worst, found.best) == pytest.approx((min(values), max(values)))


def test_a_tie_of_hundreds_is_exact():
    labels = [Label(f"f{n}", 1 + n % 3) for n in range(60)]
    row = query([(f"f{n}", 1.0) for n in range(240)], relevant=labels)
    (found,) = row_ranges([metric_named("precision@10")], row, 10, 0)
    assert (found.worst, found.expected, found.best, found.is_exact) == pytest.approx((0, 0.25, 1, True))


def test_a_tie_deeper_than_recorded_gets_the_widest_bounds():
    ranked = [(f"f{n}", 1.0) for n in range(300)]
    for wanted in ("f0:1", "f299:1"):
        ranges = quality_ranges([query(ranked, expected_hits=[wanted])])
        assert (ranges[SCORE].worst, ranges[SCORE].best, ranges.inexact) == (0, 100, 1)


def test_a_failed_query_is_a_miss_in_every_order():
    found = query([("a", 2.0), ("b", 1.0)], expected_hits=["a:1"])
    failed = query([], id="failed", expected_hits=["a:1"], error="It crashed.")
    ranges = quality_ranges([found, failed])
    assert (ranges[TOP1], ranges.tied) == (Range(0.5, 0.5, 0.5), 0)


def test_hits_that_are_not_ranked_by_their_scores_are_taken_as_observed():
    ranges = quality_ranges([query([("a", 1.0), ("b", 1.0), ("c", 3.0), ("d", 2.0)], expected_hits=["b:1"])])
    assert (ranges[MRR], ranges.inexact) == (Range(0.5, 0.5, 0.5), 1)


def test_there_are_no_ranges_without_scores_or_labels():
    assert quality_ranges([query(["a", "b"], expected_hits=["a:1"])]) is None
    assert quality_ranges([query([("a", 1.0)])]) is None
