import json
from dataclasses import replace

import pytest
from selenium.webdriver import ActionChains
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys

from orchestrator.compare.model import Cause, ListingCall
from orchestrator.compare.rows import compare
from orchestrator.compare.timing_ratios import TimingRatio
from orchestrator.render import grid
from orchestrator.render.escape import visible
from orchestrator.render.summary import render_report, render_summary
from orchestrator.results import model
from tests.render.browser import DESKTOP, PHONE, every, is_in_sight, until
from tests.render.examples import (
    AWKWARD,
    CHANGED,
    RANKED,
    SWAPPED,
    Page,
    holding,
    mixed,
    platform,
    row,
)

pytestmark = pytest.mark.xdist_group("browsers")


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
    rows = comparison.pairs[0].rows
    rows[1] = replace(rows[1], causes=[Cause("walk-order", "confirmed", command="samerun run --vary x")])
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


def view(browser):
    """The open queries, the verdict and the words that filter them."""
    return browser.execute_script(
        """return [[...document.querySelectorAll('.line[open] summary q')].map(q => q.textContent),
        document.querySelector('[name=show]:checked').id, document.getElementById('find').value]"""
    )


def test_the_address_holds_the_view_through_reload_and_back(browser, show):
    show(mixed(extra=3))
    every(browser, "label[for=show-tie-break]")[0].click()
    every(browser, "#find")[0].send_keys("extra 1")
    every(browser, ".line:not([hidden]) summary")[0].click()
    until(browser, lambda: browser.current_url.endswith("#show=tie-break&find=extra+1&row=repo/extra-1"))
    views = [
        [["extra-1"], "show-tie-break", "extra 1"],
        [[], "show-tie-break", "extra 1"],
        [[], "show-tie-break", ""],
        [[], "show-all", ""],
    ]
    browser.refresh()
    assert (view(browser), shown_queries(browser)) == (views[0], ["extra-1"])
    for step, wanted in [*((browser.back, each) for each in views[1:]), (browser.forward, views[2])]:
        step()
        until(browser, lambda wanted=wanted: view(browser) == wanted)
    assert len(shown_queries(browser)) == 4


@pytest.mark.parametrize("width", [PHONE, DESKTOP])
def test_a_link_opens_its_row_in_sight_whatever_its_name(browser, show, width):
    ids = [*(f"q{number}" for number in range(90)), "a/b &c=d+e#f %41 é", *(f"r{n}" for n in range(30))]
    show(compare(platform("linux", *map(row, ids)), [platform("mac", *map(row, ids))]), width=width)
    browser.execute_script("document.querySelectorAll('.line')[90].open = true")
    until(browser, lambda: "#row=" in browser.current_url)
    link = browser.current_url
    browser.get("about:blank")
    browser.get(link)
    assert view(browser)[0] == [ids[90]]
    until(browser, lambda: is_in_sight(browser, every(browser, ".line[open] .name")[0]))
    browser.get(link.partition("#")[0] + "#show=no-such&row=%&find=%")
    until(browser, lambda: view(browser) == [[], "show-all", "%"])
    assert browser.get_log("browser") == []


def test_a_real_change_leads_with_what_moved_and_shades_only_that(browser, show):
    before = [(f"{name}.py", 9.0 - n) for n, name in enumerate("abcdefg")]
    after = [(f"{name}.py", 9.5 - n) for n, name in enumerate("agcdefb")]
    keys = {"depth": 5}
    show(compare(platform("linux", row("q", before, **keys)), [platform("mac", row("q", after, **keys))]))
    every(browser, ".line summary")[0].click()
    assert every(browser, "article p")[0].text == (
        "b.py:1 fell from rank 2 to below rank 5 (score 8). "
        "Expected hit: rank 2 → none. This query\u2019s MRR 0.500 → 0.000."
    )
    assert [" ".join(each.text.split()) for each in every(browser, ".moved")] == [
        "2 b.py:1 expected ↓ below 5 8",
        "2 g.py:1 ↑ from below 5 8.5",
    ]
    assert len(every(browser, ".rescored")) == 6


def test_moves_that_are_no_tie_have_arrows_and_an_absent_hit_is_new_or_gone(browser, show):
    after = [("z.py", 4.0), ("a.py", 3.0), *RANKED[2:]]
    show(compare(platform("linux", row("q")), [platform("mac", row("q", after))]))
    every(browser, ".line summary")[0].click()
    assert [each.text for each in every(browser, ".ranked em")] == ["↓ to 2", "gone", "new", "↓ from 1"]


@pytest.mark.parametrize("width", [PHONE, DESKTOP])
def test_a_failing_platform_and_its_status_need_no_scrolling_sideways(browser, show, width):
    others = [platform(f"platform-{number}", row("q", SWAPPED)) for number in range(30)]
    others += [platform("windows-x86_64", row("q", CHANGED)), platform("mac", error="Down.", repositories=[])]
    show(compare(platform("linux", row("q")), others), width=width)
    (cell,) = every(browser, "summary .real-change")
    (status,) = browser.find_elements(By.XPATH, "//td[.='failed']")
    named = cell if width == PHONE else every(browser, ".columns > *")[1]
    assert "windows-x86_64" in named.text
    assert all(0 < each.rect["x"] < width - each.rect["width"] for each in (cell, named, status))


def test_a_line_number_never_breaks_on_a_phone(browser, show):
    def side(name, order):
        hits = [model.Hit(f"{'p' * (20 + n)}.py", 12345, score=30.0 - rank) for rank, n in enumerate(order)]
        return platform(
            name, model.QueryResult(id="q", hits=hits, expected_hits=[hit.location for hit in hits])
        )

    show(compare(side("linux", range(24)), [side("mac", range(23, -1, -1))]), width=PHONE)
    every(browser, ".line summary")[0].click()
    lines_taken = browser.execute_script(
        """const walker = document.createTreeWalker(document.querySelector('.opened'), NodeFilter.SHOW_TEXT);
        const found = [];
        while (walker.nextNode()) for (const match of walker.currentNode.data.matchAll(/12345/g)) {
          const range = new Range();
          range.setStart(walker.currentNode, match.index);
          range.setEnd(walker.currentNode, match.index + 5);
          found.push(range.getClientRects().length);
        }
        return found"""
    )
    assert lines_taken == [1] * 73


def test_the_tie_ranges_need_no_scrolling_on_a_desktop(browser, show):
    names = [f"simulated-on-a-long-name-{number}" for number in range(5)]
    others = [platform(name, row("q", SWAPPED if n else CHANGED[::-1])) for n, name in enumerate(names)]
    show(compare(platform("linux", row("q")), others))
    tables = every(browser, ".pair .table")
    assert "worst" in tables[-1].text
    assert all(each.get_property("scrollWidth") <= each.get_property("clientWidth") for each in tables)


@pytest.mark.parametrize(("platforms", "scripts"), [(1, True), (7, True), (1, False), (7, False)])
def test_shift_tab_keeps_the_focused_row_clear_of_the_header(browser, show, platforms, scripts):
    ids = [f"q{number}" for number in range(45)]
    base, *others = (platform(f"a-platform-named-{n}", *map(row, ids)) for n in range(platforms + 1))
    show(compare(base, others), scripts=scripts)
    browser.execute_script(
        "const grid = document.querySelector('.grid'); grid.scrollIntoView(); grid.scrollTop = 400;"
        "grid.querySelectorAll('summary')[14].focus({preventScroll: true})"
    )
    for _ in range(6):
        focused = browser.switch_to.active_element
        ActionChains(browser).key_down(Keys.SHIFT).send_keys(Keys.TAB).key_up(Keys.SHIFT).perform()
        assert browser.switch_to.active_element != focused
        assert is_in_sight(browser, browser.switch_to.active_element)


def test_the_banner_and_the_filters_say_what_they_count(browser, show):
    others = [platform(name, row("q", SWAPPED), row("r")) for name in ("mac", "windows")]
    show(render_summary(compare(platform("linux", row("q"), row("r")), others), "html", ["tie-break"]))
    assert "a row is one query on one platform" in every(browser, ".finding")[0].text
    assert every(browser, ".counts .fails")[0].text == "⇄ 2 tie-break"
    assert every(browser, "label[for=show-tie-break]")[0].text == "⇄ tie-break 2 rows in 1 query"
    assert len(every(browser, "summary .fails")) == 2


@pytest.mark.parametrize("width", [PHONE, DESKTOP])
def test_effects_and_their_intervals_are_in_sight(browser, show, width):
    lists = [RANKED[1:], RANKED[1:], RANKED, RANKED[2:]]
    base, other = (platform("a", *(row(f"q{n}", e) for n, e in enumerate(s))) for s in ([RANKED] * 4, lists))
    comparison = compare(base, [other])
    comparison.timings = [TimingRatio("warm search", 10, 15, 1.5, (1.4, 1.6), 6, 1.2)]
    show(comparison, width=width)
    (mrr,) = (
        each for each in json.loads(render_summary(comparison, "json"))["effects"] if each["metric"] == "mrr"
    )
    for interval in ("{:+.3f} to {:+.3f}".format(*mrr["interval"]), "1.40 to 1.60"):
        cell = browser.find_element(By.XPATH, f"//td[.='{interval}']")
        assert cell.rect["x"] + cell.rect["width"] < width


def test_a_located_call_is_in_sight_at_the_top_and_named_in_its_row(browser, show):
    comparison = mixed()
    rows, where = comparison.pairs[0].rows, (ListingCall("tool/index.py", 42),)
    rows[1] = replace(rows[1], causes=[Cause("walk-order", "confirmed", where=where)])
    show(comparison, width=PHONE)
    (line,) = [item for item in every(browser, "header + ul li") if "tool/index.py:42" in item.text]
    assert is_in_sight(browser, line)
    every(browser, ".has-tie-break summary")[0].click()
    assert "Located: listed at tool/index.py:42" in every(browser, ".has-tie-break")[0].text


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
