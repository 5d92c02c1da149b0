"""The last runs of a proof go side by side, which must neither give a false proof nor cost a true one."""

import dataclasses
import os

import pytest

from tests.explain.experiments import (
    REVERSED,
    SORTED,
    confirmed,
    explain,
    measure_both,
    one_query_suite,
    row_of,
)
from tests.explain.in_memory import MadeUpTool, proofs_of
from tests.support import posix_only

NTFS = {"walk-order": "ntfs"}
BASE, OTHER, THIRD = ({"q": [(name, 1.0) for name in order]} for order in ("abc", "bac", "cab"))
DISTURBED = "when two runs shared the machine"


def by_walk_order(conditions):
    return OTHER if conditions.get("walk-order") == "ntfs" else BASE


@pytest.fixture
def tool(tmp_path, monkeypatch):
    return MadeUpTool(tmp_path, monkeypatch, by_walk_order, declared=())


def explained(tool, rank, other=NTFS, **options):
    """The proofs of the row, and the notes, for results that walk order moved and a tool that now ranks by `rank`."""
    sides = tool.measure({}), tool.measure(other)
    tool.rank = rank
    comparison = tool.explain(*sides, **options)
    (row,) = comparison.rows
    return proofs_of(row), " ".join(comparison.notes)


def orders_of(runs):
    return [conditions.get("walk-order") for conditions in runs]


@pytest.mark.quick
def test_two_runs_each_way_have_a_partner_and_two_have_none(tool):
    proofs, notes = explained(tool, by_walk_order, walk_only=True)
    assert proofs == {"walk-order": "confirmed"}
    assert orders_of(tool.runs[:8]) == ["sorted", "ntfs"] * 2 + ["ntfs", "sorted"] * 2
    assert list(map(orders_of, tool.crowded_runs)) == [["ntfs", "sorted"]] * 2
    assert DISTURBED not in notes


@pytest.mark.quick
@pytest.mark.parametrize("walk_only", [True, False])
def test_an_answer_that_only_load_brings_proves_nothing(tool, walk_only):
    proofs, _ = explained(tool, lambda _: OTHER if tool.is_crowded else BASE, walk_only=walk_only)
    assert "confirmed" not in proofs.values()


@pytest.mark.quick
@pytest.mark.parametrize("under_load", [BASE, OTHER, THIRD])
def test_a_tool_that_load_disturbs_gets_its_proof_from_runs_alone(tool, under_load):
    proofs, notes = explained(tool, lambda run: under_load if tool.is_crowded else by_walk_order(run))
    assert proofs == {"walk-order": "confirmed"}
    assert DISTURBED in notes


@pytest.mark.quick
@pytest.mark.parametrize("lucky_runs", [4, 8, 12, 16, 20, 23])
def test_a_tool_that_is_steady_alone_only_by_luck_is_flaky(tool, lucky_runs):
    def rank(conditions):
        return (
            OTHER if tool.is_crowded else by_walk_order(conditions) if len(tool.runs) <= lucky_runs else THIRD
        )

    proofs, _ = explained(tool, rank, walk_only=True)
    assert proofs["flaky"] == "confirmed"
    assert proofs.get("walk-order") != "confirmed"


@pytest.mark.quick
@pytest.mark.parametrize("odd_run", range(3, 9))
def test_one_odd_repeat_is_never_blamed_on_the_load(tool, odd_run):
    proofs, notes = explained(tool, lambda run: THIRD if len(tool.runs) == odd_run else by_walk_order(run))
    assert proofs["flaky"] == "confirmed"
    assert DISTURBED not in notes


@pytest.mark.quick
def test_the_budget_holds_for_a_disturbed_tool_and_a_short_one_proves_nothing(tool):
    proofs, _ = explained(tool, lambda run: THIRD if tool.is_crowded else by_walk_order(run), budget=20)
    assert len(tool.runs) == 20
    assert "confirmed" not in proofs.values()


@pytest.mark.quick
def test_a_flaky_tool_has_the_machine_to_itself(tool):
    proofs, _ = explained(tool, lambda _: OTHER if len(tool.runs) % 2 else BASE)
    assert proofs["flaky"] == "confirmed"
    assert tool.crowded_runs == []


@pytest.mark.quick
@pytest.mark.parametrize(
    "keys",
    [{"pass_env": ["SERVICE_URL"]}, {"env": {"INDEXES": "{cache}/all"}}, {"setup": {"default": [["make"]]}}],
)
def test_a_tool_whose_runs_share_something_has_no_pairs(tool, keys):
    tool.plan = dataclasses.replace(tool.plan, tool=tool.plan.tool.changed(**keys))
    assert explained(tool, by_walk_order)[0] == {"walk-order": "confirmed"}
    assert tool.crowded_runs == []


@pytest.mark.quick
def test_a_proof_about_the_number_of_cores_has_no_pairs(tool):
    tool.rank = lambda conditions: OTHER if conditions.get("threads") == "1" else BASE
    assert explained(tool, tool.rank, other={"threads": "1"})[0]["threads"] == "confirmed"
    assert tool.crowded_runs == []


# Each search leaves a mark in a fixed folder for a while, and so can tell whether another is running.
NOTICES_A_PARTNER = """
import os, time
os.makedirs({folder!r}, exist_ok=True)
mark = os.path.join({folder!r}, str(os.getpid()))
open(mark, "w").close()
has_partner = False
for _ in range(30):
    has_partner = has_partner or len(os.listdir({folder!r})) > 1
    time.sleep(0.01)
os.remove(mark)
if has_partner:
    open({folder!r} + ".met", "w").close()
    raise SystemExit("the index is locked")
"""


@posix_only
@pytest.mark.skipif((os.cpu_count() or 1) < 2, reason="needs a spare core")
def test_a_tool_with_a_fixed_lock_still_gets_its_proof(project):
    tool = project.tool(before=NOTICES_A_PARTNER.format(folder=str(project.folder / "running")))
    measure_both(project, ("--suite", one_query_suite(project), "--tool", tool), SORTED, REVERSED)
    data = explain(project)
    assert confirmed(row_of(data)) == {"walk-order"}
    assert (DISTURBED in " ".join(data["notes"])) == (project.folder / "running.met").exists()
