import shlex
import shutil

import pytest

from tests.explain.experiments import (
    NO_SCORES,
    REVERSED,
    SHUFFLE,
    SORTED,
    confirmed,
    explain,
    first_files_only,
    measure_both,
    one_query_suite,
    proofs,
    row_of,
    tied_files,
)
from tests.support import needs_tmpfs, posix_only

needs_ripgrep = pytest.mark.skipif(shutil.which("rg") is None, reason="needs ripgrep")


@needs_tmpfs
@needs_ripgrep
@pytest.mark.parametrize("hide_scores", [False, True])
def test_ripgreps_ties_are_confirmed_as_walk_order(project, hide_scores):
    tool = "ripgrep"
    if hide_scores:
        search = ["rg", "--no-config", "-j1", "--files-with-matches", "{query}", "."]
        tool = project.write(
            "tools/quiet.json", {"search": search, "hits": {"pattern": "^(?P<path>.+)$"}}
        ).stem
    measure_both(
        project, ("--suite", one_query_suite(project, tied_files(15)), "--tool", tool), SORTED, REVERSED
    )
    before = row_of(project.json("compare", "base.json", "other.json", code=int(hide_scores)))
    assert before["verdict"] == ("undetermined" if hide_scores else "tie-break")
    row = row_of(explain(project))
    assert (row["verdict"], row["inferred"], confirmed(row)) == ("tie-break", hide_scores, {"walk-order"})
    assert row["real_tokens"] == 0


@posix_only
def test_the_command_repeats_the_experiment_from_a_recorded_order(project):
    common = ("--suite", one_query_suite(project, tied_files(12)), "--tool", project.tool())
    result = project.run(*common, *SORTED, out="base.json")
    nameless = {"": [f"f{n * 5 % 12:03}.py" for n in range(12)]}
    result["repositories"][0]["walk"].update(order="other", listings=nameless)
    project.write("walk.json", result)
    project.run(*common, "--vary", "walk-order=recorded:walk.json", out="other.json")
    assert project.read_json("other.json")["repositories"][0]["walk"]["listings"]
    (cause,) = row_of(explain(project))["causes"]
    assert "walk-order=recorded:other.json" in cause["command"]
    project.samerun(*shlex.split(cause["command"])[1:])
    assert row_of(project.json("compare", "other.json", "experiment.json"))["verdict"] == "same"


def test_without_scores_or_a_full_list_a_row_keeps_its_verdict(project):
    tool = project.tool(hits=NO_SCORES, max_limit=12)
    measure_both(
        project, ("--suite", one_query_suite(project, tied_files(30)), "--tool", tool), SORTED, REVERSED
    )
    row = row_of(explain(project, code=1))
    assert (row["verdict"], row["inferred"], confirmed(row)) == ("undetermined", False, {"walk-order"})


@pytest.mark.parametrize(
    ("keys", "limit", "without_experiment"),
    [({}, 10, "real-change"), ({"hits": NO_SCORES}, 2, "undetermined"), ({}, 2, "tie-break")],
)
def test_an_unreported_file_cap_is_a_real_change(project, keys, limit, without_experiment):
    # Each order drops one of the weakest files, and at a limit of 2 shows only the two that both keep.
    files = {"a.py": "handle", "m.py": "handle handle", "n.py": "handle handle", "z.py": "handle"}
    tool = project.tool(before=first_files_only(3), **keys)
    measure_both(
        project, ("--suite", one_query_suite(project, files, limit=limit), "--tool", tool), SORTED, REVERSED
    )
    assert (
        row_of(project.json("compare", "base.json", "other.json", code=None))["verdict"] == without_experiment
    )
    row = row_of(explain(project, code=1))
    assert (row["verdict"], confirmed(row), row["tie_tokens"]) == ("real-change", {"walk-order"}, 0)


def test_a_cap_that_neither_recorded_order_shows_is_found_under_a_third(project):
    # Sorted and NTFS order both drop z.py, and differ in which of the others comes first.
    files = dict.fromkeys(["a.py", "B.py", "z.py"], "handle")
    common = ("--suite", one_query_suite(project, files), "--tool", project.tool(before=first_files_only(2)))
    measure_both(project, common, SORTED, ("--vary", "walk-order=ntfs"))
    assert row_of(project.json("compare", "base.json", "other.json"))["verdict"] == "tie-break"
    row = row_of(explain(project, code=1))
    assert (row["verdict"], confirmed(row)) == ("real-change", {"walk-order"})


def test_a_cap_is_found_beside_damaged_evidence_and_is_unchecked_without_the_budget(project):
    files = dict.fromkeys(["a.py", "B.py", "z.py"], "handle")
    common = ("--suite", one_query_suite(project, files), "--tool", project.tool(before=first_files_only(2)))
    for order in ("sorted", "ntfs"):
        common += ("--platform", project.platform(order, vary={"walk-order": order}))
    command = ("matrix", "--profile", "untimed", *common)
    data = project.json(*command, "--budget", "1")
    assert data["unchecked"] and row_of(data)["walk_check"]["state"] == "out-of-budget"
    project.write("samerun-results/evidence.jsonl", "{")
    assert row_of(project.json(*command, code=1))["verdict"] == "real-change"


@needs_tmpfs
@needs_ripgrep
def test_a_machine_that_cannot_set_the_walk_order_leaves_the_tie_unchecked(project, monkeypatch):
    measure_both(
        project, ("--suite", one_query_suite(project, tied_files(15)), "--tool", "ripgrep"), SORTED, REVERSED
    )
    monkeypatch.setenv("SAMERUN_TMPFS", str(project.folder / "absent"))
    data = explain(project)
    assert data["unchecked"] and row_of(data)["walk_check"]["state"] == "impossible"


def test_a_tool_that_shuffles_is_flaky_through_its_random_numbers_and_nothing_else(project):
    common = ("--suite", one_query_suite(project, tied_files(30)), "--tool", project.tool(after=SHUFFLE))
    measure_both(project, common, SORTED, (*REVERSED, "--vary", "hash-seed=5"))
    data = explain(project, code=1)
    assert proofs(row_of(data)) == {"flaky": "confirmed", "random": "confirmed"}
    assert not any("To publish" in note for note in data["notes"])


@pytest.mark.lab
@needs_tmpfs
@pytest.mark.parametrize("kind", ["container", "windows"])
def test_rows_that_differ_elsewhere_are_reproduced_here_from_the_recorded_order(project, request, kind):
    if kind == "container":
        docker = request.getfixturevalue("lab").docker
        keys = {"kind": "docker", "image": docker.images["amd64"], "engine": docker.host, "pull": False}
    else:
        keys = request.getfixturevalue("lab_windows").platform_keys()
    suite = one_query_suite(project, tied_files(12))
    there = ("--platform", project.platform(kind, **keys))
    measure_both(project, ("--suite", suite), ("--vary", "walk-order=shuffle:1"), there)
    row = row_of(explain(project))
    assert (row["verdict"], confirmed(row)) == ("tie-break", {"walk-order"})
    assert "--platform" not in row["causes"][0]["command"]
