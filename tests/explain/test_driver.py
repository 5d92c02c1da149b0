"""Searches that share their runs."""

from functools import partial

import pytest

from orchestrator.explain.driver import Driver


def squaring(batches):
    def perform(numbers):
        batches.append(list(numbers))
        return {number: number**2 for number in numbers}

    return Driver(perform)


def test_each_search_is_called_once_and_each_step_is_one_batch():
    batches, started = [], []
    driver = squaring(batches)

    def search(number):
        started.append(number)
        return driver.outcome(driver.outcome(number))

    assert driver.side_by_side([partial(search, number) for number in (2, 3, 2)]) == [16, 81, 16]
    assert (started, batches) == ([2, 3, 2], [[2, 3], [4, 9]])


def test_thousands_of_searches_keep_their_order():
    driver = squaring([])
    assert driver.side_by_side([partial(driver.outcome, n) for n in range(2000)]) == [
        n**2 for n in range(2000)
    ]


def test_a_stop_makes_no_further_run():
    batches = []
    driver = squaring(batches)
    assert driver.side_by_side([lambda: driver.outcome(driver.outcome(2))], lambda: bool(batches)) is None
    assert batches == [[2]]


def test_an_error_in_a_search_reaches_the_caller():
    driver = squaring([])
    with pytest.raises(ZeroDivisionError):
        driver.side_by_side([lambda: 1 / driver.outcome(0)])
