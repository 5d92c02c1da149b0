"""The pages of `verify`, `triage` and `bisect`, in a real browser."""

import sys

import pytest
from selenium.webdriver.common.keys import Keys

import samerun
from orchestrator.compare.rows import compare
from orchestrator.history.bisection import Bisection, RowChange, RowHistory
from orchestrator.history.versions import VersionLine
from orchestrator.render.bisection import render_bisection
from tests.render.browser import PHONE, every, until
from tests.render.examples import (
    CHANGED,
    RANKED,
    SWAPPED,
    mixed,
    platform,
    row,
    store,
)

pytestmark = pytest.mark.xdist_group("browsers")


def banner(browser):
    (header,) = every(browser, "header")
    return header.get_attribute("class"), every(header, ".outcome")[0].text, every(header, "h1")[0].text


@pytest.mark.parametrize(
    ("second", "tone", "outcome"), [(RANKED, "warning", "agreed in 2 runs"), (SWAPPED, "bad", "flaky")]
)
def test_the_verify_page_has_a_title_a_heading_and_an_outcome(browser, show, second, tone, outcome):
    verification = samerun.Verification(
        compare(platform("a", row("q")), [platform("a", row("q", second))]), 2
    )
    show(samerun.render(verification, "html"))  # Without a sweep of conditions, a pass is not green.
    assert banner(browser) == (f"finding {tone}", outcome, verification.assessment.finding)
    assert browser.title == f"samerun verify: {verification.assessment.finding}"


def test_the_triage_page_has_an_outcome_and_its_reply_can_be_copied(browser, show, project):
    folder = project.folder / store(
        project, ours=platform("linux", row("q")), theirs=platform("mac", row("q", CHANGED))
    )
    finding = samerun.triage(folder / "theirs.json", folder / "ours.json")
    show(samerun.render(finding, "html"), width=PHONE)
    _, outcome, heading = banner(browser)
    assert (outcome, browser.title) == (finding.outcome, f"samerun triage: {heading}")
    assert all(cell.rect["x"] + cell.rect["width"] < PHONE for cell in every(browser, "td"))
    button = every(browser, ".copy")[-1]
    button.click()
    until(browser, lambda: button.text == "Copied")
    assert browser.get_log("browser") == []
    browser.execute_script("document.body.append(document.createElement('textarea'))")
    (pasted,) = every(browser, "textarea")
    pasted.send_keys(Keys.COMMAND if sys.platform == "darwin" else Keys.CONTROL, "v")
    assert pasted.get_property("value") == samerun.render(finding, "markdown")


def test_the_page_of_a_bisection_names_what_changed_each_row(browser, show):
    ends = mixed()
    changed = next(each for each in ends.rows if each.verdict == "real-change")
    history = RowHistory(changed, [RowChange("1.1", "1.0", ["1.1"], "Weigh names", True, changed)])
    bisection = Bisection(VersionLine(["1.0", "1.1", "1.2"]), ends, [history])
    show(render_bisection(bisection, "html"), width=PHONE)
    assert browser.title == f"samerun bisect: {banner(browser)[2]}"
    assert banner(browser)[2] == bisection.assessment.finding
    cells = [each.text for each in every(browser, "td")]
    assert cells[1:3] == ["changed", "1.1"]
    assert cells[-1] == f"Commit message: Weigh names\n{changed.reason}"
    assert browser.execute_script("return document.documentElement.scrollWidth") <= PHONE
    assert len({each.rect["height"] for each in every(browser, "td:not(.wide)")}) == 1
