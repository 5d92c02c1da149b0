import pytest

from orchestrator.compare.rows import compare_pair
from orchestrator.compare.tie_ranges import ranges_of
from orchestrator.errors import InputError
from orchestrator.render.trec import export_warnings, qrels_text, run_text
from orchestrator.results.metric_table import MRR, metric_named
from orchestrator.results.model import Hit, Label, QueryResult
from orchestrator.results.opening import open_result, open_results
from tests.results_support import result

RUN = """# Ranks and the order of lines say nothing.
q1 Q0 a 1 2.0 bm25
q2 Q0 x 0 1 bm25
q1\tQ0\tc\t2\t2\tbm25
q1 Q0 b 3 2.5e0 bm25
"""
QRELS = "q1 0 a 2\nq1 0 b 0\nq2 0 x 0\n"


def opened(project, run=RUN, qrels=QRELS, name="one.trec", **keys):
    return open_result(project.write(name, run), qrels=project.write("qrels.txt", qrels), **keys)


def test_a_run_is_sorted_by_score_and_then_by_name_descending(project):
    run = opened(project)
    assert [[hit.path for hit in query.hits] for _, query in run.rows()] == [["b", "c", "a"], ["x"]]
    assert (run.platform.name, run.tool.name, run.quality.mrr) == ("one", "bm25", 1 / 6)
    ranges = ranges_of(run)
    assert (ranges[MRR].worst, ranges[MRR].best, ranges.inexact) == (1 / 6, 1 / 4, 0)


def test_a_labelled_query_that_the_run_lacks_is_a_miss(project):
    run = opened(project, qrels="query-id\tcorpus-id\tscore\nq1\tb\t1\nq3\tz\t1\n")
    assert (run.quality.top1, run.quality.queries) == (0.5, 2)
    assert "trec_eval -c" in run.repositories[0].notes[0]


@pytest.mark.parametrize(
    ("changes", "verdict"),
    [
        ({"a 1 2.0": "a 9 2.00"}, "same"),
        ({"a 1 2.0": "a 1 2.0000000001"}, "tie-break"),
        ({"a 1 2.0": "a 1 2.2"}, "real-change"),
        # Either run may have been cut inside that tie.
        ({"Q0 a": "Q0 aa"}, "undetermined"),
    ],
)
def test_two_runs_get_verdicts(project, changes, verdict):
    other = RUN
    for old, new in changes.items():
        other = other.replace(old, new)
    rows = compare_pair(opened(project), opened(project, other, name="two.trec")).rows
    assert [row.verdict for row in rows] == [verdict, "same"]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"run": RUN + "q3 Q0 d 1 2\n"}, "line 6: has 5"),
        ({"run": RUN + "q3 Q0 d 1 nan x\n"}, "line 6: .* not a rank and a score"),
        ({"run": RUN + "q3 Q0 my file 1 2.5 x\n"}, "line 6: .* not a rank and a score"),
        ({"run": RUN + "q1 Q0 a 1 2 x\n"}, "line 6: ranks a again"),
        ({"run": QRELS, "name": "one.txt"}, "or a TREC run"),
        ({"run": ""}, "ranks no documents"),
        ({"qrels": RUN}, "line 2: is not a TREC label"),
        ({"qrels": "q1 0 a 0.5"}, "line 1: is not a TREC label"),
        ({"qrels": QRELS + "q1 0 a 1"}, "line 4: gives a a second grade"),
        ({"qrels": "301 0 a 1"}, "labels none of the queries"),
        ({"qrels": ""}, "holds no labels"),
        ({"metrics": ["ndcg@1001"]}, "the limit is 1000"),
        ({"metrics": ["ndgc@10"]}, "Did you mean `ndcg@10`"),
    ],
)
def test_bad_input_names_its_place(project, keys, message):
    with pytest.raises(InputError, match=message):
        opened(project, **keys)


def test_a_folder_of_runs_is_read_and_metrics_need_labels(project):
    for name in ("runs/a.trec", "runs/b.run"):
        project.write(name, RUN.encode("utf-16"))
    assert [run.platform.name for run in open_results([project.folder / "runs"])] == ["a", "b"]
    with pytest.raises(InputError, match="--qrels"):
        open_results([project.folder / "runs"], metrics=["map"])


def test_an_export_names_each_target_once_and_keeps_odd_names_whole(project):
    hits = [Hit("a b.py", 1, score=1.0, end_line=9), Hit("a b.py", 3, score=1.0), Hit("#c", score=1.0)]
    labels = [Label("a b.py:3"), Label("a b.py:5-6", 2), Label("#c", 0)]
    measured = result(QueryResult(id="my query", hits=hits, relevant=labels))
    assert (
        qrels_text(measured)
        == "my%20query 0 a%20b.py:3 1\nmy%20query 0 a%20b.py:5-6 2\nmy%20query 0 %23c 0\n"
    )
    assert [line.split()[2:5] for line in run_text(measured).splitlines()] == [
        ["a%20b.py:5-6", "1", "3"],
        ["a%20b.py:3~2", "2", "2"],
        ["%23c", "3", "1"],
    ]
    assert "recall and MAP will be lower" in export_warnings(measured)[0]
    ndcg, again = metric_named("ndcg@10"), opened(project, run_text(measured), qrels_text(measured))
    assert ndcg.mean(again.repositories[0].queries) == ndcg.mean(measured.repositories[0].queries)


def test_the_commands_score_compare_and_export_runs(project):
    project.write("one.trec", RUN)
    project.write("two.trec", RUN.replace("a 1 2.0", "a 1 3"))
    labelled = ["--qrels", project.write("qrels.txt", QRELS)]
    summary = project.json("compare", "one.trec", "two.trec", *labelled, "--metric", "P_1", code=1)
    assert [each["metrics"] for each in summary["platforms"]] == [{"P_1": 0}, {"P_1": 0.5}]
    assert {"platform": "two", "metric": "P_1", "ties": 0, "real": 0.5, "unknown": 0} in summary["movement"]
    exported = project.samerun("report", "two.trec", *labelled, "--format", "trec").stdout
    assert exported.splitlines()[:2] == ["q1 Q0 a 1 3 bm25", "q1 Q0 b 2 2 bm25"]
