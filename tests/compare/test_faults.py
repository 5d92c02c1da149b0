"""Whichever check fails, the overview marks the results that failed it, and no others."""

from dataclasses import replace

import pytest

from orchestrator.compare.assessment import assess
from orchestrator.compare.gates import ALLOW_CHANGES
from orchestrator.compare.rows import compare, compare_platforms
from orchestrator.compare.thresholds import parse_thresholds
from orchestrator.compare.timing_ratios import TimingRatio
from orchestrator.render.summary import render_summary
from tests.compare.test_thresholds import at_ranks
from tests.render.examples import CHANGED, SWAPPED, Page, platform, row


def marks(comparison, *gates):
    (overview, *_) = Page(render_summary(comparison, "markdown", gates)).tables("platform")
    found = [line.get("status", "") for line in overview]
    assert assess(comparison, gates).at_fault == {position for position, mark in enumerate(found) if mark}
    return found


def limit(kind, text):
    (threshold,) = parse_thresholds(kind, [text], kind)
    return threshold


@pytest.mark.parametrize(
    ("kind", "text"), [("min", "mrr=0.9"), ("min-each", "mrr=0.9"), ("max-drop", "mrr=0.1")]
)
def test_a_new_version_that_misses_a_limit_is_marked_and_the_reference_is_not(kind, text):
    comparison = compare_platforms([at_ranks(3, name="linux"), at_ranks(3, name="mac")], at_ranks(2))
    assert marks(comparison, ALLOW_CHANGES, limit(kind, text)) == ["", *[f"misses --{kind}"] * 2]


def test_a_base_that_misses_a_limit_is_not_called_the_odd_one_out():
    comparison = compare_platforms([at_ranks(2, name="linux"), at_ranks(2, name="mac")])
    assert marks(comparison, limit("min", "mrr=0.9")) == ["misses --min", "misses --min"]
    assert marks(comparison, limit("min", "mrr=0.5")) == ["", ""]


def test_a_result_with_two_faults_is_marked_with_the_graver():
    comparison = compare_platforms([at_ranks(2, name="linux"), at_ranks(3, name="mac")])
    assert marks(comparison, limit("min", "mrr=0.9")) == ["misses --min", "differs"]


def test_platforms_that_disagree_are_both_marked():
    comparison = compare_platforms([at_ranks(1, name="linux"), at_ranks(3, name="mac")], at_ranks(1))
    assert marks(comparison, ALLOW_CHANGES, limit("min", "mrr=0")) == ["", "disagrees", "disagrees"]


def test_every_gate_that_fails_marks_its_platforms():
    others = [platform("mac", row("q", CHANGED)), platform("windows", row("q", SWAPPED))]
    comparison = compare(platform("linux", row("q")), others)
    assert marks(comparison) == ["", "differs", ""]
    assert marks(comparison, "tie-break") == ["", "differs", "differs"]


def test_a_slower_version_is_marked_only_if_that_fails():
    timings = [TimingRatio("warm search", 10, 15, 1.5, (1.4, 1.6), 6, 1.2)]
    comparison = replace(compare(at_ranks(1), [at_ranks(1)]), timings=timings)
    assert marks(comparison, "slower") == ["", "slower"]
    assert marks(comparison) == ["", ""]
