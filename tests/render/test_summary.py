import json
import os
import re
import subprocess
import sys
from dataclasses import replace

import pytest

from orchestrator.commands.outputs import write_summaries
from orchestrator.compare.model import Cause
from orchestrator.compare.rows import compare
from orchestrator.render.engine import render_listing
from orchestrator.render.summary import render_report, render_summary
from orchestrator.render.table import Table
from orchestrator.results import model
from orchestrator.results.vocabulary import HOW_TO_SUPPLY
from tests.render.examples import CHANGED, FORMATS, SWAPPED, Page, mixed, platform, row, store
from tests.support import posix_only

PAGES = ("markdown", "html")
MIB = 1024 * 1024


def test_the_finding_comes_first_and_real_changes_before_tie_breaks():
    text = render_summary(mixed(), "markdown")
    assert text.startswith(
        "**Do not publish yet: retrieval really changed in 1 row on windows against linux;"
    )
    assert Page(text).headings == [
        "Platform overview",
        "Real changes (1)",
        "Tie-breaks (1)",
        "Movement against the base",
        "Over all orders of the ties",
        "linux [base]",
        "windows",
    ]


def test_a_tie_break_names_the_tied_hits_and_their_score():
    real, ties = Page(render_summary(mixed(), "markdown")).tables("what")
    assert [each["query"] for each in real] == ["changed"]
    assert ties == [
        {
            "platform": "windows",
            "repository": "repo",
            "query": "tied",
            "expected hit": "rank 2 -> 3",
            "token change": "+4 from the tie",
            "what": "2 tied at score 2: b.py:1, c.py:12 tied at score 1, across the limit: d.py:1, e.py:1",
        }
    ]


@pytest.mark.parametrize("format", PAGES)
def test_movement_is_split_and_ties_give_a_range(format):
    page = Page(render_summary(mixed(), format), format)
    (movement,), (ranges,) = page.tables("from ties"), page.tables("worst")
    assert [movement[-1][key] for key in ("metric", "moved", "from ties", "real")] == [
        "stable tokens",
        "+14",
        "+4",
        "+10",
    ]
    assert ranges[2] == {
        "platform": "all",
        "metric": "MRR",
        "worst": "0.333",
        "expected": "0.417",
        "best": "0.500",
    }


def test_what_rows_share_is_said_once_and_what_one_has_stays_with_it():
    comparison = mixed(extra=3)
    walk = Cause("walk-order", "confirmed", command="samerun run --vary walk-order=ntfs")
    causes = iter([[walk, Cause("git", "ruled-out"), Cause("hash-seed", "ruled-out")], [], [walk], [walk]])
    (pair,) = comparison.pairs
    pair.rows = [replace(r, causes=next(causes)) if r.verdict == "tie-break" else r for r in pair.rows]
    text = render_summary(comparison, "text")
    assert "Tie-breaks confirmed as directory walk (3)" in text
    assert "Other tie-breaks (1)" in text
    for once in ("walk-order confirmed", "--vary walk-order=ntfs", "Causes: ruled out: git, hash-seed"):
        assert text.count(once) == 1


def test_two_results_of_one_platform_are_told_apart():
    same_name = compare(platform("local", row("q")), [platform("local", row("q", CHANGED))])
    assert "on local against the base;" in render_summary(same_name, "text")
    old, new = (platform("local", row("q"), tool=model.ToolInfo("tool", version=v)) for v in ("1", "2"))
    (overview,) = Page(render_summary(compare(old, [new]), "markdown")).tables("platform", "top1")
    assert [each["platform"] for each in overview] == ["local with tool 1 [base]", "local with tool 2"]


@pytest.mark.parametrize("mark", ["simulated", "emulated", "provisional"])
@pytest.mark.parametrize("format", FORMATS)
def test_what_is_not_the_real_thing_is_labelled_in_every_format(format, mark):
    def pages(marked):
        other = platform("windows", row("q", SWAPPED), **{mark: marked})
        return [
            render_summary(compare(platform("linux", row("q")), [other]), format),
            render_report([other], format),
        ]

    for plain, marked in zip(pages(False), pages(True), strict=True):
        if format == "json":
            assert [json.loads(page)["platforms"][-1][mark] for page in (plain, marked)] == [False, True]
        elif format == "csv":
            column = plain.split(",").index(mark)
            assert [page.splitlines()[1].split(",")[column] for page in (plain, marked)] == ["false", "true"]
        else:
            label = rf"(windows|platforms?) \((1 )?{mark}\)"
            assert re.search(label, marked)
            assert not re.search(label, plain)


@pytest.mark.parametrize("format", PAGES)
def test_baselines_are_given_per_row_repository_and_total(format):
    measured = platform("linux", row("full", tokens=450), row("empty", [], tokens=50))
    measured.repositories[0].baseline_files = "staged"
    page = Page(render_report([measured], format), format)
    repositories, queries = page.tables("grep-top-3")
    columns = (
        "search tokens",
        "fetch tokens",
        "reduction",
        "ratio",
        "reduction vs read-all",
        "ratio vs read-all",
    )
    assert [each["repository"] for each in repositories] == ["repo", "total"]
    assert [repositories[1][column] for column in columns] == ["80", "420", "75.0%", "4.0x", "97.5%", "40.0x"]
    assert [(each["ratio"], each["status"]) for each in queries] == [
        ("2.2x", ""),
        ("20.0x", "returned nothing"),
    ]
    assert "75.0% fewer (4.0x) than grep-top-3, the figure to quote" in page.text
    assert "baselines come from the staged text files" in page.text


def test_json_carries_each_query_and_its_savings():
    measured = platform("linux", row("full", tokens=500), row("empty", [], tokens=50))
    (data,) = json.loads(render_report([measured], "json"))["platforms"]
    full, empty = data["repositories"][0]["queries"]
    assert (full["grep_reduction"], full["grep_ratio"], full["read_all_ratio"]) == (0.5, 2, 20)
    assert (full["returned_nothing"], empty["returned_nothing"], data["empty_queries"]) == (False, True, 1)
    assert data["top1_misses"] == [{"repo": "repo", "query": "empty"}, {"repo": "repo", "query": "full"}]
    assert data["tie_ranges"]["mrr"]["best"] == 0.25


def test_timings_carry_their_spread_and_warn():
    steady = platform("steady", row("q", search_ms=[99, 100, 101]), row("slow", search_ms=[297, 300, 303]))
    noisy = platform("noisy", row("q", search_ms=[50, 100, 150]), emulated=True)
    page = Page(render_report([steady, noisy], "markdown"))
    assert [each["warm search"] for each in page.tables("platform", "top1")[0]] == [
        "200.0 ms ±1%",
        "100.0 ms ±50% (emulated)",
    ]
    assert re.findall(r".*Unstable timings \(.*\)", page.text) == [
        "noisy (emulated): Unstable timings (warm search ±50%)"
    ]
    assert [each["query"] for each in page.tables("mode")[0]] == ["slow", "q"]


def test_one_sample_claims_no_spread():
    text = render_report([platform("linux", row("q", search_ms=[100]))], "text")
    assert "±" not in text
    assert "Timings were not repeated" in text


@pytest.mark.parametrize("format", FORMATS)
def test_failed_and_absent_platforms_render_in_every_format(format):
    failed = platform("mac", error="No route to host.", repositories=[])
    comparison = compare(platform("linux", row("q")), [failed])
    comparison.absent = ["arm"]
    for page in (render_summary(comparison, format), render_report([failed], format, ["arm"])):
        assert "incomplete" in page if format == "badge" else "No route to host." in page and "arm" in page
    assert ("incomplete" if format == "badge" else "arm") in render_report([], format, ["arm"])


@pytest.mark.parametrize("format", ["text", "markdown", "html", "json", "csv"])
def test_the_vocabulary_line_appears_once(project, format):
    uncounted = {n: platform(n, row("q", usage=model.Usage(400)), tokenizer=None) for n in ("a", "b")}
    done = project.samerun("compare", store(project, **uncounted), "--format", format)
    start = HOW_TO_SUPPLY.partition("`")[0]
    on_stderr = format in ("json", "csv")
    assert (done.stdout.count(start), done.stderr.count(start)) == (not on_stderr, on_stderr)


@pytest.mark.slow
def test_a_long_summary_fits_a_step_summary_and_says_what_it_left_out(tmp_path):
    ids = [f"{number}-{'long ' * 400}" for number in range(300)]
    others = [platform(name, *(row(id, CHANGED) for id in ids)) for name in ("windows", "mac")]
    write_summaries(compare(platform("linux", *map(row, ids)), others), tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["summary.html", "summary.md"]
    assert (tmp_path / "summary.md").stat().st_size < MIB
    page = Page((tmp_path / "summary.md").read_text(encoding="utf-8"))
    (shown,) = page.tables("what")
    assert {each["platform"] for each in shown} == {"windows", "mac"}
    assert f"{600 - len(shown)} more rows are left out" in page.text
    assert "characters left out" in shown[0]["query"]
    assert page.headings[-1] == "mac"


def test_a_page_that_cannot_be_folded_enough_is_cut_between_blocks():
    text = render_listing("markdown", None, [Table(["name"], [["é" * 150]] * 5)] * 800)
    assert len(text.encode()) < MIB
    assert {len(table) for table in Page(text).tables("name")} == {5}
    assert "The rest is left out" in text.splitlines()[-1]


def on_a_terminal(*arguments, **env):
    ours, theirs = os.openpty()
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": "", "COLUMNS": "80", **env}
    with subprocess.Popen([sys.executable, "-m", "samerun", *arguments], stdout=theirs, env=environment):
        os.close(theirs)
        output = b""
        try:
            while chunk := os.read(ours, 65536):
                output += chunk
        except OSError:  # Linux reports the end of a terminal's output as an error.
            pass
    os.close(ours)
    return output.decode()


@posix_only
def test_only_a_terminal_gets_colour_and_fitted_lines(project):
    comparison = mixed()
    folder = store(project, a=comparison.base, b=comparison.pairs[0].result)
    coloured, plain = on_a_terminal("compare", folder), on_a_terminal("compare", folder, NO_COLOR="1")
    assert coloured.startswith("\x1b[1;31mDo not publish yet")
    assert re.sub(r"\x1b\[[\d;]*m", "", coloured) == plain
    assert max(map(len, plain.splitlines())) <= 80
    piped = project.samerun("compare", folder, code=1, env={"FORCE_COLOR": "1"}).stdout
    assert "\x1b" not in piped
    assert len(plain.splitlines()) <= 40 < len(piped.splitlines())
    assert set(on_a_terminal("compare", folder, "--full", NO_COLOR="1").split()) == set(piped.split())


def test_a_chart_never_cuts_the_word_simulated():
    page = render_report([platform("long-" * 20, row("q", search_ms=[5]), simulated=True)], "html")
    assert "… (simulated)</text>" in page
