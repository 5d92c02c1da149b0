"""The estimates of what a suite can show, checked by simulation against the test that samerun uses."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.compare import significance
from orchestrator.compare.power import detectable_change, queries_needed
from orchestrator.compare.significance import SIGNIFICANT, randomisation_p

TRIALS = 150
UNDECIDED = {
    "two of twenty rose": [0.5, 0.25] + [0.0] * 18,
    "hits and misses": [1.0] * 8 + [-1.0] * 3 + [0.0] * 39,
    "reciprocal ranks": [0.5, 0.5, 0.67, 0.17, 0.08, 0.75, 0.05, 0.3, 0.1, -0.5, -0.17, -0.03] + [0.0] * 20,
    "every query fell a little or rose less": [-0.2] * 8 + [0.15] * 4,
}


@pytest.fixture(autouse=True)
def fewer_resamples(monkeypatch):
    monkeypatch.setattr(significance, "_MOST_ENUMERATED", 14)
    monkeypatch.setattr(significance, "_RESAMPLES", 399)


def share_shown(population, weights, queries, trials=TRIALS):
    """The share of suites drawn from the population whose change is significant."""
    draw = random.Random(0).choices
    shown = sum(randomisation_p(draw(population, weights, k=queries)) < SIGNIFICANT for _ in range(trials))
    return shown / trials


def population_with_mean(changes, mean):
    """Steps of the sizes seen. More of them go up until the mean is reached, and then more queries move."""
    steps = [abs(change) for change in changes if change]
    average = sum(steps) / len(steps)
    moving = max(len(steps) / len(changes), mean / average)
    rising = (moving + mean / average) / 2
    weights = [rising / len(steps)] * len(steps) + [(moving - rising) / len(steps)] * len(steps)
    return [*steps, *(-step for step in steps), 0.0], [*weights, 1 - moving]


@pytest.mark.parametrize("changes", UNDECIDED.values(), ids=UNDECIDED)
def test_the_queries_needed_show_the_change_and_half_of_them_often_do_not(changes):
    needed = queries_needed(changes)
    assert 0.7 <= share_shown(changes, None, needed) <= 0.93
    assert share_shown(changes, None, needed // 2) < 0.6


@pytest.mark.parametrize("changes", UNDECIDED.values(), ids=UNDECIDED)
def test_the_detectable_change_is_shown_and_half_of_it_mostly_is_not(changes):
    change = detectable_change(changes)
    assert share_shown(*population_with_mean(changes, change), len(changes)) >= 0.7
    assert share_shown(*population_with_mean(changes, change / 2), len(changes)) < 0.5


@given(st.lists(st.sampled_from([0.0, 0.0, 1.0, 0.5, 0.1, -0.05, -0.5]), min_size=1, max_size=14))
def test_a_change_that_was_not_shown_needs_more_queries_and_is_below_the_detectable_one(changes):
    if randomisation_p(changes) >= SIGNIFICANT:
        needed, detectable = queries_needed(changes), detectable_change(changes)
        assert needed is None or needed > len(changes)
        assert detectable is None or abs(sum(changes)) / len(changes) < detectable <= 1


def test_nothing_is_estimated_without_grounds():
    assert detectable_change([0.0] * 50) is None
    assert detectable_change([1.0] * 5) is None
    assert queries_needed([0.0] * 50) is None
    assert queries_needed([0.1, 0.2, -0.3]) is None
