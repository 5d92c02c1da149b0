"""The search by itself. Runs are computed in memory, so that every place of a cause can be tried."""

import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.explain import bench as bench_module
from orchestrator.explain import memory
from orchestrator.explain.bench import Bench
from orchestrator.explain.changes import condition, sweep
from orchestrator.explain.controls import run_controls
from orchestrator.explain.inquiry import Inquiry, pursue
from orchestrator.explain.likeness import Likeness
from orchestrator.explain.narrowing import narrow
from orchestrator.explain.replay import replay
from orchestrator.platforms.model import LocalPlatform
from orchestrator.run.plan import PROFILES, Plan
from orchestrator.suites.load import load_suite
from orchestrator.tools.load import load_tool
from tests.results_support import query, result

NAMES = [f"c{n}" for n in range(8)]


@pytest.fixture
def bench_for(project, monkeypatch):
    """A bench whose tool answers each query with `top_hits(conditions)[query]`."""
    suite = project.suite({"id": "repo", "url": "unused", "queries": [{"id": "q", "text": "q"}]})
    tool = project.tool(conditions={name: {"values": [1]} for name in NAMES})
    plan = Plan(load_suite(suite), load_tool(tool), PROFILES["untimed"])

    def make(top_hits, **options):
        def run_once(plan, _platform):
            return result(*(query([(hit, 1.0)], id=id) for id, hit in top_hits(plan.conditions).items()))

        monkeypatch.setattr(bench_module, "run_once", run_once)
        monkeypatch.setattr(memory, "probe_installation", lambda *_: result())
        return Bench(plan, LocalPlatform(name="local"), **options)

    return make


def investigate(bench, names):
    changes = tuple(condition(bench.plan.tool, name, "1") for name in names)
    inquiry = Inquiry(
        bench, Likeness(10, 1e-6), ("repo", "q"), [], changes, [lambda q: q.hits[0].path == "new"]
    )
    assert run_controls(bench, [inquiry]) is None
    pursue(bench, [inquiry], lambda _: True, thrifty=True)
    return {cause.name: cause.proof for cause in inquiry.causes()}


def named(proofs, proof):
    return {name for name in proofs if proofs[name] == proof}


@given(st.sets(st.frozensets(st.integers(0, 7), min_size=1), max_size=40))
def test_what_narrowing_finds_is_minimal_whatever_reproduces(reproducing):
    reproducing = {*reproducing, frozenset(range(8))}
    found = frozenset(narrow(tuple(range(8)), lambda some: frozenset(some) in reproducing))
    assert found in reproducing
    assert not any(found - {each} in reproducing for each in found)


@pytest.mark.parametrize("cause", NAMES)
def test_one_cause_among_eight_takes_at_most_seven_runs(bench_for, cause):
    bench = bench_for(lambda conditions: {"q": "new" if cause in conditions else "old"})
    assert named(investigate(bench, NAMES), "confirmed") == {cause}
    assert bench.runs["repo"] <= 7


def test_any_two_causes_among_eight_are_both_found(bench_for):
    for pair in map(set, itertools.combinations(NAMES, 2)):
        bench = bench_for(lambda conditions, pair=pair: {"q": "new" if pair <= set(conditions) else "old"})
        assert named(investigate(bench, NAMES), "confirmed") == pair


def test_a_second_sufficient_cause_is_never_ruled_out(bench_for):
    for pair in map(set, itertools.combinations(NAMES, 2)):
        bench = bench_for(lambda conditions, pair=pair: {"q": "new" if pair & set(conditions) else "old"})
        proofs = investigate(bench, NAMES)
        assert named(proofs, "confirmed") <= pair
        assert named(proofs, "confirmed")
        assert not named(proofs, "ruled-out") & pair


def test_a_change_that_moves_the_row_elsewhere_stays_consistent(bench_for):
    proofs = investigate(
        bench_for(lambda conditions: {"q": "third" if "c0" in conditions else "old"}), NAMES[:2]
    )
    assert proofs == {"c0": "consistent", "c1": "ruled-out", "walk-order": "ruled-out"}


def test_a_cause_is_found_although_another_change_hides_it(bench_for):
    bench = bench_for(lambda c: {"q": "third" if "c0" in c else "new" if "c1" in c else "old"})
    assert named(investigate(bench, NAMES[:3]), "confirmed") == {"c1"}


def test_a_change_that_cannot_be_made_here_is_not_ruled_out(bench_for):
    bench = bench_for(lambda _: {"q": "old"})  # Its runs record no git.
    absent, present = (condition(bench.plan.tool, "git", value) for value in ("absent", "present"))
    inquiry = Inquiry(bench, Likeness(10, 1e-6), ("repo", "q"), [absent], (present,), [lambda _: False])
    run_controls(bench, [inquiry])
    pursue(bench, [inquiry], lambda _: False, thrifty=True)
    (cause,) = inquiry.causes()
    assert cause.proof == "consistent"
    assert "no git" in cause.detail


def test_a_spent_budget_proves_nothing(bench_for):
    bench = bench_for(lambda conditions: {"q": "new" if "c7" in conditions else "old"}, budget=3)
    assert set(investigate(bench, NAMES).values()) == {"consistent"}
    assert bench.runs["repo"] == 3


def replay_report(bench, report):
    rows = [("repo", id) for id in report]
    return replay(
        bench, rows, lambda key, answer: answer.hits[0].path == report[key[1]], sweep(bench.plan.tool)
    )


def test_replay_finds_one_set_for_the_report_and_narrows_it_for_each_row(bench_for):
    def top_hits(conditions):
        crlf, seed = "line-endings" in conditions, "hash-seed" in conditions
        return {"a": f"{crlf}", "b": f"{crlf} {seed}", "c": "steady", "forged": "steady"}

    report = {"a": "True", "b": "True True", "c": "steady", "forged": "made up"}
    found = replay_report(bench_for(top_hits), report)
    assert {change.key for change in found.changes} == {"line-endings", "hash-seed"}
    needs = {
        key[1]: {change.key for change in row.needs} for key, row in found.rows.items() if row.reproduced
    }
    assert needs == {"a": {"line-endings"}, "b": {"line-endings", "hash-seed"}, "c": set()}
    causes = {cause.name: cause.proof for cause in found.rows["repo", "a"].causes}
    assert causes == {"line-endings": "confirmed", "hash-seed": "ruled-out", "walk-order": "ruled-out"}


def test_replay_does_not_mix_the_conditions_of_two_machines(bench_for):
    def top_hits(conditions):
        return dict.fromkeys("ab", conditions.get("walk-order", "native"))

    found = replay_report(bench_for(top_hits), {"a": "ntfs", "b": "apfs"})
    assert [row.reproduced for row in found.rows.values()] == [True, False]


def test_replay_says_when_the_budget_ended_it(bench_for):
    bench = bench_for(lambda conditions: {"q": "new" if "c7" in conditions else "old"}, budget=5)
    found = replay_report(bench, {"q": "new"})
    assert not found.rows["repo", "q"].reproduced
    assert bench.runs["repo"] == 5
    assert any("--budget" in note for note in found.notes)
