import json

import pytest

from orchestrator.compare.rows import compare
from orchestrator.compare.trend import trends
from orchestrator.render.summary import render_report, render_summary
from orchestrator.results import model
from tests.render.examples import CHANGED, RANKED, SWAPPED, Page, platform, row


def release(version, first=RANKED, second=RANKED, name="linux", tool="tool", options=None, **keys):
    info = model.ToolInfo(tool, version=version, options=options or {})
    return platform(name, row("first", first), row("second", second), tool=info, **keys)


@pytest.mark.parametrize("format", ["markdown", "html"])
def test_the_trend_names_the_release_in_which_each_row_changed(format):
    results = [release("1.10", SWAPPED, CHANGED), release("1.2"), release("1.9", SWAPPED)]
    page = Page(render_report(results, format), format)
    (releases,), (changes,) = page.tables("release"), page.tables("changed in")
    assert [(each["release"], each["score"], each["rows changed"]) for each in releases] == [
        ("1.2", "35", ""),
        ("1.9", "33", "1 tie-break"),
        ("1.10", "33", "1 real-change"),
    ]
    assert [(each["query"], each["changed in"], each["verdict"]) for each in changes] == [
        ("second", "1.10", "real-change"),
        ("first", "1.9", "tie-break"),
    ]
    (trend,) = json.loads(render_report(results, "json"))["trends"]
    assert [(each["release"], each["query"]) for each in trend["changes"]] == [
        ("1.9", "first"),
        ("1.10", "second"),
    ]


def test_each_platform_has_its_own_trend():
    results = [
        release("1"),
        release("2"),
        release("1", SWAPPED, name="mac"),
        release("2", SWAPPED, name="mac"),
    ]
    assert [[step.changed for step in trend.steps] for trend in trends(results)] == [[[], []], [[], []]]
    assert trends([release("1"), release("2", name="mac")]) == []


def test_releases_without_a_version_number_are_ordered_by_date():
    results = [release("nightly-a", created_at="2026-02-01"), release("nightly-b", created_at="2026-01-01")]
    assert [step.release for step in trends(results)[0].steps] == ["nightly-b", "nightly-a"]


def test_tools_stand_side_by_side_on_each_platform():
    results = [
        release("1", options={"k": "1"}),
        release("1", name="mac", options={"k": "1"}),
        release("7", SWAPPED, tool="rival"),
        release("1", options={"k": "2"}),
    ]
    page = Page(render_report(results, "markdown"))
    (table,) = page.tables("platform", "top1")
    assert [(each["platform"], each["tool"], each["score"], each["ratio"]) for each in table] == [
        ("linux", "tool (k=1) 1", "35", "10.0x"),
        ("linux", "rival 7", "33", "10.0x"),
        ("linux", "tool (k=2) 1", "35", "10.0x"),
        ("mac", "tool (k=1) 1", "35", "10.0x"),
    ]
    assert page.tables("release") == []


@pytest.mark.parametrize(
    "suite", [model.SuiteInfo("suite", 2, "r" * 64, limit=4), model.SuiteInfo("suite", 1, "s", limit=4)]
)
@pytest.mark.parametrize("format", ["markdown", "html"])
def test_suite_versions_are_never_one_benchmark(format, suite):
    old, new = release("1"), release("2", suite=suite)
    for text in (render_report([old, new], format), render_summary(compare(old, [new]), format)):
        page = Page(text, format)
        assert [len(table) for table in page.tables("platform", "top1")] == [1, 1]
        assert page.tables("release") == page.tables("from ties") == []
        assert "2 different benchmarks" in page.text
        assert all(each["platform"] != "all" for table in page.tables("worst") for each in table)


@pytest.mark.parametrize("format", ["markdown", "html"])
def test_releases_are_in_version_order_all_over_the_page(format):
    versions = ["1.10.0", "1.2.0", "1.9.0"]
    results = [platform("linux", row("q"), tool=model.ToolInfo("tool", version=each)) for each in versions]
    page = Page(render_report(results, format), format)
    ordered = [f"linux with tool {version}" for version in ("1.2.0", "1.9.0", "1.10.0")]
    assert [each["platform"] for each in page.tables("platform", "top1")[0]] == ordered
    assert sorted(ordered, key=page.text.rindex) == ordered
