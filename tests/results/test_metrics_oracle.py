"""Every metric against ir_measures, through the TREC export and back."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.render.trec import qrels_text, run_text
from orchestrator.results.metric_table import MEASURES, Metric, metric_named
from orchestrator.results.model import Hit, Label, QueryResult
from orchestrator.results.trec import label_run, parse_qrels, parse_run
from tests.results_support import result

pytestmark = pytest.mark.slow

LIMIT = 14
# ir_measures' name for each. It has no composite score, and no `all`.
ORACLES = {
    "ndcg": "nDCG",
    "recall": "R",
    "precision": "P",
    "hit": "Success",
    "mrr": "RR",
    "recip_rank": "RR",
    "map": "AP",
}
WHOLE_LIST_ORACLES = {"f1": "SetF", "set_precision": "SetP"}

FILES = [f"file {number}.py" for number in range(8)]
HITS = st.builds(
    lambda path, line, length: Hit(path, line, score=1.0, end_line=length and line + length),
    st.sampled_from(FILES),
    st.integers(1, 9),
    st.none() | st.integers(1, 5),
)


@st.composite
def labelled_rows(draw):
    """Each target has a file to itself, as a TREC line cannot name two."""
    files = draw(st.lists(st.sampled_from(FILES), unique=True, min_size=1))
    places = [file + draw(st.sampled_from(["", ":4", ":3-7"])) for file in files]
    split = draw(st.integers(0, 2))
    relevant = [Label(place, draw(st.integers(0, 3))) for place in places[split:]]
    return {
        "hits": draw(st.lists(HITS, max_size=LIMIT)),
        "expected_hits": places[:split],
        "relevant": relevant,
        "score_by": draw(st.sampled_from(["hit", "file"])),
    }


@given(st.lists(labelled_rows(), min_size=1, max_size=6), st.integers(1, LIMIT))
def test_the_metrics_agree(rows, depth):
    # Not at the top: collecting this file would import numpy, which crashes Wine 8.
    import ir_measures

    queries = [QueryResult(id=f"q {number}", **keys) for number, keys in enumerate(rows)]
    measured = result(*queries, limit=LIMIT)
    run, qrels = run_text(measured), qrels_text(measured)
    oracles = {
        Metric("", measure, cut): ir_measures.parse_measure(
            ORACLES[measure.name] + (f"@{cut}" if cut else "")
        )
        for measure in MEASURES
        if measure.name in ORACLES
        for cut in (depth, None)
        if cut or measure.name in ("ndcg", "recip_rank", "map")
    }
    oracles |= {
        metric_named(name): ir_measures.parse_measure(oracle) for name, oracle in WHOLE_LIST_ORACLES.items()
    }
    scored = list(ir_measures.read_trec_run(run)) if run else []
    expected = ir_measures.calc_aggregate(set(oracles.values()), ir_measures.read_trec_qrels(qrels), scored)
    for metric, oracle in oracles.items():
        assert metric.mean(queries) == pytest.approx(expected[oracle]), metric.key
    if run:
        label_run(again := parse_run(run, "run"), parse_qrels(qrels, "qrels"), "qrels")
        assert again.quality == measured.quality
