import csv
import io
from xml.etree import ElementTree

import pytest

from orchestrator.compare.rows import compare
from orchestrator.errors import InputError
from orchestrator.render.summary import render_report, render_summary
from orchestrator.results import model
from tests.render.examples import CHANGED, SWAPPED, mixed, platform, row, store


def records(text):
    return list(csv.DictReader(io.StringIO(text)))


def outcomes(text, suite):
    cases = ElementTree.fromstring(text).findall(f"testsuite[@name='{suite}']/testcase")
    return {case.get("name"): "".join(child.tag for child in case) for case in cases}


def badge(text):
    return ElementTree.fromstring(text).get("aria-label")


def test_csv_has_a_line_for_each_platform_repository_or_query(project):
    folder = store(project, a=platform("linux", row("one"), row("two", SWAPPED, 150)))
    (total,) = records(project.samerun("report", folder, "--format", "csv").stdout)
    assert (total["platform"], total["mrr"], total["tokens"], total["grep_ratio"]) == (
        "linux",
        "0.416667",
        "250",
        "8.0",
    )
    queries = records(project.samerun("report", folder, "--format", "csv", "--by", "query").stdout)
    assert [(each["repo"], each["query"], each["rank"]) for each in queries] == [
        ("repo", "one", "2"),
        ("repo", "two", "3"),
    ]
    assert "--format csv" in project.samerun("report", folder, "--by", "query", code=2).stderr


def test_csv_of_a_comparison_keeps_negative_numbers_as_numbers():
    comparison = compare(platform("linux", row("q")), [platform("windows", row("q", SWAPPED, 90))])
    (line,) = records(render_summary(comparison, "csv"))
    assert (line["verdict"], line["tie_tokens"], line["base_rank"], line["rank"]) == (
        "tie-break",
        "-10",
        "2",
        "3",
    )


def test_junit_fails_what_the_gate_fails():
    text = render_summary(mixed(), "junit")
    assert outcomes(text, "windows") == {"steady": "", "tied": "system-out", "changed": "failure"}
    totals = ElementTree.fromstring(text).attrib
    assert (totals["tests"], totals["failures"], totals["errors"]) == ("6", "1", "0")
    assert outcomes(render_summary(mixed(), "junit", ["tie-break"]), "windows")["tied"] == "failure"


@pytest.mark.parametrize(("against_reference", "outcome"), [(True, "failure"), (False, "system-out")])
def test_junit_fails_moved_tokens_only_against_a_reference(against_reference, outcome):
    base, other = platform("linux", row("q")), platform("windows", row("q", tokens=120))
    comparison = compare(base, [other], against_reference=against_reference)
    assert outcomes(render_summary(comparison, "junit"), "windows") == {"q": outcome}


@pytest.mark.parametrize(("optional", "outcome"), [(False, "error"), (True, "skipped")])
def test_junit_excuses_only_an_optional_platform(optional, outcome):
    failed = platform("mac", error="No route to host.", repositories=[], optional=optional)
    text = render_summary(compare(platform("linux", row("q")), [failed]), "junit")
    assert outcomes(text, "mac") == {"platform": outcome, "q": outcome}


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (platform("windows", row("q", SWAPPED)), "no real change on 2 platforms"),
        (
            platform("windows", row("q", SWAPPED), simulated=True),
            "no real change on 2 platforms (1 simulated)",
        ),
        (platform("windows", row("q", CHANGED)), "1 real change"),
        (platform("windows", row("q", ["b.py", "a.py", "c.py", "d.py", "e.py"])), "1 undetermined"),
        (platform("windows", row("q"), suite=model.SuiteInfo("suite", 2, limit=4)), "not comparable"),
    ],
)
def test_the_badge_of_a_comparison(other, message):
    assert (
        badge(render_summary(compare(platform("linux", row("q")), [other]), "badge")) == f"samerun: {message}"
    )


def test_the_badge_of_a_report_gives_the_range_and_never_mixes_benchmarks():
    results = [platform("linux", row("q")), platform("windows", row("q", SWAPPED))]
    assert badge(render_report(results, "badge")) == "suite v1: score 30 to 35 on 2 platforms"
    results[1].suite.version = 2
    with pytest.raises(InputError, match="one benchmark"):
        render_report(results, "badge")
