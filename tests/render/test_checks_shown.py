"""A check that did not pass is shown in every format."""

from dataclasses import replace
from xml.etree import ElementTree

from orchestrator.compare.checks import Check
from orchestrator.compare.rows import compare
from orchestrator.render.changes import render_comment
from orchestrator.render.summary import render_summary
from tests.render.examples import Page, platform, row

CHECKS = [
    Check("floor", "passed", "MRR is above its floor"),
    Check("reference", "unchecked", "reference.json is <not> used"),
    Check("rounds", "broke", "a timed round crashed"),
]


def checked():
    return replace(compare(platform("linux", row("a")), [platform("windows", row("a"))]), checks=CHECKS)


def test_pages_name_the_checks_that_did_not_pass_gravest_first():
    pages = [Page(render_summary(checked(), format), format) for format in ("markdown", "html")]
    for page in [*pages, Page(render_comment(checked()))]:
        assert "Measure again: a timed round crashed; not checked: reference." in page.text
        assert "json is <not> used." in page.text


def test_junit_has_an_error_for_a_check_that_broke_and_skips_one_that_was_not_made():
    suite = ElementTree.fromstring(render_summary(checked(), "junit")).find("testsuite[@name='finding']")
    assert {case.get("name"): case[0].tag for case in suite} == {"rounds": "error", "reference": "skipped"}


def test_a_project_whose_templates_do_not_know_of_checks_still_lists_them(tmp_path, monkeypatch):
    (tmp_path / "templates").mkdir()
    (tmp_path / "samerun.toml").write_text("")
    (tmp_path / "templates/summary.j2").write_text('{% include "overview.j2" %}')
    monkeypatch.chdir(tmp_path)
    comparison = replace(checked(), checks=[*CHECKS, Check("other", "broke", "another step crashed")])
    assert "Another step crashed" in Page(render_summary(comparison, "markdown")).text
