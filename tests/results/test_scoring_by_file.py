import math

import pytest

from orchestrator.compare.tie_orders import Range
from orchestrator.compare.tie_ranges import row_ranges
from orchestrator.render.trec import qrels_text, run_text
from orchestrator.results.definition_hints import definition_hints
from orchestrator.results.metric_table import metric_named
from orchestrator.results.model import Hit, Label, QueryResult, SuiteInfo
from orchestrator.suites.model import Suite
from tests.results_support import result

CHUNKS = [Hit(path, line, score=-line) for line, path in enumerate("aaabcc", 1)]


def row(score_by, labels=("b", "c", "z")):
    return QueryResult(id="q", hits=CHUNKS, relevant=list(map(Label, labels)), score_by=score_by)


def reporting(*metrics, score_by="hit", labels=("b", "c", "z")):
    return result(row(score_by, labels), suite=SuiteInfo("suite", 1, metrics=list(metrics)))


@pytest.mark.parametrize(
    ("name", "by_hit", "by_file"),
    [
        ("mrr", 1 / 4, 1 / 2),
        ("recall@3", 0, 2 / 3),
        ("set_P", 2 / 6, 2 / 3),
        ("f1", 4 / 9, 2 / 3),
        ("F1@2", 0, 2 / 5),
        ("all@6", 0, 0),
        ("ndcg@3", 0, (1 / math.log2(3) + 1 / 2) / (1 + 1 / math.log2(3) + 1 / 2)),
    ],
)
def test_a_file_counts_once_at_its_first_hit(name, by_hit, by_file):
    metric = metric_named(name)
    assert (metric.of(row("hit")), metric.of(row("file"))) == pytest.approx((by_hit, by_file))


def test_all_asks_for_every_target_and_acc_for_any():
    both = row("file", ["b", "c"])
    assert [metric_named(name).of(both) for name in ("all@2", "all@3", "acc@2")] == [0, 1, 1]
    assert metric_named("all@3").of(QueryResult(id="q", hits=CHUNKS, relevant=[Label("a", 0)])) == 0


def test_a_query_whose_labels_are_all_irrelevant_scores_zero_in_any_order():
    query = QueryResult(id="q", hits=CHUNKS, relevant=[Label("a", 0)], score_by="file")
    metrics = [metric_named(name) for name in ("ndcg", "map", "recall")]
    assert row_ranges(metrics, query, 10, 1e-6) == [Range(0, 0, 0)] * 3


def test_labels_in_one_file_are_one_target_whatever_their_lines():
    measured = reporting(score_by="file", labels=["b:90", "b:95-99"])
    assert metric_named("map").mean(query for _, query in measured.rows()) == 1 / 2
    assert qrels_text(measured) == "q 0 b:90 1\n"
    assert [line.split()[2] for line in run_text(measured).splitlines()] == ["a", "b:90", "c"]


def test_scoring_by_file_is_another_revision():
    assert len({Suite(suite_id="s", suite_version=1, score_by=by).revision for by in ("hit", "file")}) == 2


def test_chunks_against_file_labels_get_a_hint_with_both_figures():
    (hint,) = definition_hints(reporting("f1"))
    assert all(part in hint for part in ('score_by = "file"', "0.667", "0.444"))
    assert not definition_hints(reporting("f1", score_by="file"))
    assert not definition_hints(reporting("f1", labels=["b:4", "c"]))
    assert not definition_hints(reporting(labels=["a"]))


def test_acc_says_that_it_is_a_hit_rate():
    (hint,) = definition_hints(reporting("acc@5", score_by="file"))
    assert "hit rate" in hint
    assert "all@5" in hint
