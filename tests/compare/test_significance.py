import math
import random

import pytest

from orchestrator.compare.significance import interval_of_mean, randomisation_p


def differences(count, seed):
    """Of reciprocal ranks, which are often equal and often zero."""
    chance = random.Random(seed)
    return [1 / chance.randint(1, 4) - 1 / chance.randint(1, 5) for _ in range(count)]


def by_scipy(values, resamples):
    from scipy import stats

    # Twelfths and fifths are whole sixtieths, so scipy's sums are exact.
    whole = [float(round(value * 60)) for value in values]
    options = {"permutation_type": "samples", "n_resamples": resamples, "random_state": 0}
    return stats.permutation_test((whole,), lambda each, axis: each.sum(axis), **options).pvalue


@pytest.mark.slow
@pytest.mark.parametrize("count", [2, 3, 5, 8, 12])
def test_the_exact_p_is_scipys(count):
    for seed in range(4):
        values = differences(count, seed)
        assert randomisation_p(values) == pytest.approx(by_scipy(values, math.inf))


@pytest.mark.slow
@pytest.mark.parametrize("count", [30, 61, 150])
def test_the_sampled_p_is_near_scipys_and_the_same_every_time(count):
    values = differences(count, count)
    assert randomisation_p(values) == randomisation_p(values[::-1])
    assert randomisation_p(values) == pytest.approx(by_scipy(values, 20_000), abs=0.02)


@pytest.mark.parametrize(("values", "p"), [([], 1), ([0, 0], 1), ([0.5], 1), ([0.5] * 6 + [0] * 99, 1 / 32)])
def test_only_rows_that_moved_are_evidence(values, p):
    assert randomisation_p(values) == p


@pytest.mark.slow
@pytest.mark.parametrize("count", [2, 3, 4, 7, 12, 161, 5000])
def test_the_interval_is_scipys(count):
    from scipy import stats

    values = differences(count, 1)
    assert interval_of_mean(values) == pytest.approx(
        tuple(stats.ttest_1samp(values, 0).confidence_interval())
    )
