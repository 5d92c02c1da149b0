import csv
import json

import pytest

import samerun
from orchestrator.commands.inputs import make_plan
from orchestrator.commands.options import SuiteAndTool
from orchestrator.results.model import Label, RepositoryResult, SuiteInfo
from orchestrator.results.opening import open_result
from orchestrator.results.store import save_result
from tests.results_support import query, result


def row(id, ranked, **keys):
    return query(ranked, id=id, relevant=[Label("a"), Label("b")], **keys)


@pytest.fixture
def stored(project, monkeypatch):
    """Recall@2 is 1, 0.5 and 0 in the first repository, and 1 in the second."""
    monkeypatch.chdir(project.folder)
    go = [row("1", ["a", "b"], category="symbol"), row("2", ["x", "a"], mode="lexical"), row("3", ["x"])]
    repositories = [
        RepositoryResult(id="one", language="go", queries=go),
        RepositoryResult(id="two", language="c", queries=[row("1", ["b", "a"])]),
    ]
    measured = result(repositories=repositories, suite=SuiteInfo("suite", 1, limit=5, metrics=["map"]))
    save_result(measured, project.folder / "result.json")
    return project.folder / "result.json"


def test_the_flag_outranks_the_configuration_and_that_the_suite(project, stored):
    assert open_result(stored).suite.metrics == ["map"]
    project.write("samerun.toml", 'metrics = ["hit@2"]')
    assert open_result(stored).suite.metrics == ["hit@2"]
    assert open_result(stored, metrics=["R@2,top1", "R@2"]).suite.metrics == ["R@2", "top1"]
    with pytest.raises(samerun.SamerunError, match="needs 6 hits, and the limit is 5"):
        open_result(stored, metrics=["ndcg@6"])


def test_a_depth_past_the_limit_is_refused_before_measuring(stored):
    assert make_plan(SuiteAndTool(suite="demo"), metrics=["ndcg@10"]).suite.suite.metrics == ["ndcg@10"]
    with pytest.raises(samerun.SamerunError, match="the limit is 10"):
        make_plan(SuiteAndTool(suite="demo"), metrics=["ndcg@11"])


def test_every_format_has_the_chosen_metric(stored):
    measured = open_result(stored, metrics=["R@2"])
    (platform,) = json.loads(samerun.render(measured, "json"))["platforms"]
    assert platform["metrics"] == {"R@2": 0.625}
    assert platform["mean_over_languages"]["metrics"] == {"R@2": 0.75}
    by = {
        key: {name: each["metrics"]["R@2"] for name, each in platform[key].items()}
        for key in platform
        if "by_" in key
    }
    assert by == {
        "by_mode": {"auto": 2 / 3, "lexical": 0.5},
        "by_category": {"symbol": 1},
        "by_language": {"c": 1, "go": 0.5},
    }
    assert next(csv.DictReader(samerun.render(measured, "csv").splitlines()))["R@2"] == "0.625"
    for format in ("text", "markdown", "html", "badge"):
        page = samerun.render(measured, format)
        assert "recall@2" in page and "0.625" in page
