import random

import pytest

from orchestrator.compare.assessment import assess
from orchestrator.compare.model import Comparison
from orchestrator.compare.rows import compare
from orchestrator.compare.timing_ratios import TimingRatio
from orchestrator.render.summary import render_summary
from tests.render.examples import CHANGED, RANKED, SWAPPED, mixed, platform, row


@pytest.fixture(autouse=True)
def plain_terminal(monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    monkeypatch.setenv("COLUMNS", "100")


def test_a_long_summary_keeps_the_finding_the_overview_and_the_gravest_rows():
    comparison = mixed(extra=30)
    lines = render_summary(comparison, "brief").splitlines()
    assert 35 <= len(lines) < 40
    assert " ".join(lines).startswith(assess(comparison).finding)
    starts = ["linux [base]", "Real changes (1)", "    a.py:1 is gone", "Tie-breaks (31)", "... and "]
    found = [next(n for n, line in enumerate(lines) if line.startswith(start)) for start in starts]
    assert found == sorted(found)
    assert "--full" in lines[-1]
    assert render_summary(comparison, "terminal").count("extra-") >= 30


def test_a_diff_keeps_its_effects_and_timing_ratios_in_view():
    ids = [f"q{number}" for number in range(20)]
    comparison = compare(
        platform("old", *map(row, ids)), [platform("new", *(row(id, RANKED[1:]) for id in ids))]
    )
    comparison.timings = [TimingRatio("warm search", 10, 15, 1.5, (1.4, 1.6), 6, 1.2)]
    page = " ".join(render_summary(comparison, "brief").split())
    assert "MRR 20 0 +0.333 +0.333 to +0.333" in page
    assert "warm search 10.0 ms 15.0 ms 1.50 1.40 to 1.60 6 slower" in page
    assert "a.py:1 is gone" in page


def test_a_summary_that_fits_is_shown_whole():
    comparison = Comparison(platform("linux", row("q")), [])
    assert render_summary(comparison, "brief") == render_summary(comparison, "terminal")


def test_a_failing_platform_is_in_view_however_many_there_are():
    others = [platform(f"p{n}", row("q", CHANGED if n == 49 else SWAPPED)) for n in range(50)]
    page = render_summary(compare(platform("linux", row("q")), others), "brief")
    overview, _, rows = page.partition("Real changes (1)")
    assert "\np49 " in overview
    assert "\np49 " in rows


@pytest.mark.parametrize("width", [40, 80, 200])
def test_no_summary_takes_more_than_forty_lines_of_the_screen(monkeypatch, width):
    monkeypatch.setenv("COLUMNS", str(width))
    chance = random.Random(width)
    for _ in range(3):
        ids = [f"{n}{'q' * chance.choice([1, 30, 300])}" for n in range(chance.randint(1, 12))]
        others = [
            platform(
                f"{n}{'p' * chance.choice([1, 60])}",
                *(row(id, chance.choice([CHANGED, RANKED, SWAPPED])) for id in ids),
            )
            for n in range(chance.randint(1, 12))
        ]
        comparison = compare(platform("linux", *map(row, ids)), [*others, platform("mac", error="x " * 2000)])
        comparison.notes += ["A long note. " * chance.choice([1, 400])] * 5
        page = render_summary(comparison, "brief")
        assert sum(max(1, -(-len(line) // width)) for line in page.splitlines()) < 40
        assert page.startswith(assess(comparison).finding[:14])


def test_markdown_folds_what_is_no_news():
    def unfolded(*gates):
        text, depth = "", 0
        for line in render_summary(mixed(), "markdown", gates).splitlines():
            depth += (line == "<details>") - (line == "</details>")
            text += "" if depth else line
        return text

    assert [each in unfolded() for each in ("`changed`", "Tie-breaks (1)", "`tied`", "grep-top-3")] == [
        True,
        True,
        False,
        False,
    ]
    assert "`tied`" in unfolded("tie-break")
