"""Timed rounds of two versions, with runs computed in memory."""

import itertools

import pytest

from orchestrator.compare.assessment import assess
from orchestrator.errors import Interrupted
from orchestrator.history import turns
from orchestrator.run.matrix import ignore_progress
from orchestrator.run.plan import PROFILES, Plan
from tests.results_support import query, result

RANKED = [("a", 2.0), ("b", 1.0)]


def take_turns(monkeypatch, odd_run, spoil):
    numbers = itertools.count()

    def run_once(_plan, _platform):
        made = result(query(RANKED))
        if next(numbers) == odd_run:
            spoil(made.repositories[0].queries[0])
        return made

    monkeypatch.setattr(turns, "run_once", run_once)
    plan = Plan(None, None, PROFILES["ci"])
    return turns.take_turns((plan, plan), None, 2, 1.2, ignore_progress, is_gated=False)


@pytest.mark.parametrize("odd_run", range(2, 6))
def test_any_timed_run_that_crashes_or_loses_its_top_hit_decides_the_exit_code(monkeypatch, odd_run):
    crashed = take_turns(monkeypatch, odd_run, lambda answer: setattr(answer, "error", "It crashed."))
    assert assess(crashed).exit_code == 3
    lost = take_turns(monkeypatch, odd_run, lambda answer: answer.hits.pop(0))
    assert assess(lost, ["allow better"]).exit_code == 1


def test_an_interruption_keeps_the_base_that_was_measured(monkeypatch):
    def interrupt(_answer):
        raise KeyboardInterrupt

    with pytest.raises(Interrupted) as stopped:
        take_turns(monkeypatch, 1, interrupt)
    assert stopped.value.args[0].has_measurements
