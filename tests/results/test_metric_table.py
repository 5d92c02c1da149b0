import math

import pytest

from orchestrator.errors import InputError
from orchestrator.results.metric_table import checked_metrics, metric_named, metric_spelled
from orchestrator.results.model import Hit, Label, QueryResult


def row(hits, *relevant, **keys):
    labels = [Label(each) if isinstance(each, str) else each for each in relevant]
    return QueryResult(id="q", hits=hits, relevant=labels, **keys)


def chunk(line, end_line=None, path="a.py"):
    return Hit(path, line, end_line=end_line)


@pytest.mark.parametrize(
    ("hit", "label", "meets"),
    [
        (chunk(10), "a.py:10", True),
        (chunk(11), "a.py:10", False),
        (chunk(40), "a.py:10-40", True),
        (chunk(9), "a.py:10-40", False),
        (chunk(1, 10), "a.py:10-40", True),
        (chunk(40, 90), "a.py:10-40", True),
        (chunk(41, 90), "a.py:10-40", False),
        (chunk(1, 90), "a.py:10", True),
        (chunk(None), "a.py:10-40", False),
        (chunk(None), "a.py", True),
        (chunk(None, path="doc:7"), "doc:7", True),
        (chunk(1, path="lib/a.py"), "a.py", False),
        (chunk(1, path="lib/a.py"), Label("a.py", suffix=True), True),
        (chunk(1, path="lib/data.py"), Label("a.py", suffix=True), False),
        (chunk(1), Label("a.py", grade=0), False),
    ],
)
def test_which_hits_meet_a_target(hit, label, meets):
    assert metric_named("hit@1").of(row([hit], label)) == meets


GRADED = row(
    [chunk(90), chunk(1, 5), chunk(2, 6), chunk(20, 30)], "a.py:3", Label("a.py:25-60", 3), Label("b.py", 2)
)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("ndcg@4", (1 / math.log2(3) + 3 / math.log2(5)) / (3 + 2 / math.log2(3) + 1 / 2)),
        ("ndcg@2", (1 / math.log2(3)) / (3 + 2 / math.log2(3))),
        ("recall@3", 1 / 3),
        ("precision@5", 2 / 5),
        ("hit@1", 0),
        ("hit@2", 1),
        ("mrr@2", 1 / 2),
        ("recip_rank", 1 / 2),
        ("map", (1 / 2 + 2 / 4) / 3),
        ("score", 35),
    ],
)
def test_a_target_earns_credit_once(name, value):
    assert metric_named(name).of(GRADED) == pytest.approx(value)


def test_expected_hits_are_alternatives():
    query = row([chunk(1), chunk(2)], expected_hits=["a.py:1", "a.py:2", "a.py:3"])
    assert [metric_named(name).of(query) for name in ("recall@2", "ndcg@2", "precision@2")] == [1, 1, 0.5]


def test_a_chunk_over_two_targets_finds_both_and_has_one_gain():
    query = row([chunk(1, 50), chunk(20, 30)], "a.py:3", "a.py:25")
    assert metric_named("recall@1").of(query) == metric_named("ndcg@1").of(query) == 1
    assert metric_named("ndcg@2").of(query) == pytest.approx(1 / (1 + 1 / math.log2(3)))


@pytest.mark.parametrize(
    ("key", "spellings"),
    [
        ("ndcg@10", ["nDCG@10", "ndcg_cut_10", "ndcg_cut.10", "NDCG at 10", "ndcg_at_10", "ndcg10"]),
        ("recall@100", ["R@100", "recall_100", "Recall @ 100"]),
        ("precision@5", ["P_5", "P@5", "P.5"]),
        ("hit@10", ["success_10", "Hits@10", "hit rate@10", "top-10", "Top 10"]),
        ("top1", ["hit@1", "top1", "Acc@1"]),
        ("mrr", ["MRR", "MRR @10", "RR@10"]),
        ("recip_rank", ["recip_rank", "RR"]),
        ("map", ["MAP", "AP"]),
        ("map@100", ["map_cut_100"]),
    ],
)
def test_the_fields_spellings(key, spellings):
    assert {metric_spelled(each).key for each in spellings} == {key}


@pytest.mark.parametrize("text", ["p50", "R2", "hits", "precision", "ndcg@0", "score@5", "gm_map", ""])
def test_what_is_no_metric(text):
    assert metric_spelled(text) is None


def test_a_depth_past_the_limit_is_refused():
    assert len(checked_metrics(["ndcg@5", "map", "mrr"], 5)) == 3
    for name in ("ndcg@6", "mrr@10"):
        with pytest.raises(InputError, match="the limit is 5"):
            checked_metrics([name], 5)
