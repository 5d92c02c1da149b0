"""Reading what a batch step wrote, in memory."""

import json

import pytest

from orchestrator.tools.answers import Subfolder
from orchestrator.tools.batch_answers import read_batch
from orchestrator.tools.model import Hits

FILES = Subfolder("", {"a.py", "b.py", "my 1 2 file.py", "100%25.py"})
FIRST, SECOND = {"path": "a.py", "score": 2}, {"path": "b.py", "score": 1}


def read(text, asked=("1", "2"), **hits):
    return read_batch(text, Hits(**hits), asked, FILES)


def places(answers):
    return {id: [hit.location for hit in hits] for id, hits in answers.hits.items()}


def json_lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


@pytest.mark.parametrize(
    ("text", "hits"),
    [
        ("1 Q0 a.py 1 2 tag\n1 Q0 b.py 2 1 tag\n", {}),
        ("\ufeff# a run\r\n1\t0\t./b.py\t0\t1e0\ttag\r\n\r\n1 Q0 <root>/a.py 0 2.0 run 1 2 b", {}),
        ("1 Q0 a.py 1 -2 tag\n1 Q0 b.py 2 -1 tag\n", {"sort": "ascending"}),
        (json_lines({"id": 1, **FIRST}, {"id": 1, **SECOND}), {"score": "score"}),
        (json.dumps([{"query": "1", "id": 2, **FIRST}, {"query": "1", "id": 1, **SECOND}]), {}),
        (json_lines({"id": "1", "top": [FIRST, SECOND]}, {"id": "2", "top": []}), {"list": "top"}),
        (
            json.dumps(
                {"all": [{"n": {"k": 2}, "top": []}, {"n": {"k": 1}, "top": ["a.py", "b.py"]}]}, indent=1
            ),
            {"answers": "all", "query": "n.k", "list": "top", "path": "@"},
        ),
        (json.dumps({"1": [FIRST, SECOND], "2": []}), {}),
        (json.dumps({"1": {"top": [FIRST, SECOND]}, "2": {"top": None}}), {"list": "top"}),
        (json.dumps({"1": {"b.py": 1, "a.py": 2.5}, "2": {}}), {}),
        ("query,path\n1,a.py\n1,b.py\n", {"pattern": r"^(?P<query>\d+),(?P<path>.+)$"}),
    ],
)
def test_every_shape_gives_the_same_hits(text, hits):
    answers = read(text, **hits)
    assert (places(answers), answers.errors) == ({"1": ["a.py", "b.py"], "2": []}, {})


def test_one_line_of_json_lines_is_a_record():
    assert places(read(json_lines({"id": "1", "top": [FIRST]}), ["1"], list="top")) == {"1": ["a.py"]}


def test_ties_keep_the_order_of_the_tool_and_not_of_their_names():
    for names in (["a.py", "b.py"], ["b.py", "a.py"]):
        lines = [f"1 Q0 {name} {rank} 5 tag\n" for rank, name in enumerate(names, 1)]
        assert places(read("".join(reversed(lines)), ["1"])) == {"1": names}


def test_scores_overrule_ranks_but_not_in_silence():
    answers = read("1 Q0 a.py 1 0.1 tag\n1 Q0 b.py 2 0.9 tag\n", ["1"])
    assert places(answers) == {"1": ["b.py", "a.py"]} and "ranks contradict its scores" in answers.notes[0]


@pytest.mark.parametrize(
    ("document", "place"),
    [
        ("my 1 2 file.py", "my 1 2 file.py"),
        ("my%201%202%20file.py:3", "my 1 2 file.py:3"),
        ("100%25.py", "100%25.py"),
        ("src\\a.py:3-9", "src/a.py:3-9"),
    ],
)
@pytest.mark.parametrize("written_id", ["my query", "my%20query"])
def test_spaces_and_lines_in_a_trec_run(document, place, written_id):
    assert places(read(f"{written_id} Q0 {document} 1 2 tag", ["my query"])) == {"my query": [place]}


def test_a_query_without_a_line_found_nothing_and_that_is_noted():
    assert "no line for 1 query of 2, such as `2`" in read("1 Q0 a.py 1 2 tag").notes[0]


@pytest.mark.parametrize(
    ("text", "hits", "said"),
    [
        ("1 Q0 a.py 1 2 tag\nq2 Q0 a.py 1 2 tag", {}, "`q2`, which was not asked"),
        (json_lines({"id": "1", "top": [FIRST]}), {"list": "top"}, "no record for this query"),
        (json_lines({"id": "1", "top": [FIRST]}, {"id": "2", "error": "x"}), {"list": "top"}, "not a list"),
        (json.dumps({"1": [FIRST], "2": "timed out"}), {}, "not a list"),
    ],
)
def test_a_query_that_may_not_have_been_answered_fails_alone(text, hits, said):
    answers = read(text, **hits)
    assert places(answers) == {"1": ["a.py"]} and said in answers.errors["2"]


@pytest.mark.parametrize(
    ("text", "hits", "said"),
    [
        ("1 Q0 a.py 1 2 tag\nDone in 3 s", {}, "Line 2 of the run is not"),
        ("1 Q0 a.py 1 2 tag\n1 Q0 b.py 2 1.", {}, "Line 2 of the run is not"),
        ("1 Q0 a.py 1 nan tag", {}, "Line 1"),
        ("1 Q0 a.py 1 2,5 tag", {}, "Line 1"),
        ("1 Q0 a.py 1 2 tag 1 Q0 b.py 2 1 tag", {}, "Line 1"),
        ("1 Q0 a.py 1 2 tag\n1 Q0 a.py 1 2 tag", {}, "Line 2 of the run repeats"),
        ('{"id": "1", "top": []}\n{"id": "2", "to', {"list": "top"}, "At line 2"),
        (json_lines(*[{"id": "1", "top": []}] * 2), {"list": "top"}, "answers `1` twice"),
        (json.dumps([FIRST]), {}, "Record 1 of the run does not name its query"),
        ("", {"list": "top"}, "is not JSON"),
        ("{}", {"answers": "all"}, "no list or object at `all`"),
        ("crashed", {"pattern": "(?P<query>.),(?P<path>.)"}, "matches neither"),
    ],
)
def test_a_damaged_run_is_refused_whole(text, hits, said):
    answers = read(text, **hits)
    assert not answers.hits and said in answers.errors["1"] == answers.errors["2"]


def test_documents_that_are_no_files_are_noted():
    assert "the first is `chunk-7`" in read("1 Q0 chunk-7 1 2 tag", ["1"]).notes[0]
