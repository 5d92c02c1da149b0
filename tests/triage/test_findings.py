from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.triage.matching import Shift, fit_counter
from tests.triage.reports import (
    COMMITS,
    PUBLISHED,
    causes,
    changed,
    delimited,
    harness_json,
    harness_markdown,
    harness_reference,
    moved,
    table,
    with_counter,
)

REFERENCES = [harness_json(), harness_markdown(), delimited()]


def test_equal_figures_are_reproduced(triage):
    finding = triage(harness_markdown())
    assert (finding["outcome"], finding["causes"]) == ("reproduced", [])
    assert [row["verdict"] for row in finding["rows"]] == ["same"] * 6


def test_one_token_is_the_clock(triage):
    finding = triage(harness_markdown([replace(PUBLISHED[0], search=413), *PUBLISHED[1:]]))
    assert (finding["outcome"], causes(finding)) == ("reproduced", {"clock"})


@pytest.mark.parametrize("reference", [*REFERENCES, harness_reference()])
def test_a_wider_counter_is_reproduced_and_named(triage, reference):
    finding = triage(harness_markdown(with_counter(2)), reference)
    assert finding["outcome"] == "reproduced"
    assert "counter" in causes(finding)


@pytest.mark.parametrize("reference", REFERENCES)
def test_a_counter_may_gain_a_digit_during_the_run(triage, reference):
    assert (
        triage(delimited(PUBLISHED[:3] + with_counter(1, PUBLISHED[3:])), reference)["outcome"]
        == "reproduced"
    )


@pytest.mark.parametrize("reference", REFERENCES)
@pytest.mark.parametrize("by", [-8, -2, 2, 4, 8, 40])
@pytest.mark.parametrize("index", [1, 3, 5])
def test_one_altered_row_is_unexplained_even_within_the_counters_width(triage, reference, by, index):
    finding = triage(delimited(changed(index, by)), reference)
    assert [at for at, row in enumerate(finding["rows"]) if row["outcome"] == "unexplained"] == [index]


def test_an_altered_row_does_not_hide_behind_a_real_counter(triage):
    finding = triage(delimited(changed(3, 4, with_counter(2))))
    assert [row["outcome"] for row in finding["rows"]].count("unexplained") == 1


def test_longer_fetches_alone_are_no_counter(triage):
    longer = [replace(count, fetch=count.fetch + 12 * bool(count.fetch)) for count in PUBLISHED]
    finding = triage(harness_markdown(longer))
    assert (finding["outcome"], causes(finding)) == ("unexplained", {"line-endings"})
    assert not causes(finding, "confirmed")
    assert {row["verdict"] for row in finding["rows"]} == {"same", "undetermined"}


def test_a_moved_stable_count_is_never_the_clock(triage):
    assert triage(harness_json(changed(0, by=1)))["outcome"] == "unexplained"


@given(st.integers(-4, 4), st.integers(2, 8), st.lists(st.integers(0, 1), min_size=10, max_size=10))
def test_any_growing_counter_under_any_clock_fits(level, grows_at, clock):
    shifts = [Shift(4 * (level + (at >= grows_at)) + tick, (4,)) for at, tick in enumerate(clock)]
    assert all(fit_counter(shifts))


def test_repeats_give_a_spread(triage):
    rows = [(c.repo, c.query, c.tokens, c.tokens + 1, c.tokens) for c in PUBLISHED]
    header = ["Repo", "Query", "Run 1", "Run 2", "Run 3"]
    steady = triage(table(header, rows))
    assert steady["outcome"] == "reproduced"
    assert "| 1,215 to 1,216 | 0 to +1 |" in steady["reply"]
    unsteady = triage(f"Run 1:\n\n{delimited()}\nRun 2:\n\n{delimited(changed(1, by=300))}")
    assert (unsteady["outcome"], causes(unsteady)) == ("unexplained", {"flaky"})
    assert moved(unsteady) == {("acme/router", "parse-url"): [2038, 2338]}


def test_rows_that_cancel_out_are_still_found(triage):
    assert len(moved(triage(harness_markdown(changed(0, 30, changed(1, -30)))))) == 2


def test_a_partial_report_is_judged_on_what_it_holds(triage):
    finding = triage(harness_markdown(PUBLISHED[:3], {"acme/router": COMMITS["acme/router"]}))
    assert (finding["outcome"], len(finding["rows"])) == ("reproduced", 3)
    assert any("partial" in caveat and "3 of 6" in caveat for caveat in finding["caveats"])


def test_an_unknown_commit_is_a_caveat_and_another_one_blocks(triage):
    unknown = triage(harness_json(commits=dict.fromkeys(COMMITS)))
    assert unknown["outcome"] == "reproduced"
    assert "The indexed commit is unknown for every repository." in unknown["caveats"]
    other = triage(harness_markdown(commits={**COMMITS, "zeta/queue": "0123456789abcdef"}))
    assert other["outcome"] == "not-comparable"
    assert [row["verdict"] for row in other["rows"]] == ["same"] * 3 + ["not-comparable"] * 3
    assert "0123456789ab" in other["obstacles"][0]


@pytest.mark.parametrize(
    ("report", "named"),
    [
        (harness_json(complete=False), "incomplete corpus in the report"),
        (harness_markdown(changed(0, 9)).replace("cl100k", "o200k"), "tokenizer"),
        ("I used queue at commit 9e8d7c6b.\n\n" + delimited(), "9e8d7c6b"),
    ],
)
def test_what_blocks_is_named(triage, report, named):
    finding = triage(report, harness_markdown())
    assert finding["outcome"] == "not-comparable"
    assert named in finding["obstacles"][0]


def test_a_failed_query_is_missing(triage):
    finding = triage(delimited().replace("1215", "ERROR"))
    assert (finding["outcome"], finding["rows"][0]["verdict"]) == ("not-comparable", "missing")


def test_a_stated_version_is_only_consistent(triage):
    finding = triage(delimited(changed(4, 500)), harness_reference(), their_version="2.4.1")
    assert (finding["outcome"], causes(finding)) == ("unexplained", {"tool-version"})


@pytest.mark.parametrize(
    "report", ["Mine differ:\n\n![image](https://example.invalid/shot.png)", b"\x89PNG\r\n"]
)
def test_a_screenshot_gets_a_request_for_data(triage, report):
    finding = triage(report)
    assert (finding["outcome"], finding["rows"]) == ("not-comparable", [])
    assert "a screenshot cannot be compared" in finding["reply"]
    assert "`samerun run`" in finding["reply"]
