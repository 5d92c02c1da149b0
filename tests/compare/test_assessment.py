import csv
import io
import json
import random
import re
from xml.etree import ElementTree

import pytest

from orchestrator.compare.assessment import assess, assess_results
from orchestrator.compare.gates import ALLOW_BETTER, GATES
from orchestrator.compare.rows import compare, compare_platforms
from orchestrator.compare.timing_ratios import TimingRatio
from orchestrator.render.summary import render_report, render_summary
from orchestrator.results import model
from tests import results_support
from tests.render.examples import CHANGED, RANKED, SWAPPED, Page, platform, row, store

OPENINGS = {0: ("No real change", "No change in retrieval", "Only "), 1: "Do not publish", 3: "Measure again"}
COLOURS = {"good": "#1a7f37", "warning": "#9a6700", "bad": "#cf222e", "plain": "#0969da"}
ANSI = {"good": "1;32", "warning": "1;33", "bad": "1;31", "plain": "1"}


def partly_indexed(name):
    measured = platform(name, row("q"))
    measured.repositories[0].indexed.complete = False
    return measured


def failed(name, **keys):
    return platform(name, error="No route to host.", repositories=[], **keys)


def outcome(comparison, *gates):
    assessment = assess(comparison, gates)
    return assessment.exit_code, assessment.finding


def test_a_gate_that_was_asked_for_is_in_the_finding():
    comparison = compare(platform("linux", row("q")), [platform("mac", row("q", SWAPPED))])
    assert outcome(comparison)[0] == 0
    assert outcome(comparison, "tie-break") == (
        1,
        "Do not publish yet: ties were broken another way in 1 row on mac against linux (--fail-on tie-break).",
    )
    assert "Tie-breaks, failing on tie-break (1)" in render_summary(comparison, "text", ["tie-break"])


@pytest.mark.parametrize("names", [["capped"], ["capped", "healthy"], ["healthy", "capped"]])
def test_an_incomplete_index_is_laid_at_the_platform_that_has_it(names):
    base, *others = (partly_indexed(n) if n == "capped" else platform(n, row("q")) for n in names)
    assert outcome(compare(base, others)) == (
        3,
        "Measure again: the tool's index of repo is incomplete on capped.",
    )


@pytest.mark.parametrize("reference", [None, platform("linux", row("q"))])
def test_an_optional_platform_is_no_excuse_for_measuring_nothing(reference):
    comparison = compare_platforms([failed("mac", optional=True)], reference)
    assert outcome(comparison) == (3, "Measure again: there is no complete result from mac.")


def test_a_failed_base_is_at_fault_even_if_optional():
    comparison = compare(failed("mac", optional=True), [platform("linux", row("q"))])
    assert outcome(comparison) == (3, "Measure again: there is no complete result from mac.")


@pytest.mark.parametrize(
    ("mac", "windows", "remark"),
    [
        ((CHANGED, RANKED), (CHANGED, RANKED), ": linux is the odd one out in 1 query,"),
        ((SWAPPED, RANKED), (SWAPPED, RANKED), "linux is the odd one out, as the others agree."),
        ((CHANGED, CHANGED), (CHANGED, RANKED), ": linux is the odd one out in 1 query,"),
        ((SWAPPED, SWAPPED), (SWAPPED, RANKED), None),
        ((CHANGED, RANKED), (RANKED[1:], RANKED), None),
        ((CHANGED, RANKED), (RANKED, CHANGED), None),
        ((SWAPPED, RANKED), ([*SWAPPED[:3], *RANKED[3:]], RANKED), None),
    ],
)
def test_the_base_is_the_odd_one_only_if_all_the_others_agree(mac, windows, remark):
    lists = {"linux": (RANKED, RANKED), "mac": mac, "windows": windows}
    results = [platform(name, row("one", one), row("two", two)) for name, (one, two) in lists.items()]
    assessment = assess(compare_platforms(results))
    said = " ".join([assessment.finding, *assessment.details])
    assert remark in said if remark else "odd" not in said


def test_a_wrong_base_leads_the_finding_and_is_marked_in_the_overview():
    good, bad = ([("wanted", 2.0), ("other", 1.0)], [("other", 2.0), ("wanted", 1.0)])
    lists = {"linux": bad, "mac": good, "windows": good}
    results = [
        results_support.result(results_support.query(hits, expected_hits=["wanted"]))
        for hits in lists.values()
    ]
    for name, measured in zip(lists, results, strict=True):
        measured.platform.name = name
    comparison = compare_platforms(results)
    assert assess(comparison).finding.startswith("Do not publish yet: linux is the odd one out")
    assert "its MRR is worse" in assess(comparison).finding
    (overview, *_) = Page(render_summary(comparison, "markdown")).tables("platform")
    assert [line["status"] for line in overview] == ["odd one out", "", ""]


def made_up_result(chance, name):
    optional = chance.random() < 0.25
    if chance.random() < 0.12:
        return failed(name, optional=optional)
    kinds = [
        lambda id: row(id, SWAPPED),
        lambda id: row(id, tokens=120),
        lambda id: row(id, [(path, score * 2) for path, score in RANKED]),
        lambda id: row(id, CHANGED),
        lambda id: row(id, ["b.py", "a.py", "c.py", "d.py"]),
        lambda id: model.QueryResult(id=id, error="It crashed."),
        row,
    ]
    rows = [chance.choices(kinds, [3, 2, 3, 1, 1, 1, 24])[0](id) for id in ("one", "two")]
    measured = platform(name, *rows[: 1 if chance.random() < 0.05 else 2], optional=optional)
    measured.repositories[0].indexed.complete = chance.random() > 0.06
    measured.suite.version += chance.random() < 0.04
    return measured


def made_up_comparisons(count):
    chance = random.Random(11)
    for _ in range(count):
        base, *others = (made_up_result(chance, name) for name in "abc"[: chance.randint(1, 3)])
        comparison = compare(base, others, against_reference=bool(others) and chance.random() < 0.3)
        comparison.absent = ["arm"] if chance.random() < 0.05 else []
        yield comparison, [gate for gate in GATES if chance.random() < 0.2]


def test_the_exit_code_follows_the_documented_rules():
    for comparison, gates in made_up_comparisons(1500):
        code, finding = outcome(comparison, *gates)
        rows, results = list(comparison.rows), comparison.results
        fails = any(each.verdict in ("real-change", "undetermined", *gates) for each in rows)
        fails |= (comparison.against_reference or "tokens" in gates) and any(r.real_tokens for r in rows)
        assert (code == 1) == fails
        assert finding.startswith(OPENINGS[code])
        if code == 0:
            assert not comparison.absent
            assert all(each.is_whole or each.platform.optional for each in results)
            assert all(r.indexed.complete for each in results for r in each.repositories)
            assert any(each.has_measurements for each in results[comparison.against_reference :])
            assert all(each.verdict != "not-comparable" for each in rows)
        if all(each.verdict in ("same", "same-hits", "tie-break") for each in rows) and rows and code == 3:
            assert comparison.absent


def test_every_finding_has_at_most_35_words_and_drops_no_check():
    chance = random.Random(35)
    for _ in range(600):
        names = ["linux-x86_64", "macos-arm64", "windows", "linux-arm64", "old-mac", "alpine"]
        base, *others = (made_up_result(chance, name) for name in names[: chance.randint(1, 6)])
        for result in others:
            result.platform.emulated = result.provisional = chance.random() < 0.3
        comparison = compare(base, others, against_reference=bool(others) and chance.random() < 0.3)
        comparison.timings = [TimingRatio("warm search", 10, 15, 1.5, (chance.choice([1, 1.4]), 1.6), 6, 1.2)]
        gates = [gate for gate in (*GATES, "slower", "unchecked", ALLOW_BETTER) if chance.random() < 0.2]
        assessment = assess(comparison, gates)
        assert len(assessment.finding.split()) <= 35, assessment.finding
        said = " ".join([assessment.finding, *assessment.details])
        assert all(check.text[1:] in said for check in (*assessment.reasons, *assessment.unchecked))


def junit_code(text):
    totals = ElementTree.fromstring(text).attrib
    return 1 if int(totals["failures"]) else 3 if int(totals["errors"]) else 0


@pytest.mark.slow
def test_every_format_shows_the_one_assessment(tmp_path, monkeypatch):
    monkeypatch.setenv("COLUMNS", "120")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    seen = set()
    for number, (comparison, gates) in enumerate(made_up_comparisons(80)):
        if number % 4 == 0:
            comparison.timings = [TimingRatio("warm search", 10, 15, 1.5, (1.4, 1.6), 6, 1.2)]
        gates += ["slower"] * (number % 8 == 0) + [ALLOW_BETTER] * (number % 3 == 0)
        assessment = assess(comparison, gates)
        finding, tone = assessment.finding, assessment.tone
        seen |= {tone, *(reason.name for reason in assessment.reasons)}
        terminal = "terminal" if number % 8 else "brief"
        formats = ("text", terminal, "json", "csv", "junit", "badge")
        pages = {format: render_summary(comparison, format, gates) for format in formats}
        markdown, html = (render_summary(comparison, format, gates) for format in ("markdown", "html"))

        assert pages["text"].splitlines()[0] == Page(markdown).text.splitlines()[0] == finding
        assert pages[terminal].startswith(f"\x1b[{ANSI[tone]}m{finding[:40]}")
        assert Page(html, "html").headings[0] == finding
        assert re.findall(r'class="finding (\w+)"', html) == [tone]
        data = json.loads(pages["json"])
        assert (data["finding"], data["exit_code"]) == (finding, assessment.exit_code)
        assert junit_code(pages["junit"]) == assessment.exit_code
        assert ElementTree.fromstring(pages["junit"]).find(".//property").get("value") == finding
        assert COLOURS[tone] in pages["badge"]
        assert assessment.brief in pages["badge"]
        failing = [line for line in csv.DictReader(io.StringIO(pages["csv"])) if line["fails"]]
        assert len(failing) == len(assessment.reasons_by_row()) + len(comparison.absent)
    assert seen == {*COLOURS, *GATES, "incomplete-index", "slower"}


def test_every_format_of_a_report_shows_the_one_assessment():
    chance = random.Random(11)
    for result in (made_up_result(chance, "a") for _ in range(40)):
        assessment = assess_results([result])
        assert assessment.exit_code == (0 if result.is_whole else 3)
        assert junit_code(render_report([result], "junit")) == assessment.exit_code
        assert json.loads(render_report([result], "json"))["finding"] == assessment.finding
        assert COLOURS[assessment.tone] in render_report([result], "badge")
        for format in ("markdown", "html"):
            is_shown = assessment.finding in Page(render_report([result], format), format).text
            assert is_shown == bool(assessment.reasons)


def test_a_report_warns_of_an_incomplete_index():
    text = render_report([partly_indexed("capped")], "text")
    assert text.startswith("Take care: the tool's index of repo is incomplete on capped.\n")


def test_the_command_exits_as_its_page_says(project):
    folder = store(project, a=platform("linux", row("q")), b=platform("mac", row("q", SWAPPED)))
    done = project.samerun("compare", folder, "--fail-on", "tie-break", code=1)
    assert done.stdout.startswith("Do not publish yet")
