"""A project's copy of an older template must not hide what samerun has learned to show since."""

import re
import shutil
from dataclasses import replace

import pytest

from orchestrator.catalog import builtin_folder
from orchestrator.render.summary import render_report, render_summary
from tests.render.examples import Page, mixed, platform, row

EFFECTS = "Better or worse than"


@pytest.fixture
def templates(tmp_path, monkeypatch):
    (tmp_path / "samerun.toml").write_text("")
    monkeypatch.chdir(tmp_path)
    return shutil.copytree(builtin_folder("templates"), tmp_path / "templates")


def forget(path, *words):
    lines = path.read_text(encoding="utf-8").splitlines(keepends=True)
    kept = [line for line in lines if not re.search("|".join(words), line)]
    assert kept != lines
    path.write_text("".join(kept), encoding="utf-8")


def worse():
    comparison = mixed()
    (pair,) = comparison.pairs
    pair.rows = [replace(pair.rows[2], other=row("changed", [("z.py", 1.0)]))]
    return comparison


@pytest.mark.quick
@pytest.mark.parametrize("format", ["text", "markdown", "html"])
def test_a_section_that_a_copy_lacks_is_added_once(templates, format):
    assert render_summary(worse(), format).count(EFFECTS) == 1
    for name in ("summary.j2", "summary.html.j2"):
        forget(templates / name, "effects")
    page = render_summary(worse(), format)
    assert page.count(EFFECTS) == 1
    if format == "html":
        assert Page(page.partition("</main>")[0], format).tables("wins", "losses")


@pytest.mark.quick
def test_an_older_report_still_says_what_is_wrong_and_gives_the_breakdown(templates):
    forget(templates / "report.j2", "headline")
    own = templates / "platform.j2"
    own.write_text(own.read_text().replace("platform.breakdown", "none"))
    results = [platform("linux", row("a", mode="symbol"), row("b", mode="text"))]
    page = Page(render_report(results, "markdown", absent=["windows"]))
    assert "Measure again" in page.text
    assert len(page.tables("by", "value")) == 1


@pytest.mark.quick
def test_an_empty_section_or_a_page_without_tables_is_obeyed(templates):
    (templates / "sections/effects.j2").write_text("")
    assert EFFECTS not in render_summary(worse(), "text")
    (templates / "sections/effects.j2").unlink()
    (templates / "summary.j2").write_text("Tone: {{ tone }}")
    assert render_summary(worse(), "text") == "Tone: bad\n"
