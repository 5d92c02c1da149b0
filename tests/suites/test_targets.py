"""Spans, graded targets, a repository's subfolder, and semble's files."""

import math

import pytest

from orchestrator.errors import InputError
from orchestrator.suites.load import load_suite
from orchestrator.tools.answers import Subfolder, UnreadableAnswer, read_hits
from orchestrator.tools.model import Hits

FILES = {"lib/a.py": "alpha\n" * 30, "lib/sub/b.py": "\n\nalpha\n", "docs/c.py": "alpha\n" * 99}
RELEVANT = [{"hit": "lib/a.py:5-8", "grade": 1}, {"hit": "lib/sub/b.py:3", "grade": 3}]


def loaded(project, query=None, **keys):
    queries = [{"id": "q", "text": "alpha", **(query or {})}]
    project.suite({"id": "r", "url": "r.git", "commit": "a" * 40, "queries": queries, **keys})
    return load_suite(str(project.folder / "suites/tiny.json")).suite


def test_a_chunk_tool_that_counts_from_zero_is_scored_inside_a_subfolder(project):
    queries = [{"id": "q", "text": "alpha", "relevant": RELEVANT, "category": "symbol"}]
    repository = project.repository(files=FILES, queries=queries) | {"root": "./lib/"}
    suite = project.suite(repository, metrics=["ndcg@10", "R@1"])
    tool = project.tool(
        after="for hit in results: hit.update(line=0, last=4)",
        hits={"list": "results", "path": "file", "line": "line", "end_line": "last", "first_line": 0},
    )
    result = project.run("--suite", suite, "--tool", tool)
    hits = result["repositories"][0]["queries"][0]["hits"]
    assert hits == [{"path": path, "line": 1, "end_line": 5} for path in ("lib/a.py", "lib/sub/b.py")]
    (platform,) = project.json("report", "result.json")["platforms"]
    ndcg = (1 + 3 / math.log2(3)) / (3 + 1 / math.log2(3))
    assert platform["metrics"] == pytest.approx({"ndcg@10": ndcg, "R@1": 0.5})
    assert platform["by_category"]["symbol"]["metrics"] == platform["metrics"]
    assert platform["read_all_tokens"] is None or platform["read_all_tokens"] < 99


@pytest.mark.parametrize(
    ("printed", "path"),
    [
        ("a.py", "lib/a.py"),
        (".\\sub\\b.py", "lib/sub/b.py"),
        ("<root>/lib/a.py", "lib/a.py"),
        ("lib/a.py", "lib/a.py"),
        ("../docs/c.py", "docs/c.py"),
        ("lib/twice.py", "lib/lib/twice.py"),
    ],
)
def test_hits_stay_relative_to_the_repository(printed, path):
    assert Subfolder("lib", {*FILES, "lib/twice.py", "lib/lib/twice.py"}).relative_path(printed) == path


def test_a_pattern_gives_the_end_line_and_a_backward_span_is_refused():
    rule = Hits(pattern=r"^(?P<path>.+):(?P<line>\d+)-(?P<end_line>\d+)$")
    assert read_hits("a.py:3-9\n", rule)[0].hit.location == "a.py:3-9"
    with pytest.raises(UnreadableAnswer, match="end_line"):
        read_hits("a.py:30-9\n", rule)


def test_check_understands_every_kind_of_label(project):
    wanted = {
        "lib/a.py:1-30": "ok",
        "lib/a.py:1-31": "no-line",
        "lib/sub/b.py:1-2": "blank-line",
        "lib/sub/b.py:1-3": "ok",
        "docs/c.py": "outside-root",
        "b.py": "no-file",
    }
    relevant = [*wanted, {"hit": "sub/b.py", "suffix": True}, "lib/a.py:1-30"]
    repository = project.repository(files=FILES, queries=[{"id": "q", "text": "x", "relevant": relevant}])
    suites = [project.suite(repository | {"root": root}, name=root) for root in ("lib", "src")]
    good, bad = project.json("suite", "check", *suites, code=1)["suites"]
    assert [hit["status"] for hit in good["hits"]] == [*wanted.values(), "ok", "repeated"]
    assert "has no folder `src`" in bad["errors"][0]


def test_what_enters_the_revision(project):
    def revision(query=None, **keys):
        return loaded(project, query, **keys).revision

    assert revision() == revision({"relevant": [], "category": "symbol"}, root=".") != revision(root="lib")
    assert revision({"relevant": RELEVANT}) == revision({"relevant": RELEVANT[::-1]})
    assert revision({"relevant": ["a"]}) != revision({"relevant": [{"hit": "a", "grade": 2}]})


@pytest.mark.parametrize(
    ("query", "keys", "message"),
    [
        ({"relevant": ["a.py:9-3"]}, {}, "ends before it starts"),
        ({"relevant": [{"hit": "a.py", "grade": -1}]}, {}, r"relevant\[0\].grade"),
        ({"relevant": [{"hit": "a.py", "grades": 1}]}, {}, "Did you mean `grade`"),
        *(({}, {"root": root}, "not a folder") for root in ("../x", "a/../../x", "/x", "C:\\x", ".git")),
    ],
)
def test_bad_labels_and_roots_are_refused(project, query, keys, message):
    with pytest.raises(InputError, match=message):
        loaded(project, query, **keys)


def test_sembles_files_load_as_they_are(project):
    repos = [
        {"name": name, "language": "go", "url": f"{name}.git", "revision": "a" * 40, "benchmark_root": root}
        for name, root in (("one", "src"), ("two", None), ("unannotated", None))
    ]
    path = str(project.write("benchmarks/repos.json", repos))
    with pytest.raises(InputError, match="annotations"):
        load_suite(path)
    span = {"path": "src/a.go", "start_line": "3", "end_line": 9}
    annotation = {
        "query": "a b?",
        "relevant": [span],
        "secondary": ["b.go"],
        "category": "symbol",
        "seed": {},
    }
    project.write("benchmarks/annotations/one.json", [annotation, annotation, annotation | {"repo": "two"}])
    suite = load_suite(path).suite
    one, two = suite.repositories
    assert (suite.metrics, one.root, two.root, len(two.queries)) == (["ndcg@10"], "src", None, 1)
    assert [query.id for query in one.queries] == ["a-b", "a-b.2"]
    labels = [(each.hit, each.grade, each.suffix) for each in one.queries[0].graded]
    assert labels == [("src/a.go:3-9", 1, True), ("b.go", 1, True)]
