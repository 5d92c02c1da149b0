import dataclasses
import itertools

import samerun
from orchestrator.explain import runner
from orchestrator.run.matrix import run_once
from tests.explain.experiments import (
    SHUFFLE,
    SORT_BY_PATH,
    first_files_only,
    one_query_suite,
    row_of,
    tied_files,
)


def verify(project, tool, *arguments, files=None, **options):
    return project.json(
        "verify", "--suite", one_query_suite(project, files), "--tool", tool, *arguments, **options
    )


def moved(data):
    return {
        each["condition"]: ({row["verdict"] for row in each["rows"]}, each["hint"])
        for each in data["sensitivities"]
        if each["rows"]
    }


def test_the_sweep_lists_each_sensitivity_with_a_hint_and_passes(project):
    fault = 'answer["size"] = os.path.getsize(os.path.join(root, "f000.py")); answer["cap"] = os.environ.get("CAP")'
    cap = {"cap": {"env": {"CAP": "{value}"}, "values": [3], "hint": "Raise CAP."}}
    data = verify(project, project.tool(after=fault, conditions=cap))
    assert data["deterministic"]
    found = moved(data)
    assert {name: verdicts for name, (verdicts, _) in found.items()} == {
        "walk-order": {"tie-break"},
        "line-endings": {"same-hits"},
        "cap": {"same-hits"},
    }
    assert "by score, then by id" in found["walk-order"][1]
    assert found["cap"][1] == "Raise CAP."
    assert "given the same walk order, line endings and cap" in data["statement"]


def test_a_file_cap_is_a_real_change_that_can_be_gated(project):
    tool = project.tool(before=first_files_only(3))
    done = project.samerun(
        "verify", "--suite", one_query_suite(project), "--tool", tool, "--fail-on", "real-change", code=1
    )
    assert "agreed in 5 runs" in done.stdout
    assert "1 real-change" in done.stdout
    assert "before any cap" in done.stdout


def test_hits_that_move_between_repeats_fail_even_among_ties(project):
    whole_list = ["{python}", "{tool_dir}/counter.py", "{root}", "99", "{query}"]
    data = verify(project, project.tool(after=SHUFFLE, search=whole_list), files=tied_files(30), code=1)
    assert (data["deterministic"], data["sensitivities"], data["statement"]) == (False, [], None)
    assert row_of(data)["verdict"] == "tie-break"
    assert [reason["name"] for reason in data["reasons"]] == ["flaky"]
    assert row_of(data)["differing_hits"][0].startswith("rank ")


def test_a_field_that_moves_the_tokens_is_named_until_it_is_declared(project):
    log = project.write("calls", "")
    clock = (
        f'{SORT_BY_PATH}open({str(log)!r}, "a").write("999"); answer["took"] = int(open({str(log)!r}).read())'
    )
    data = verify(project, project.tool(after=clock), "--no-sweep", code=1)
    assert "search.took" in data["finding"]
    tool = project.tool(after=clock, volatile=["took"])
    assert project.json("verify", "--suite", "tiny", "--tool", tool, "--no-sweep")["deterministic"]


def test_a_tool_that_fails_is_not_verified(project):
    data = verify(project, project.tool(after="sys.exit('broken')"), code=3)
    assert not data["deterministic"]
    assert [reason["name"] for reason in data["reasons"]] == ["missing"]


def test_a_file_system_without_a_steady_order_does_not_make_the_tool_flaky(project, monkeypatch):
    seeds = itertools.count()

    def on_such_a_file_system(plan, platform):
        conditions = {"walk-order": f"shuffle:{next(seeds)}", **plan.conditions}
        return run_once(dataclasses.replace(plan, conditions=conditions), platform)

    monkeypatch.setattr(runner, "run_once", on_such_a_file_system)
    found = samerun.verify(one_query_suite(project), project.tool(), repeats=2, sweep=False)
    assert found.assessment.exit_code == 0
    assert "no steady walk order" in found.notes[0]
