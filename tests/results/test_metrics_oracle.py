"""top1, top3 and MRR against ir_measures."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests import results_support as build

pytestmark = pytest.mark.slow

NAMES = [f"file{number}.py" for number in range(16)]
CASES = st.lists(
    st.tuples(
        st.lists(st.sampled_from(NAMES), unique=True, max_size=14),
        st.sets(st.sampled_from(NAMES), min_size=1, max_size=3),
    ),
    min_size=1,
    max_size=12,
)


@given(CASES)
def test_the_metrics_agree(cases):
    # Not at the top: collecting this file would import numpy, which crashes Wine 8.
    from ir_measures import RR, Success, calc_aggregate

    queries = [
        build.query(ranked, limit=14, id=str(number), expected_hits=[f"{name}:1" for name in expected])
        for number, (ranked, expected) in enumerate(cases)
    ]
    qrels = {query.id: dict.fromkeys(query.expected_hits, 1) for query in queries}
    run = {q.id: {hit.location: 100.0 - rank for rank, hit in enumerate(q.hits)} for q in queries if q.hits}
    measures = [Success @ 1, Success @ 3, RR @ 10]
    expected = calc_aggregate(measures, qrels, run)
    quality = build.result(*queries, limit=14).quality
    assert [quality.top1, quality.top3, quality.mrr] == pytest.approx([expected[each] for each in measures])
