import json

import pytest
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys

from orchestrator.compare.model import Cause
from orchestrator.compare.rows import compare
from orchestrator.render import grid
from orchestrator.render.escape import visible
from orchestrator.render.summary import render_report, render_summary
from orchestrator.results import model
from tests.render.browser import DESKTOP, PHONE, chromium, visit
from tests.render.examples import AWKWARD, SWAPPED, Page, holding, mixed, platform, row


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("profile")) as started:
        yield started


@pytest.fixture
def show(browser, tmp_path):
    def show(page, **options):
        path = tmp_path / "summary.html"
        path.write_text(page if isinstance(page, str) else render_summary(page, "html"), encoding="utf-8")
        visit(browser, path, **options)

    return show


def every(within, selector):
    return within.find_elements(By.CSS_SELECTOR, selector)


def shown_queries(browser):
    script = "return [...document.querySelectorAll('.line')].filter(line => line.offsetParent)"
    return browser.execute_script(script + ".map(line => line.querySelector('q')?.textContent)")


@pytest.mark.parametrize("scripts", [True, False])
def test_verdicts_filter_the_grid_with_or_without_scripts(browser, show, scripts):
    show(mixed(), scripts=scripts)
    assert every(browser, "h1")[0].text.startswith("Do not publish yet")
    assert shown_queries(browser) == ["changed", "tied", "steady"]
    assert [mark.text for mark in every(browser, "summary .verdict i")] == ["✕", "⇄", "✓"]
    every(browser, "label[for=show-tie-break]")[0].click()
    assert shown_queries(browser) == ["tied"]
    assert every(browser, "#find")[0].is_displayed() == scripts


def test_typing_filters_a_thousand_queries(browser, show):
    show(mixed(extra=997))
    assert len(shown_queries(browser)) == 1000
    every(browser, "#find")[0].send_keys("REPO extra-99")
    assert shown_queries(browser) == ["extra-99", *(f"extra-99{digit}" for digit in range(7))]
    every(browser, "label[for=show-real-change]")[0].click()
    assert shown_queries(browser) == []
    assert every(browser, "#none")[0].is_displayed()


def test_a_row_opens_to_both_lists_and_its_experiment_without_scripts(browser, show):
    comparison = mixed()
    comparison.pairs[0].rows[1].causes = [Cause("walk-order", "confirmed", command="samerun run --vary x")]
    show(comparison, scripts=False)
    (line,) = every(browser, ".has-tie-break")
    assert "samerun run" not in line.text
    every(line, "summary")[0].send_keys(Keys.ENTER)
    base, other = every(line, ".ranked")
    assert base.rect["y"] == other.rect["y"]
    assert base.rect["x"] < other.rect["x"]
    assert [" ".join(item.text.split()) for item in every(other, "li")] == [
        "1 a.py:1 3",
        "2 c.py:1 ⇄ 3 2",
        "3 b.py:1 expected ⇄ 2 2",
        "4 e.py:1 ⇄ 5 1",
        "cut-off",
        "5 d.py:1 ⇄ 4 1",
    ]
    edges = """const style = getComputedStyle(arguments[0], '::before');
        return [style.borderTopWidth, style.borderLeftWidth, style.borderBottomWidth]"""
    brackets = [
        [edge != "0px" for edge in browser.execute_script(edges, item)] for item in every(other, "li")
    ]
    opens, runs, closes = [True, True, False], [False, True, False], [False, True, True]
    assert brackets == [[False] * 3, opens, closes, opens, runs, closes]
    assert "walk-order confirmed\nsamerun run --vary x" in line.text


def test_a_moved_payload_shows_its_field_and_values(browser, show):
    base, other = (
        platform(name, row("q", payloads=[model.Payload("search", json.dumps({"kind": name}))]))
        for name in ("function", "method")
    )
    show(compare(base, [other]))
    every(browser, ".line summary")[0].click()
    assert "Fields that moved: search.kind" in every(browser, ".opened")[0].text
    assert [each.text for each in every(browser, "del, ins")] == ['function"}', 'method"}']


def test_bars_are_to_scale_and_whiskers_show_the_spread(browser, show):
    show(render_report([platform("linux", row("q", search_ms=[50, 100, 150]))], "html"))
    tokens, timing = every(browser, "figure")

    def share(figure, selector):
        return every(figure, selector)[0].rect["width"] / every(figure, ".track")[0].rect["width"]

    assert [share(tokens, kind) for kind in (".tool", ".baseline", ".ceiling")] == pytest.approx(
        [0.01, 0.1, 1], abs=0.004
    )
    assert [share(timing, kind) for kind in (".tool", ".whisker line")] == pytest.approx(
        [2 / 3, 2 / 3], abs=0.01
    )


@pytest.mark.parametrize("width", [PHONE, DESKTOP])
@pytest.mark.parametrize("platforms", [1, 7])
def test_the_page_never_scrolls_sideways(browser, show, width, platforms):
    long = "x" * 120

    def side(name, ranked):
        return platform(name, row(long, [(long + path, score) for path, score in ranked], search_ms=[1, 2]))

    others = [side(f"platform-{number}-{long}", SWAPPED) for number in range(platforms)]
    show(compare(side("linux", sorted(SWAPPED)), others), width=width)
    browser.execute_script("document.querySelectorAll('details').forEach(each => each.open = true)")
    assert browser.execute_script("return document.documentElement.scrollWidth") <= width
    assert all(each.rect["x"] + each.rect["width"] <= width for each in every(browser, ".ranked"))


_WORST_CONTRAST = """
const light = (colour) => {
  const [r, g, b] = colour.match(/[\\d.]+/g).map((v) => v / 255)
    .map((v) => v <= .04045 ? v / 12.92 : ((v + .055) / 1.055) ** 2.4);
  return .2126 * r + .7152 * g + .0722 * b + .05;
};
const behind = (element) => {
  const colour = getComputedStyle(element).backgroundColor;
  return colour == 'rgba(0, 0, 0, 0)' ? behind(element.parentElement) : colour;
};
const ratios = [...document.querySelectorAll('main *')]
  .map((each) => light(getComputedStyle(each).color) / light(behind(each)));
return [light(behind(document.body)), Math.min(...ratios.map((ratio) => Math.max(ratio, 1 / ratio)))];
"""


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_both_schemes_have_readable_contrast(browser, show, scheme):
    show(holding("harmless"), scheme=scheme)
    background, contrast = browser.execute_script(_WORST_CONTRAST)
    assert (background < 0.5) == (scheme == "dark")
    assert contrast >= 4.5  # WCAG's level AA for small text.


def test_awkward_text_runs_nothing_and_requests_nothing(browser, show):
    text = " ".join(AWKWARD.values())
    show(holding(text))
    assert visible(text) in shown_queries(browser)
    assert (len(every(browser, "script")), every(browser, "img, a")) == (1, [])
    assert browser.get_log("browser") == []
    events = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
    requested = [e["params"]["request"]["url"] for e in events if e["method"] == "Network.requestWillBeSent"]
    assert [url for url in requested if not url.startswith("data:")] == [browser.current_url]


def test_a_grid_past_its_limits_keeps_the_gravest_and_says_so(monkeypatch):
    monkeypatch.setattr(grid, "MAX_LINES", 3)
    monkeypatch.setattr(grid, "MAX_LISTS", 2)
    page = Page(render_summary(mixed(extra=5), "html"), "html")
    assert page.tags.count("ol") == 2
    assert "a.py:1 is gone from rank 1 (score 3)." in page.text
    assert page.text.count("Ranked lists are left out") == 2
    assert "5 more queries, none graver than these, are left out" in page.text
