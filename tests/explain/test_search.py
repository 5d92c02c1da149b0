"""From two results to their rows' causes, with runs computed in memory."""

import functools
import random

import pytest

from orchestrator.compare.assessment import assess
from orchestrator.compare.rows import compare
from orchestrator.conditions.registry import sweep
from orchestrator.explain.replay import replay
from orchestrator.explain.verify import verify
from tests.explain.in_memory import NAMES, MadeUpTool, proofs_of

REVERSED = {"walk-order": "reversed"}
ALL = dict.fromkeys(NAMES, "1")


@pytest.fixture
def tool_that(tmp_path, monkeypatch):
    return functools.partial(MadeUpTool, tmp_path, monkeypatch)


def top(name):
    return {"q": [(name, 1.0)]}


def walked(conditions, count):
    names = [f"f{n:03}" for n in range(count)]
    return names[::-1] if conditions.get("walk-order") == "reversed" else names


def only_row(comparison):
    (row,) = comparison.rows
    return row


pytestmark = pytest.mark.quick


def test_one_cause_among_eight_is_confirmed_and_the_others_are_ruled_out(tool_that):
    tool = tool_that(lambda conditions: top("new" if "c5" in conditions else "old"))
    proofs = proofs_of(only_row(tool.explain({}, ALL)))
    assert proofs == {**dict.fromkeys([*NAMES, "walk-order"], "ruled-out"), "c5": "confirmed"}


def test_compare_and_explain_list_the_same_suspects(tool_that):
    tool = tool_that(lambda conditions: top(str(len(conditions))))
    other = {
        **ALL,
        **REVERSED,
        "git": "absent",
        "line-endings": "crlf",
        "hash-seed": "3",
        "root-path": "tests",
    }
    suspects = proofs_of(only_row(compare(tool.measure({}), [tool.measure(other)])))
    assert set(suspects) == {*other, "paths"} - {"root-path"}
    assert proofs_of(only_row(tool.explain({}, other, budget=0))) == suspects


def test_rows_share_their_runs(tool_that):
    tool = tool_that(lambda c: {f"q{n}": [(name, 1.0) for name in walked(c, 3)] for n in range(20)})
    comparison = tool.explain({}, REVERSED, walk_only=True)
    assert all(row.is_confirmed_as("walk-order") for row in comparison.rows)
    assert len(tool.runs) == 8


def test_walk_order_that_matters_only_without_git_is_ruled_out_by_no_command(tool_that):
    tool = tool_that(
        lambda c: {"q": [(name, 1.0) for name in walked(c if "git" in c else {}, 3)]}, declared=()
    )
    other = {**REVERSED, "git": "absent"}
    assert set(proofs_of(only_row(tool.explain({}, other, walk_only=True))).values()) == {"consistent"}
    assert proofs_of(only_row(tool.explain({}, other))) == {"walk-order": "confirmed", "git": "confirmed"}
    found = verify(tool.runner(), repeats=5, with_sweep=True)
    moving = {(str(each.change), *map(str, each.together)) for each in found.sensitivities if each.rows}
    assert moving == {("git=absent", "walk-order=reversed"), ("walk-order=reversed", "git=absent")}


def test_a_longer_root_rules_out_only_itself(tool_that):
    tool = tool_that(lambda conditions: top("new" if "c0" in conditions else "old"))
    proofs = proofs_of(only_row(tool.explain({}, {"c0": "1", "root-path": "120"})))
    assert proofs["root-path"] == "ruled-out"
    assert "paths" not in proofs


def test_a_change_that_cannot_be_made_here_is_not_ruled_out(tool_that):
    tool = tool_that(lambda conditions: top("new" if "c0" in conditions else "old"))
    sides = tool.measure({"git": "absent"}), tool.measure({"c0": "1"})
    tool.has_git = False
    cause = next(each for each in only_row(tool.explain(*sides)).causes if each.name == "git")
    assert cause.proof == "consistent"
    assert "git stays absent" in cause.detail


def test_a_spent_budget_proves_nothing(tool_that):
    tool = tool_that(lambda conditions: top("new" if "c7" in conditions else "old"))
    assert set(proofs_of(only_row(tool.explain({}, ALL, budget=7))).values()) == {"consistent"}
    assert len(tool.runs) == 7


@pytest.mark.parametrize("has_scores", [True, False])
@pytest.mark.parametrize(("ranked", "verdict", "code"), [(600, "tie-break", 0), (300, "real-change", 1)])
def test_a_deep_tie_is_told_from_a_cap_by_asking_deeper(tool_that, has_scores, ranked, verdict, code):
    tool = tool_that(lambda c: {"q": [(n, 1.0) if has_scores else n for n in walked(c, 600)[:ranked]]})
    sides = tool.measure({}), tool.measure(REVERSED)
    for side in sides:
        side.repositories[0].indexed.files = walked({}, 600)
    assert only_row(compare(sides[0], sides[1:])).verdict == "undetermined"
    comparison = tool.explain(*sides, walk_only=True)
    row = only_row(comparison)
    assert (row.verdict, assess(comparison).exit_code) == (verdict, code)
    assert row.inferred == (verdict == "tie-break" and not has_scores)


def test_a_tool_that_tosses_a_coin_for_a_tie_is_flaky_and_hardly_ever_gets_a_proof(tool_that):
    generator = random.Random(1)
    pair = [("a", 1.0), ("b", 1.0)]
    tool = tool_that(lambda c: {"q": pair[:: -1 if c else 1]}, declared=())
    sides = tool.measure({}), tool.measure({**REVERSED, "root-path": "90"})
    tool.rank = lambda _: {"q": generator.sample(pair, 2)}
    found = [proofs_of(only_row(tool.explain(*sides))) for _ in range(200)]
    assert (
        sum(any(proof != "consistent" for name, proof in each.items() if name != "flaky") for each in found)
        < 2
    )
    assert found.count({"flaky": "confirmed"}) > 190


def test_rounds_of_a_timed_run_that_differ_leave_no_other_cause(tool_that):
    tool = tool_that(lambda c: {"q": [(name, 1.0) for name in walked(c, 3)]})
    base, other = tool.measure({}), tool.measure(REVERSED)
    base.repositories[0].queries[0].other_round = other.repositories[0].queries[0].hits
    assert proofs_of(only_row(tool.explain(base, other, walk_only=True))) == {"flaky": "confirmed"}
    assert tool.runs == []
    assert proofs_of(only_row(tool.explain(base, other))) == {"flaky": "confirmed"}


@pytest.mark.parametrize("odd_run", range(10))
def test_verify_blames_no_condition_for_one_odd_run_wherever_it_falls(tool_that, odd_run):
    tool = tool_that(lambda _: top("odd" if len(tool.runs) == odd_run + 1 else "usual"), declared=())
    found = verify(tool.runner(), repeats=5, with_sweep=True)
    assert (found.assessment.exit_code, found.sensitivities, found.statement) == (1, [], None)


def test_verify_counts_its_runs_and_a_steady_tool_costs_no_more_than_eleven(tool_that):
    tool = tool_that(lambda _: top("usual"), declared=())
    assert "agreed in 5 runs" in verify(tool.runner(), repeats=5, with_sweep=True).assessment.finding
    assert len(tool.runs) <= 11
    assert tool.runs[-1] == {}
    assert "agreed in 9 runs" in verify(tool.runner(), repeats=9, with_sweep=False).assessment.finding


def replay_report(tool, report, **options):
    rows = [("repo", id) for id in report]
    guesses = sweep(tool.plan.tool)
    return replay(
        tool.runner(**options), rows, lambda key, answer: answer.hits[0].path == report[key[1]], guesses
    )


def test_replay_finds_one_set_for_the_report_and_narrows_it_for_each_row(tool_that):
    def rank(conditions):
        crlf, seed = "line-endings" in conditions, "hash-seed" in conditions
        return {"a": [f"{crlf}"], "b": [f"{crlf} {seed}"], "c": ["steady"], "forged": ["steady"]}

    found = replay_report(
        tool_that(rank), {"a": "True", "b": "True True", "c": "steady", "forged": "made up"}
    )
    assert {change.key for change in found.changes} == {"line-endings", "hash-seed"}
    needs = {
        key[1]: {change.key for change in row.needs} for key, row in found.rows.items() if row.reproduced
    }
    assert needs == {"a": {"line-endings"}, "b": {"line-endings", "hash-seed"}, "c": set()}
    proofs = proofs_of(found.rows["repo", "a"])
    assert proofs == {"line-endings": "confirmed", "hash-seed": "ruled-out", "walk-order": "ruled-out"}


def test_replay_confirms_neither_of_two_guesses_that_each_give_the_report(tool_that):
    found = replay_report(tool_that(lambda c: top("new" if {"git", "c3"} & set(c) else "old")), {"q": "new"})
    assert not found.rows["repo", "q"].reproduced
    assert proofs_of(found.rows["repo", "q"]) == {"git": "consistent", "c3": "consistent"}


def test_replay_does_not_mix_the_conditions_of_two_machines(tool_that):
    tool = tool_that(lambda conditions: {id: [conditions.get("walk-order", "native")] for id in "ab"})
    found = replay_report(tool, {"a": "ntfs", "b": "apfs"})
    assert [row.reproduced for row in found.rows.values()] == [True, False]


def test_replay_says_when_the_budget_ended_it(tool_that):
    tool = tool_that(lambda conditions: top("new" if "c7" in conditions else "old"))
    found = replay_report(tool, {"q": "new"}, budget=5)
    assert not found.rows["repo", "q"].reproduced
    assert len(tool.runs) == 5
    assert any("--budget" in note for note in found.notes)
