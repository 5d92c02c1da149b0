"""How causes and the tool's warnings read."""

from dataclasses import replace

import pytest

from orchestrator.compare.model import Cause, ListingCall, ToolWarning
from orchestrator.render.changes import render_comment
from orchestrator.render.summary import render_summary
from tests.render.examples import mixed

PAGES = ["text", "markdown", "html"]


def changed_row_with(**fields):
    comparison = mixed()
    (pair,) = comparison.pairs
    pair.rows = [replace(row, **fields) if row.verdict == "real-change" else row for row in pair.rows]
    return comparison


@pytest.mark.parametrize("format", [*PAGES, "csv", "junit"])
def test_tried_and_untested_suspects_read_differently_and_warnings_are_shown(format):
    causes = [Cause("git"), Cause("locale", tried="no-effect"), Cause("cpu", "ruled-out")]
    comparison = changed_row_with(causes=causes, warnings=[ToolWarning("base", "stderr", "no index")])
    text = " ".join(render_summary(comparison, format).replace('class="proof consistent"', "").split())
    for words in ("but was not tested", "was tried, and did not reproduce the row", "ruled out", "no index"):
        assert words in text
    assert "consistent" not in text


@pytest.mark.parametrize("format", [*PAGES, "brief", "comment"])
@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"causes": [Cause("walk-order", "confirmed", where=(ListingCall("scan.py", 7),))]}, "scan.py:7"),
        ({"causes": [Cause("program", detail="rg is missing"), Cause("git")]}, "rg is missing"),
        ({"warnings": [ToolWarning("other", "answer", "cannot rank")]}, "cannot rank"),
    ],
)
def test_where_to_look_comes_before_any_table(format, fields, words):
    comparison = changed_row_with(**fields)
    page = render_comment(comparison) if format == "comment" else render_summary(comparison, format)
    page = " ".join(page.rpartition("</style>")[2].split())
    assert words in page[:900]
