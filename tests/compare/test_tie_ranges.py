import itertools
from statistics import fmean

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.compare.tie_ranges import Range, quality_ranges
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
    for metric in ("top1", "top3", "mrr"):
        values, found = [getattr(each, metric) for each in qualities], getattr(ranges, metric)
        assert (found.worst, found.expected, found.best) == pytest.approx(
            (min(values), fmean(values), max(values))
        )
    scores = [each.score for each in qualities]
    unrounded = fmean(50 * each.top1 + 20 * each.top3 + 30 * each.mrr for each in qualities)
    assert ranges.score == Range(min(scores), pytest.approx(unrounded), max(scores))
    assert ranges.inexact == 0


# Up to nine untied hits come first, so that a tie also meets rank 10.
ONE_DEEP_TIE = st.builds(
    lambda n, a, b: [1] * n + [a, b], st.integers(0, 9), st.integers(1, 5), st.integers(1, 2)
)


@given(labelled_rankings(ONE_DEEP_TIE), st.sampled_from([1, 2, 3, 5, 10, 20]))
def test_one_query_agrees_with_brute_force(row, limit):
    assert_as_brute_force([row], limit)


@given(
    st.lists(labelled_rankings(st.lists(st.integers(1, 3), min_size=1, max_size=2)), min_size=2, max_size=2)
)
def test_several_queries_agree_with_brute_force(rows):
    assert_as_brute_force(rows, 4)


def test_a_tie_deeper_than_recorded_gets_the_widest_bounds():
    ranked = [(f"f{n}", 1.0) for n in range(300)]
    for wanted in ("f0:1", "f299:1"):
        ranges = quality_ranges([query(ranked, expected_hits=[wanted])])
        assert (ranges.score.worst, ranges.score.best, ranges.inexact) == (0, 100, 1)


def test_a_failed_query_is_a_miss_in_every_order():
    found = query([("a", 2.0), ("b", 1.0)], expected_hits=["a:1"])
    failed = query([], id="failed", expected_hits=["a:1"], error="It crashed.")
    ranges = quality_ranges([found, failed])
    assert (ranges.top1, ranges.tied) == (Range(0.5, 0.5, 0.5), 0)


def test_hits_that_are_not_ranked_by_their_scores_are_taken_as_observed():
    ranges = quality_ranges([query([("a", 1.0), ("b", 1.0), ("c", 3.0), ("d", 2.0)], expected_hits=["b:1"])])
    assert (ranges.mrr, ranges.inexact) == (Range(0.5, 0.5, 0.5), 1)


def test_there_are_no_ranges_without_scores_or_labels():
    assert quality_ranges([query(["a", "b"], expected_hits=["a:1"])]) is None
    assert quality_ranges([query([("a", 1.0)])]) is None
