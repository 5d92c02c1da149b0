"""Better or worse, and slower or not, on results built in memory."""

import json
import random
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.compare.assessment import assess
from orchestrator.compare.effects import Effects
from orchestrator.compare.gates import parse_gates
from orchestrator.compare.rows import compare
from orchestrator.compare.timing_ratios import timing_ratios
from orchestrator.render.summary import render_summary
from orchestrator.results import model
from tests.results_support import query, result

ALLOWED = parse_gates([], allow=["better"])


def at_ranks(*ranks, labels=("wanted",)):
    """A result whose queries have the wanted hit at these ranks."""
    rows = []
    for number, rank in enumerate(ranks):
        names = [f"f{n}" for n in range(1, rank)] + ["wanted"] + [f"f{n}" for n in range(rank, 6)]
        scored = [(name, 9.5 - place) for place, name in enumerate(names)]
        rows.append(query(scored, id=f"q{number}", expected_hits=list(labels)))
    return result(*rows)


def mrr_effect(base, other):
    effects = json.loads(render_summary(compare(base, [other]), "json"))["effects"]
    return next(each for each in effects if each["metric"] == "mrr")


def test_an_effect_counts_wins_and_losses_over_every_labelled_query():
    effect = mrr_effect(at_ranks(2, 2, 4, 1, 1), at_ranks(1, 1, 1, 2, 1))
    assert (effect["platform"], effect["wins"], effect["losses"], effect["p"]) == ("local", 3, 1, 0.5)
    assert effect["delta"] == 0.25
    assert effect["interval"] == pytest.approx([0.25 - 0.6208, 0.25 + 0.6208], abs=1e-4)


def details_of(before, after):
    return " ".join(assess(compare(at_ranks(*before), [at_ranks(*after)])).details)


def test_a_comparison_that_cannot_tell_says_what_the_suite_could_show_and_how_many_queries_it_would_take():
    before, after = [2] * 20, [1] * 2 + [2] * 18
    effect = mrr_effect(at_ranks(*before), at_ranks(*after))
    assert (effect["detectable_change"], effect["queries_needed"]) == (0.2, 80)
    assert "about 0.200" in details_of(before, after)
    assert "about 80 queries" in details_of(before, after)
    assert "too few to judge" in details_of([2, 2], [1, 1])
    assert "would need" not in details_of([1, 2] * 4, [2, 1] * 4)
    assert "could have shown" not in details_of([2] * 8, [1] * 8)


@pytest.mark.parametrize(
    ("before", "after", "words"),
    [
        ([2] * 8, [1] * 8, ["8 rows moved a metric", "MRR is better by 0.500", "p = 0.008"]),
        ([1] * 8, [2] * 8, ["MRR is worse by 0.500", "up in 0 and down in 8"]),
        ([2, 2, 1], [1, 1, 1], ["2 rows moved a metric", "better", "too few queries"]),
        ([2, 2, 2, 2, 1, 1, 1], [1, 1, 1, 1, 2, 2, 2], ["may be chance"]),
    ],
)
def test_the_finding_says_which_way_and_how_surely(before, after, words):
    assessment = assess(compare(at_ranks(*before), [at_ranks(*after)]))
    assert assessment.exit_code == 1
    said = " ".join([assessment.finding, *assessment.details])
    assert all(each in said for each in words), said


@given(st.lists(st.sampled_from([1.0, 2.0, 3.0]), min_size=2, max_size=7), st.data())
def test_luck_among_ties_is_never_an_effect(scores, data):
    hits = [(f"f{n}", score) for n, score in enumerate(scores)]
    # The last hit differs, so the row is a real change whichever way the ties fell.
    base, other = (
        result(
            query(
                [*sorted(data.draw(st.permutations(hits)), key=lambda h: -h[1]), (last, 0.5)],
                expected_hits=["f0"],
            )
        )
        for last in ("old", "new")
    )
    comparison = compare(base, [other])
    assert {(e.wins, e.losses, e.delta, e.p) for e in Effects(base, comparison.pairs[0]).by_metric()} == {
        (0, 0, 0, 1)
    }
    is_lucky = base.quality.mrr != other.quality.mrr
    assert ("apart from tie order" in assess(comparison).finding) == is_lucky
    assert (assess(comparison).exit_code, assess(comparison, ALLOWED).exit_code) == (1, 0)


@pytest.mark.parametrize("order", [("wanted", "rival"), ("rival", "wanted")])
def test_winning_a_tie_gains_the_same_wherever_the_walk_had_put_the_hit(order):
    base = result(query([(name, 1.0) for name in order], expected_hits=["wanted"]))
    other = result(query([("wanted", 2.0), ("rival", 1.0)], expected_hits=["wanted"]))
    assert mrr_effect(base, other)["delta"] == 0.25
    assert order[0] == "wanted" or "apart from tie order" in assess(compare(base, [other])).finding


@pytest.mark.parametrize(("other_walk", "wins"), [("one", 1), ("another", 0)])
def test_a_list_without_scores_counts_only_if_the_walk_was_the_same(other_walk, wins):
    base, other = (result(query(order, expected_hits=["a"])) for order in (["b", "a"], ["a", "b"]))
    base.repositories[0].walk, other.repositories[0].walk = (
        model.Walk("other", d) for d in ("one", other_walk)
    )
    assert mrr_effect(base, other)["wins"] == wins
    assert assess(compare(base, [other]), ALLOWED).exit_code == 1


@pytest.mark.parametrize(
    ("base", "other", "code"),
    [
        (at_ranks(3, 1), at_ranks(1, 1), 0),
        (at_ranks(1, 1), at_ranks(3, 1), 1),
        (at_ranks(5, 5, 2), at_ranks(1, 1, 3), 1),
        (at_ranks(3, labels=()), at_ranks(1, labels=()), 1),
    ],
    ids=["better", "worse", "better but for one row", "unlabelled"],
)
def test_allow_better_passes_only_rows_known_to_lower_no_metric(base, other, code):
    assessment = assess(compare(base, [other]), ALLOWED)
    assert assessment.exit_code == code
    assert "No change" not in assessment.finding and "No real change" not in assessment.finding


def test_a_better_row_may_move_tokens_against_a_reference_unless_they_are_gated():
    base, other = at_ranks(3), at_ranks(1)
    for side, tokens in ((base, 10), (other, 12)):
        side.repositories[0].queries[0].usage = model.Usage(stable_tokens=tokens)
    comparison = compare(base, [other], against_reference=True)
    assert [assess(comparison, gates).exit_code for gates in (ALLOWED, {*ALLOWED, "tokens"})] == [0, 1]


def test_between_revisions_only_other_packages_are_a_caveat():
    def built(commit, library):
        packages = [model.Package("own", "1.0", commit), model.Package("library", library, "")]
        return result(query([]), tool=model.ToolInfo("own", version="1.0", packages=packages, commit=commit))

    assert compare(built("a", "2"), [built("b", "2")]).pairs[0].caveats == []
    assert "differ: library 2 -> 3." in compare(built("a", "2"), [built("b", "3")]).pairs[0].caveats[0]


def timed(ms):
    return result(query([("a", 1.0)], search_ms=[ms]))


def gated(rounds, tolerated=1.2, gates=("slower",)):
    ratios = timing_ratios([(timed(base), timed(other)) for base, other in rounds], tolerated)
    return assess(replace(compare(timed(1), [timed(9)]), timings=ratios), gates)


def test_slower_fails_only_when_the_whole_interval_is_past_the_ratio():
    steady, noisy = [(10, 15), (20, 31), (40, 59)], [(10, 9), (10, 30), (10, 14)]
    assert [gated(steady).exit_code, gated(steady, 1.6).exit_code, gated(noisy).exit_code] == [1, 0, 0]
    assert "too noisy" in gated(noisy).finding
    ungated = gated(steady, gates=())
    assert ungated.exit_code == 0
    assert "warm search takes 1.51 times as long" in ungated.finding


def test_timings_that_were_not_taken_by_turns_are_never_gated():
    assessment = assess(compare(timed(1), [timed(9)]), ["slower"])
    assert (assessment.exit_code, [check.name for check in assessment.unchecked]) == (0, ["speed"])


def test_the_interval_of_a_ratio_holds_the_truth_whatever_the_drift():
    chance, held = random.Random(0), 0
    for _ in range(200):
        drifts = [chance.uniform(50, 500) for _ in range(6)]
        rounds = [tuple(timed(ms * k * chance.lognormvariate(0, 0.1)) for k in (1, 1.5)) for ms in drifts]
        (ratio,) = timing_ratios(rounds, 1.2)
        held += ratio.interval[0] <= 1.5 <= ratio.interval[1]
    assert 180 <= held <= 198
