"""Links to rows of the page, opened as a file in Chromium and in Firefox."""

import pytest
from selenium.webdriver import ActionChains
from selenium.webdriver.common.keys import Keys

from orchestrator.compare.rows import compare
from orchestrator.render.summary import render_summary
from orchestrator.results import model
from tests.render.browser import DESKTOP, chromium, every, firefox, is_in_sight, until
from tests.render.examples import CHANGED, platform, row

pytestmark = pytest.mark.xdist_group("browsers")


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request, tmp_path_factory):
    with (
        chromium(tmp_path_factory.mktemp("profile")) if request.param == "chromium" else firefox() as started
    ):
        started.set_window_size(DESKTOP, 800)
        yield started


def follow(browser, tmp_path, fragment, queries=30):
    ids = [f"q{number}" for number in range(queries)]
    failed = model.QueryResult(id="q1", error="Add it to `ok_exit_codes`.")
    other = platform("mac", row("q0", CHANGED), failed, *map(row, ids[2:]))
    page = tmp_path / "summary.html"
    page.write_text(render_summary(compare(platform("linux", *map(row, ids)), [other]), "html"), "utf-8")
    browser.get("about:blank")
    browser.get(f"{page.as_uri()}#{fragment}")


def focused_row(browser):
    return browser.execute_script("return document.activeElement.closest('.line')?.id")


@pytest.mark.parametrize(("queries", "target"), [(30, 3), (30, 28), (120, 100)])
def test_a_link_lands_on_the_row_opened_last_under_the_platforms_names(browser, tmp_path, queries, target):
    follow(browser, tmp_path, "", queries)
    lines = every(browser, ".line")
    for number in (target + 1, 0, target):
        browser.execute_script("arguments[0].open = true", lines[number])
        until(browser, lambda number=number: browser.current_url.endswith(f"row=repo/q{number}"))
    follow(browser, tmp_path, browser.current_url.partition("#")[2], queries)
    assert focused_row(browser) == f"row=repo/q{target}"
    name = every(every(browser, ".line")[target], ".name")[0]
    until(browser, lambda: is_in_sight(browser, name))
    assert is_in_sight(browser, every(browser, ".columns span")[1])
    ActionChains(browser).send_keys(Keys.TAB).perform()
    assert focused_row(browser) == f"row=repo/q{target + 1}"
    ring = browser.execute_script(
        "const ring = getComputedStyle(document.activeElement, '::after'); return [ring.borderLeftWidth, ring.zIndex]"
    )
    assert ring == ["2px", "1"]


def test_a_link_to_a_row_that_is_gone_says_so(browser, tmp_path):
    follow(browser, tmp_path, "row=repo/<b>renamed</b>")
    (notice,) = every(browser, "#notice")
    assert notice.text == "The linked row repo/<b>renamed</b> is not on this page."
    assert is_in_sight(browser, notice)


@pytest.mark.parametrize("hiding", ["show=real-change", "find=q0"])
def test_a_link_whose_filter_hides_its_row_shows_the_row(browser, tmp_path, hiding):
    follow(browser, tmp_path, f"{hiding}&row=repo/q5")
    assert "hid repo/q5" in every(browser, "#notice")[0].text
    assert is_in_sight(browser, every(browser, ".line[open] .name")[0])


def test_an_error_shows_its_quoted_words_as_code(browser, tmp_path):
    follow(browser, tmp_path, "row=repo/q1")
    assert "`" not in every(browser, "main")[0].text
    assert "ok_exit_codes" in [code.text for code in every(browser, ".opened code")]
