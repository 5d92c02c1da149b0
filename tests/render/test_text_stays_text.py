"""Whatever a query, a path or a tool's output holds, a real parser finds it as text and finds nothing else."""

import csv
import io
import json
from xml.etree import ElementTree

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from orchestrator.compare import finding
from orchestrator.render.engine import blocks_of
from orchestrator.render.escape import visible
from orchestrator.render.markup import Markdown
from orchestrator.render.summary import render_report, render_summary
from orchestrator.render.table import Code, Lines, Phrase, Table
from tests.render.examples import AWKWARD, FORMATS, Page, holding


@pytest.fixture(autouse=True)
def findings_of_any_length(monkeypatch):
    """A name of many words would move a clause out of the finding, and so change the page's structure."""
    monkeypatch.setattr(finding, "MOST_WORDS", 1000)
    monkeypatch.setattr(finding, "MOST_WORDS_OF_NAMES", 1000)


def pages(text, format):
    comparison = holding(text)
    by = "query" if format == "csv" else "platform"
    results = comparison.results[:1] if format == "badge" else comparison.results
    return render_summary(comparison, format), render_report(results, format, by=by)


@pytest.fixture(params=AWKWARD.values(), ids=AWKWARD)
def text(request):
    return request.param


@pytest.mark.parametrize("format", ["markdown", "html"])
def test_pages_have_the_structure_that_harmless_text_gives(text, format):
    for awkward, harmless in zip(pages(text, format), pages("harmless", format), strict=True):
        found, wanted = Page(awkward, format), Page(harmless, format)
        # No code span in a table can hold `\|`, so that pair is written as plain text.
        assert [tag for tag in found.tags if tag != "code"] == [tag for tag in wanted.tags if tag != "code"]
        assert found.attributes == wanted.attributes
        assert found.tables("repository", "queries")[0][0]["repository"].replace("\u200b", "") == visible(
            text
        )
        assert found.text.replace("\u200b", "").count(f"failed: {visible(text)}") == wanted.text.count(
            "failed: harmless"
        )


def test_plain_text_keeps_its_lines(text):
    for awkward, harmless in zip(pages(text, "text"), pages("harmless", "text"), strict=True):
        assert len(awkward.splitlines()) == len(harmless.splitlines())
        assert f"failed: {visible(text)}" in awkward
        assert not any(line.lstrip().startswith("::") for line in awkward.splitlines())


def test_json_holds_it_exactly(text):
    summary, report = map(json.loads, pages(text, "json"))
    assert summary["rows"][0]["query"] == report["platforms"][0]["repositories"][0]["id"] == text


def test_no_cell_of_csv_is_a_formula(text):
    for page in pages(text, "csv"):
        rows = list(csv.DictReader(io.StringIO(page, newline="")))
        assert rows[0]["query"].removeprefix("'") == visible(text)
        assert all(None not in row and None not in row.values() for row in rows)
        assert not [cell for row in rows for cell in row.values() if cell.lstrip().startswith(tuple("=+-@"))]


def test_xml_holds_it_as_text(text):
    for format in ("junit", "badge"):
        for awkward, harmless in zip(pages(text, format), pages("harmless", format), strict=True):
            found, wanted = (
                [(each.tag, sorted(each.attrib)) for each in ElementTree.fromstring(page).iter()]
                for page in (awkward, harmless)
            )
            assert found == wanted
    assert ElementTree.fromstring(pages(text, "junit")[0]).find(".//testcase").get("name") == visible(text)


@pytest.mark.parametrize("format", FORMATS)
def test_no_format_carries_a_control_character(format):
    for page in pages(AWKWARD["terminal"], format):
        assert not set(page) & set("\x1b\x07\x9b\r\x00")


@example(" - a")
@example("12. a")
@example("1)")
@example("# a # ")
@given(st.text(st.sampled_from(list("\\`*_[]()|~$<>&#!+-=.:1a \n;")), min_size=1, max_size=12))
def test_markdown_gives_back_any_text(text):
    wanted = visible(text).strip()
    blocks = blocks_of(Markdown())
    table = Table(["plain", "code", "mixed"], [[text, Code(text), Lines(Phrase("x ", Code(text), " y"))]])
    ((cells,),) = Page(blocks["table"](table)).tables()
    assert [cells[name].replace("\u200b", "").strip() for name in ("plain", "code")] == [wanted, wanted]
    assert cells["mixed"].replace("\u200b", "")[1:-1].strip() == wanted
    for block, tag in (("paragraph", "p"), ("heading", "h2")):
        page = Page(blocks[block](Phrase(text)))
        assert (page.text.replace("\u200b", "").strip(), set(page.tags) - {tag}) == (wanted, set())
