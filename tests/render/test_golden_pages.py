"""A few whole pages, word for word. After changing one on purpose, run this with SAMERUN_UPDATE_GOLDEN=1."""

import os
from pathlib import Path

import pytest

from orchestrator.compare.rows import compare_platforms
from orchestrator.render.summary import render_summary
from tests.render.examples import CHANGED, SWAPPED, mixed, platform, row

GOLDEN = Path(__file__).with_name("golden")


def only_ties():
    return compare_platforms([platform("linux", row("tied")), platform("mac", row("tied", SWAPPED))])


def wrong_base():
    healthy = [platform(name, row("changed")) for name in ("mac", "windows")]
    return compare_platforms([platform("linux", row("changed", CHANGED)), *healthy])


@pytest.mark.parametrize(
    ("name", "comparison", "format"),
    [
        ("mixed.md", mixed, "markdown"),
        ("only-ties.txt", only_ties, "text"),
        ("wrong-base.txt", wrong_base, "text"),
    ],
)
def test_the_page_reads_as_it_did(name, comparison, format):
    page = render_summary(comparison(), format)
    if os.environ.get("SAMERUN_UPDATE_GOLDEN"):
        (GOLDEN / name).write_bytes(page.encode())
    assert page == (GOLDEN / name).read_text("utf-8")
