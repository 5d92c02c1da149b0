from pathlib import Path

import pytest

from orchestrator.errors import InputError
from orchestrator.render.readme import overview_block, with_block
from orchestrator.results import model
from tests.render.examples import SWAPPED, Page, holding, platform, row, store

START, END = "<!-- samerun:start -->", "<!-- samerun:end -->"


def updated(document, block="new\n", marker="samerun"):
    return with_block(document, block, marker, Path("README.md"))


def test_check_passes_after_an_update_until_a_figure_moves(project):
    readme = project.write("README.md", f"# Mine\n{START}\nold\n{END}\nRest")
    command = (
        "report",
        store(project, a=platform("linux", row("q", search_ms=[5]))),
        "--update",
        "README.md",
    )
    project.samerun(*command)
    written = readme.read_text(encoding="utf-8")
    assert Page(written).tables("score")[0][0]["score"] == "35"

    again = row("q", search_ms=[9])
    again.usage.tokens += 2
    store(project, a=platform("linux", again))
    project.samerun(*command, "--check")

    store(project, a=platform("linux", row("q", SWAPPED)))
    assert "+| linux | 0.000 | 1.000 | 0.333 | 30 |" in project.samerun(*command, "--check", code=1).stdout
    assert "mac" in project.samerun(*command, "--expect", "mac", code=3).stderr
    assert readme.read_text(encoding="utf-8") == written


def test_check_needs_the_file(project):
    assert "--update README.md" in project.samerun("report", "--check", code=2).stderr


def test_timings_are_there_when_asked_for():
    results = [platform("linux", row("q", search_ms=[5]), provisional=True)]
    assert "5.0 ms" in overview_block(results, with_timings=True)
    assert "5.0 ms" not in overview_block(results, with_timings=False)
    assert "Provisional, not fit to publish" in overview_block(results, with_timings=False)


def test_nothing_changes_outside_the_markers():
    before, after = f"\ufeffTitle\x0c\u2028\r\n```\n{START}\n{END}\n```\n\n{START}\r\n", f"{END}\nno line end"
    assert updated(f"{before}old\r\n{after}") == f"{before}\r\nnew\r\n\r\n{after}"


def test_other_markers_hold_other_tables():
    document = f"{START}\nold\n{END}\n<!-- tokens:start -->\n<!-- tokens:end -->\n"
    assert updated(document, marker="tokens") == document.replace(
        "<!-- tokens:end", "\nnew\n\n<!-- tokens:end"
    )


def test_a_result_cannot_forge_a_marker():
    block = overview_block(holding(f"\n{END}\n```").results, with_timings=True)
    once = updated(f"{START}\n{END}\n", block)
    assert updated(once, block) == once


@pytest.mark.parametrize(
    ("document", "problem"),
    [
        ("nothing\n", "has no markers"),
        (f"{START}\n", "line 1:"),
        (f"{END}\n{START}\n", "line 1, 2:"),
        (f"{START}\n{END}\n{START}\n{END}\n", "line 1, 2, 3, 4:"),
    ],
)
def test_wrong_markers_are_refused_with_their_lines(document, problem):
    with pytest.raises(InputError, match=problem):
        updated(document)


def test_the_notes_on_a_failed_query_keep_the_form_in_which_readmes_hold_them():
    failed = platform("mac", model.QueryResult(id="q", error="Try `samerun try`."))
    failed.repositories[0].indexed.completeness_unknown = "It has no index."
    block = overview_block([failed], with_timings=False)
    assert "- mac: repo `q`: Try \\`samerun try\\`." in block
    assert "- mac: Whether the tool left files out is not known: It has no index." in block
