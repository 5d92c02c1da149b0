"""The rule for proofs, against thousands of made-up tools."""

import functools
import operator
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.explain.investigation import Unmeasured, changes_with_effect, investigate, narrow

TOOLS = 2500


def examine(answer, names, other="other", budget=10**6):
    """The evidence on a tool that answers `answer(set of changes)` in each fresh run, and the runs that it took."""
    runs = []

    @functools.cache
    def measure(changes, _attempt):
        if len(runs) == budget:
            raise Unmeasured("The budget is spent.")
        runs.append(changes)
        return answer(changes)

    evidence = investigate(
        lambda changes, attempt: measure(frozenset(changes), attempt),
        names,
        is_control=lambda found: found == "base",
        reproduces=lambda found: found == other,
        same=operator.eq,
    )
    return evidence, runs


def planted(generator):
    """Up to eight conditions, and up to three sets of them that are each enough."""
    names = list(range(generator.randint(1, 8)))
    drawn = {
        frozenset(generator.sample(names, generator.randint(1, min(3, len(names)))))
        for _ in range(generator.randint(1, 3))
    }
    return names, {each for each in drawn if not any(smaller < each for smaller in drawn)}


def test_planted_and_interacting_causes_are_all_confirmed_and_only_the_rest_ruled_out():
    for seed in range(TOOLS):
        names, causes = planted(random.Random(seed))
        evidence, _ = examine(
            lambda made, c=causes: "other" if any(each <= made for each in c) else "base", names
        )
        assert set(map(frozenset, evidence.confirmed)) == causes, seed
        assert set(evidence.ruled_out) == set(names).difference(*causes), seed


def test_no_needed_cause_is_ruled_out_whatever_the_budget_and_whatever_else_moves_the_row():
    """A cap makes each further condition give yet another row, and an imitation may overshoot."""
    for seed in range(TOOLS):
        generator = random.Random(seed)
        names, causes = planted(generator)
        capped = frozenset(generator.sample(names, generator.randint(0, min(2, len(names)))))

        def answer(made, causes=causes, capped=capped):
            is_caused = any(each <= made for each in causes)
            return str(sorted(made & capped)) + str(is_caused) if is_caused or made & capped else "base"

        other = answer(frozenset(names) - frozenset(generator.sample(sorted(capped), len(capped) // 2)))
        evidence, _ = examine(answer, names, other, budget=generator.randint(0, 80))
        for changes in map(frozenset, evidence.confirmed):
            assert answer(changes) == other, seed
            assert all(answer(changes - {each}) != other for each in changes), seed
        assert not evidence.ruled_out or answer(frozenset(names) - set(evidence.ruled_out)) == other, seed
        assert not any(answer(frozenset(names) - {each}) != other for each in evidence.ruled_out), seed


@pytest.mark.parametrize("odds", [None, 0.5, 0.4], ids=["any bias", "fair", "the worst bias"])
def test_under_one_in_a_hundred_coins_gets_a_proof(odds):
    proofs = 0
    for seed in range(TOOLS):
        generator = random.Random(seed)
        bias = generator.random() if odds is None else odds
        names = range(generator.randint(1, 8))
        evidence, _ = examine(lambda _, g=generator, p=bias: "other" if g.random() < p else "base", names)
        proofs += bool(evidence.confirmed or evidence.ruled_out)
    assert proofs < TOOLS / 100


def test_a_coin_that_only_one_condition_brings_out_convicts_no_bystander():
    wrong = 0
    for seed in range(TOOLS):
        generator = random.Random(seed)
        bias = generator.random()
        evidence, _ = examine(
            lambda made, g=generator, p=bias: "other" if 0 in made and g.random() < p else "base", range(4)
        )
        assert 0 not in evidence.ruled_out
        wrong += any(change != 0 for change in evidence.needed)
    assert wrong < TOOLS / 100


@pytest.mark.parametrize("runs_before_drifting", range(1, 9))
def test_a_tool_that_drifts_is_flaky_and_gets_no_proof(runs_before_drifting):
    answers = iter(["base"] * runs_before_drifting + ["other"] * 99)
    evidence, _ = examine(lambda _: next(answers), ["walk"])
    assert (evidence.confirmed, evidence.ruled_out) == ([], [])


def test_a_change_that_merely_moved_nothing_is_not_ruled_out():
    evidence, runs = examine(lambda _: "base", ["walk", "git"])
    assert (evidence.is_controlled, evidence.confirmed, evidence.ruled_out) == (True, [], [])
    assert runs.count(frozenset()) == 4


def test_a_cause_is_found_although_another_change_hides_it():
    evidence, _ = examine(lambda made: "third" if 0 in made else "other" if 1 in made else "base", range(3))
    assert (evidence.confirmed, evidence.ruled_out) == ([(1,)], [])


def test_a_proof_takes_four_runs_each_way_and_one_cause_among_eight_fifteen():
    assert len(examine(lambda made: "other" if made else "base", ["walk"])[1]) == 8
    for cause in range(8):
        evidence, runs = examine(lambda made, c=cause: "other" if c in made else "base", range(8))
        assert evidence.confirmed == [(cause,)]
        assert len(runs) <= 15


@given(st.sets(st.frozensets(st.integers(0, 7), min_size=1), max_size=40))
def test_what_narrowing_finds_is_minimal_whatever_reproduces(reproducing):
    reproducing = {*reproducing, frozenset(range(8))}
    found = frozenset(narrow(tuple(range(8)), lambda some: frozenset(some) in reproducing))
    assert found in reproducing
    assert not any(found - {each} in reproducing for each in found)


def test_a_group_is_split_only_where_it_moves():
    tried = []
    assert changes_with_effect(tuple(range(16)), lambda some: tried.append(some)) == []
    assert len(tried) == 1
    assert changes_with_effect(tuple(range(8)), lambda some: bool({2, 7} & set(some))) == [(2,), (7,)]
    assert changes_with_effect(tuple(range(8)), lambda some: {2, 7} <= set(some)) == [(2, 7)]
