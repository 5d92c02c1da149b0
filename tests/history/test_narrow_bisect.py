"""Narrowing `bisect`, the order of its findings, and interrupting it."""

import json

import pytest

import samerun
from tests.history.support import START, SWAPPED

LONGER = [*START["one"], ("c", 0.5)]


def test_bisect_takes_the_row_that_lost_most_first_and_can_leave_out_those_that_moved_nothing(
    history, project
):
    good = history.commit(two=SWAPPED)
    lengthened = history.commit(one=LONGER)
    harmful = history.commit(two=START["two"])
    done = project.samerun("bisect", good, "HEAD", "--format", "json", code=1)
    found = [(row["query"], row["changes"][0]["version"]) for row in json.loads(done.stdout)["rows"]]
    assert found == [("two", harmful), ("one", lengthened)]
    assert f"corpus two changed in {harmful[:10]}" in done.stderr
    moved = project.json("bisect", good, "HEAD", "--moved-only", code=1)
    assert [row["query"] for row in moved["rows"]] == ["two"]


def test_bisect_finds_the_commit_at_which_a_floor_first_fails(history, project):
    good = history.commit(one=SWAPPED, two=SWAPPED)
    history.commit(one=START["one"])
    below = history.commit(two=START["two"])
    history.commit(one=LONGER)
    data = project.json("bisect", good, "HEAD", "--min", "mrr=0.7", code=1)
    assert (data["first_miss"]["version"], data["first_miss"]["confirmed"]) == (below, True)
    assert [(row["query"], row["changes"][0]["confirmed"]) for row in data["rows"]] == [("two", True)]
    assert f"--min mrr=0.7 first fails at {below[:10]}" in data["finding"]


def bisect_until(good, message):
    """What a bisect had found when it was interrupted at the first progress line that holds `message`."""

    def interrupt_at_the_message(name, text):
        if message in text:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt) as interrupted:
        samerun.bisect(good, "HEAD", progress=interrupt_at_the_message)
    (bisection,) = interrupted.value.args
    return bisection


def test_an_interrupted_bisect_keeps_what_it_found(history):
    good = history.commit(two=SWAPPED)
    history.commit(one=LONGER)
    history.commit(two=START["two"])
    bisection = bisect_until(good, "two changed in")
    assert [found.row.query for found in bisection.rows] == ["two"]
    assert [check.name for check in bisection.assessment.unchecked] == ["bisection"]


def test_a_rows_costliest_change_is_shown_and_kept_before_its_others_are_searched(history):
    good = history.commit(two=SWAPPED)
    history.commit(two=[*SWAPPED, ("c", 0.5)])
    harmful = history.commit(two=LONGER)
    history.commit(two=START["two"])
    bisection = bisect_until(good, "changed in")
    ((change,),) = (found.changes for found in bisection.rows)
    assert (change.version, change.is_confirmed) == (harmful, True)
    assert [check.name for check in bisection.assessment.unchecked] == ["bisection"]
