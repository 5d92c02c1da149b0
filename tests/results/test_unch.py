import hashlib
import json

import pytest

from orchestrator.errors import InputError
from orchestrator.results.store import parse_result
from tests.adapters.support import rows


def search(*places, ms=2.0):
    hits = [{"rank": n, "path": path, "line": line} for n, (path, line) in enumerate(places, 1)]
    return {"duration_ms": ms, "hits": hits or None}


def report(repository, queries, suite_bytes=b""):
    """What unch's runner writes, down to Go's null for an empty list and its untagged `config`."""
    up_to_date = {"summary": "Index already up to date", "indexed_symbols": 0, "indexed_files": 0}
    return {
        "tool": "unch",
        "generated_at": "2026-04-01T10:00:00.123456Z",
        "suite_path": "/Users/someone/unch/benchmarks/suites/tiny.json",
        "suite_revision": f"sha256:{hashlib.sha256(suite_bytes).hexdigest()}",
        "suite": {"suite_id": "tiny", "suite_version": 1, "name": "Tiny", "repositories": [repository]},
        "environment": {"os": "darwin", "arch": "amd64", "num_cpu": 8, "tool_version": "v0.4.4"},
        "config": {"ColdIndexRuns": 1, "WarmIndexRuns": 1, "WarmSearchRuns": 2, "SearchLimit": 10},
        "repositories": [
            {
                **repository,
                "cold_index_runs": [{"indexed_symbols": 7, "indexed_files": 6, "duration_ms": 1950.5}],
                "warm_index_runs": [{**up_to_date, "duration_ms": 300}],
                "queries": queries,
            }
        ],
    }


def small_report():
    queries = [
        {
            "id": "a",
            "expected_hits": ["d/x.go:3"],
            "runs": [search(("y.go", 1), ("d\\x.go", 3)), search(ms=4)],
        },
        {"id": "b", "expected_hits": ["y.go:1"], "runs": [search(ms=9)]},
    ]
    return report({"id": "o/r", "commit": "A" * 40}, queries)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_it_loads_with_its_figures_derived_from_the_first_run(encoding):
    result = parse_result(json.dumps(small_report(), indent=2).encode(encoding), "unch.json")
    (repository,) = result.repositories
    assert (result.platform.name, result.tool.version) == ("unch-macos-x86_64", "0.4.4")
    assert (result.quality.top1, result.quality.top3, result.quality.mrr) == (0, 0.5, 0.25)
    assert (result.timing.cold_index_ms, result.timing.warm_search_ms) == (1950.5, 6)
    assert (repository.pin, repository.indexed.symbol_count, repository.indexed.file_count) == (
        "a" * 40,
        7,
        6,
    )
    assert "someone" not in repr(result)


def test_a_damaged_one_is_refused():
    damaged = small_report()
    damaged["repositories"][0]["queries"][0]["runs"][0]["hits"][0]["line"] = "one"
    with pytest.raises(InputError, match=r"unch\.json: is a damaged result.*hits\[0\]\.line"):
        parse_result(json.dumps(damaged).encode(), "unch.json")


def test_it_is_comparable_with_a_run_of_the_same_suite_file(project):
    repository = project.repository()
    ours = project.run("--suite", project.suite(repository))
    suite_bytes = (project.folder / "suites/tiny.json").read_bytes()
    places = [[(hit["path"], hit["line"]) for hit in row["hits"]] for row in rows(ours)]

    def verdicts(tied, unique, suite_bytes, code):
        queries = [
            {**q, "runs": [search(*p)]} for q, p in zip(repository["queries"], (tied, unique), strict=True)
        ]
        project.write("unch.json", report(repository, queries, suite_bytes))
        return [
            row["verdict"] for row in project.json("compare", "unch.json", "result.json", code=code)["rows"]
        ]

    assert verdicts(*places, suite_bytes, 0) == ["same", "same"]
    assert project.json("report", "unch.json")["platforms"][0]["score"] == ours["quality"]["score"]
    assert "has no recorded head" in project.samerun("reference", "unch.json", code=3).stderr
    # Without scores, a reordering is never passed as a tie.
    assert verdicts(places[0][::-1], [], suite_bytes, 1) == ["undetermined", "real-change"]
    assert verdicts(*places, suite_bytes.replace(b"\n", b"\r\n"), 0) == ["same", "same"]
    repository["queries"] = [{**query, "text": "other"} for query in repository["queries"]]
    assert verdicts(*places, suite_bytes, 3) == ["not-comparable"] * 2


def test_counting_leaves_it_as_unch_wrote_it(project):
    path = project.write("unch.json", small_report())
    before = path.read_bytes()
    assert "nothing to count" in project.samerun("count", "unch.json").stdout
    assert path.read_bytes() == before
