"""A pass is earned: a check that broke or was not made is never passed over."""

import itertools
import json
from dataclasses import replace

import pytest

from orchestrator.compare.assessment import assess, assess_checks
from orchestrator.compare.checks import Check
from orchestrator.compare.model import GRAVEST_FIRST, VERDICTS, CheckOutcome
from orchestrator.compare.rows import compare, compare_platforms
from orchestrator.render.summary import render_summary
from orchestrator.results import model
from tests.render.examples import CHANGED, SWAPPED, platform, row

STATES = ("passed", "failed", "broke", "unchecked")


def unchecked(comparison, *gates):
    return [each["name"] for each in json.loads(render_summary(comparison, "json", gates))["unchecked"]]


@pytest.mark.parametrize("gates", [(), ("unchecked",)])
def test_every_mix_of_checks_gives_the_documented_exit_code(gates):
    for states in itertools.product(STATES, repeat=3):
        checks = [Check(f"check{n}", state, f"check{n} is {state}") for n, state in enumerate(states)]
        assessment = assess_checks(checks, gates)
        if "failed" in states or "broke" in states:
            assert assessment.exit_code == (1 if "failed" in states else 3)
        else:
            assert assessment.exit_code == (1 if gates and "unchecked" in states else 0)
        said = " ".join([assessment.finding, *assessment.details])
        assert all(check.text[1:] in said for check in checks if check.state != "passed")
        assert list(assessment.unchecked) == [check for check in checks if check.state == "unchecked"]
        assert (assessment.tone == "good") == (set(states) == {"passed"})


@pytest.mark.parametrize(
    ("state", "code", "names"),
    [
        ("made", 0, []),
        ("broke", 3, []),
        *((state, 0, ["walk-order"]) for state in ("not-run", "out-of-budget", "impossible", "flaky")),
    ],
)
def test_a_tie_break_passes_cleanly_only_after_the_walk_order_experiment(state, code, names):
    comparison = compare(platform("linux", row("q")), [platform("mac", row("q", SWAPPED))])
    (pair,) = comparison.pairs
    pair.rows = [replace(pair.rows[0], walk_check=CheckOutcome(state))]
    assert (assess(comparison).exit_code, unchecked(comparison)) == (code, names)
    assert assess(comparison, ["unchecked"]).exit_code == (1 if names else code)


def test_one_platform_alone_has_been_compared_with_nothing():
    comparison = compare_platforms([platform("linux", row("q"))])
    assert (assess(comparison).exit_code, unchecked(comparison)) == (0, ["comparison"])
    assert assess(comparison, ["unchecked"]).exit_code == 1


def test_an_optional_platform_that_failed_is_unchecked():
    down = platform("arm", error="No route to host.", repositories=[], optional=True)
    comparison = compare_platforms([platform("linux", row("q")), platform("mac", row("q")), down])
    assert (assess(comparison).exit_code, unchecked(comparison)) == (0, ["optional-platform"])


def test_a_gate_on_tokens_that_were_not_counted_is_unchecked():
    uncounted = row("q")
    uncounted.usage = model.Usage()
    comparison = compare_platforms([platform("mac", uncounted)], platform("linux", row("q", tokens=100)))
    assert unchecked(comparison) == ["tokens"]
    assert unchecked(replace(comparison, against_reference=False)) == []


@pytest.mark.parametrize("trouble", ["incomplete", "failed query"])
def test_a_platform_without_an_answer_does_not_shield_a_wrong_base(trouble):
    healthy = [platform(name, row("q", CHANGED)) for name in ("mac", "windows")]
    if trouble == "incomplete":
        troubled = platform("arm", row("q"))
        troubled.repositories[0].indexed.complete = False
    else:
        troubled = platform("arm", model.QueryResult(id="q", error="It crashed."))
    finding = assess(compare_platforms([platform("linux", row("q")), *healthy, troubled])).finding
    assert "linux is the odd one out" in finding


def test_every_verdict_has_a_gravity():
    assert sorted(GRAVEST_FIRST) == sorted(VERDICTS)
