"""The walk-order experiment ends in a state that says whether it was made."""

import functools

import pytest

from orchestrator.compare.rows import compare
from tests.explain.in_memory import MadeUpTool

pytestmark = pytest.mark.quick

REVERSED = {"walk-order": "reversed"}
NTFS = {"walk-order": "ntfs"}


def tied(conditions):
    return {"q": [(name, 1.0) for name in ("ba" if "walk-order" in conditions else "ab")]}


def capped(conditions):
    """The cap shows under `reversed` alone, so `sorted` against `ntfs` looks like a tie."""
    return {"q": [("z", 1.0), ("b", 1.0)]} if conditions == REVERSED else tied(conditions)


@pytest.fixture
def tool_that(tmp_path, monkeypatch):
    def as_sorted(rank):
        return lambda conditions: rank({} if conditions.get("walk-order") == "sorted" else conditions)

    return lambda rank: functools.partial(MadeUpTool, tmp_path, monkeypatch)(as_sorted(rank), declared=())


def outcome(comparison):
    (row,) = comparison.rows
    return row.verdict, row.walk_check and row.walk_check.state


def test_only_a_tie_between_two_walk_orders_needs_it(tool_that):
    tool = tool_that(lambda conditions: tied(NTFS if conditions else {}))
    assert outcome(compare(tool.measure({}), [tool.measure(NTFS)])) == ("tie-break", "not-run")
    assert outcome(compare(tool.measure({}), [tool.measure({"hash-seed": "1"})])) == ("tie-break", None)
    assert outcome(tool.explain({}, NTFS)) == ("tie-break", "made")


@pytest.mark.parametrize("walk_only", [True, False])
def test_under_any_budget_a_cap_is_found_or_the_check_is_not_made(tool_that, walk_only):
    tool = tool_that(capped)
    found = {outcome(tool.explain({}, NTFS, walk_only=walk_only, budget=runs)) for runs in range(14)}
    assert found == {("tie-break", "out-of-budget"), ("real-change", "made")}


@pytest.mark.parametrize("walk_only", [True, False])
@pytest.mark.parametrize("order", ["sorted", "ntfs", "reversed"])
def test_a_run_that_crashes_never_leaves_a_checked_tie(tool_that, order, walk_only):
    tool = tool_that(capped)
    tool.fails_under = {"walk-order": order}
    found = outcome(tool.explain({}, NTFS, walk_only=walk_only))
    assert found == (("real-change", "made") if order == "ntfs" else ("tie-break", "broke"))


def test_a_machine_that_does_not_reproduce_the_base_cannot_make_it(tool_that):
    tool = tool_that(tied)
    sides = tool.measure({}), tool.measure(NTFS)
    tool.rank = lambda _: {"q": [("elsewhere", 1.0)]}
    assert outcome(tool.explain(*sides, walk_only=True)) == ("tie-break", "impossible")


def test_a_flaky_tool_cannot_be_checked(tool_that):
    tool = tool_that(tied)
    sides = tool.measure({}), tool.measure(NTFS)
    tool.rank = lambda _: tied(NTFS if len(tool.runs) % 2 else {})
    assert outcome(tool.explain(*sides, walk_only=True)) == ("tie-break", "flaky")
