import json
import shutil

import pytest

import samerun
from orchestrator.explain.placement import platform_for_experiments
from orchestrator.platforms.docker import DockerPlatform
from orchestrator.platforms.model import LocalPlatform
from orchestrator.results import model
from tests.explain.experiments import NO_SCORES, confirmed, logging_runs, one_query_suite, proofs, row_of
from tests.results_support import result
from tests.support import TIED_FILES


def matrix(project, suite, tool, **other):
    first = project.platform("first", vary={"walk-order": "sorted"})
    second = project.platform("second", vary={"walk-order": "reversed", **other})
    return [
        "matrix",
        "--profile",
        "untimed",
        "--suite",
        suite,
        "--tool",
        tool,
        "--platform",
        first,
        "--platform",
        second,
    ]


def test_the_summary_separates_walk_ties_other_ties_and_real_changes(project):
    faults = """
        seed = int(os.environ["PYTHONHASHSEED"])
        if query == "request":
            answer["results"] = sorted(results, key=lambda hit: hit["file"], reverse=bool(seed))
        if query == "unique_name" and seed:
            answer["results"] = []
    """
    queries = [{"id": text, "text": text} for text in ("handle", "request", "unique_name")]
    suite = project.suite(project.repository(files=TIED_FILES, queries=queries))
    data = project.json(*matrix(project, suite, project.tool(after=faults), **{"hash-seed": 1}), code=1)
    assert confirmed(row_of(data)) == {"walk-order"}
    assert proofs(row_of(data, "request")) == {"walk-order": "consistent", "hash-seed": "consistent"}
    summary = (project.folder / "samerun-results/summary.md").read_text(encoding="utf-8")
    for title in ("Real changes (1)", "Tie-breaks confirmed as directory walk (1)", "Other tie-breaks (1)"):
        assert title in summary.replace("\\", "")
    assert "To publish" not in summary


def test_a_tool_without_scores_passes_only_with_the_experiment(project):
    log, runs = logging_runs(project)
    command = matrix(project, one_query_suite(project), project.tool(before=log, hits=NO_SCORES))
    assert row_of(project.json(*command, "--no-experiment", code=1))["verdict"] == "undetermined"
    assert len(runs()) == 2
    data = project.json(*command)
    assert (row_of(data)["verdict"], row_of(data)["inferred"]) == ("tie-break", True)
    assert any("given the same walk order" in note for note in data["notes"])


def test_every_command_gives_the_answer_that_the_matrix_stored(project):
    command = matrix(project, one_query_suite(project), project.tool(hits=NO_SCORES))
    measured, folder = project.json(*command), project.folder / "samerun-results"
    assert confirmed(row_of(measured)) == {"walk-order"}
    assert project.json("compare", folder) == measured
    assert project.json("compare", folder / "first.json", folder / "second.json") == measured
    comparison = samerun.compare(samerun.load(folder / "first.json"), samerun.load(folder / "second.json"))
    assert json.loads(samerun.render(comparison, "json")) == measured

    # Beside a stranger's result, it proves nothing.
    shutil.copytree(folder, project.folder / "sent")
    base = shutil.copy(folder / "first.json", project.folder)
    assert row_of(project.json("compare", base, "sent/second.json", code=1))["verdict"] == "undetermined"
    assert (
        project.json("triage", "sent/second.json", "--reference", base, code=None)["outcome"] == "unexplained"
    )

    edited = project.read_json("samerun-results/second.json")
    edited["repositories"][0]["queries"][0]["hits"][0]["line"] = 2
    project.write("samerun-results/second.json", edited)
    data = project.json("compare", folder, code=1)
    assert not confirmed(row_of(data))
    assert any("was ignored" in note for note in data["notes"])
    (folder / "evidence.jsonl").write_text("{")
    assert any("was ignored" in note for note in project.json("compare", folder, code=1)["notes"])


def test_the_api_measures_explains_and_verifies(project):
    chosen = one_query_suite(project), project.tool()
    base, other = (
        samerun.measure(*chosen, profile="untimed", vary=[f"walk-order={order}"], out=f"{order}.json")
        for order in ("sorted", "reversed")
    )
    assert [row.is_confirmed_as("walk-order") for row in samerun.explain(base, other).rows] == [True]
    assert samerun.exit_code(samerun.explain("sorted.json", "reversed.json", fail_on=["tie-break"])) == 1
    verification = samerun.verify(*chosen, repeats=2, sweep=False)
    assert "agreed in 2 runs" in samerun.render(verification)


def test_a_later_round_of_a_timed_run_that_ranks_otherwise_is_recorded(project):
    calls = str(project.write("calls", ""))
    fault = f'open({calls!r}, "a").write("."); answer["results"].sort(key=str, reverse=os.path.getsize({calls!r}) == 3)'
    result = samerun.measure(one_query_suite(project), project.tool(after=fault), profile="default")
    query = result.repositories[0].queries[0]
    assert query.other_round == query.hits[::-1]


def test_a_failed_experiment_does_not_cost_the_summary(project):
    broken = project.platform("broken", python=str(project.folder / "no-python"))
    command = matrix(project, one_query_suite(project), project.tool())
    done = project.samerun(*command, "--experiment-platform", broken, "--format", "json", code=3)
    row = row_of(json.loads(done.stdout))
    assert (row["verdict"], proofs(row)) == ("tie-break", {"walk-order": "consistent"})
    assert "could not run" in (project.folder / "samerun-results/summary.md").read_text(encoding="utf-8")


def test_a_platform_that_fixes_conditions_cannot_serve(project):
    done = project.samerun("matrix", "--experiment-platform", "simulated-ntfs", code=2)
    assert "without `vary`" in done.stderr


@pytest.mark.parametrize(
    ("controller", "expected"), [("macos", "amd64"), ("windows", "amd64"), ("linux", None)]
)
def test_a_controller_that_is_not_linux_uses_a_linux_platform_of_the_matrix(controller, expected):
    containers = [DockerPlatform(name=name, image=name) for name in ("down", "arm64", "amd64")]
    results = [result(environment=model.Environment(os=os)) for os in (controller, "linux", "linux", "linux")]
    results[1].error, results[2].platform.emulated = "No engine.", True
    chosen = platform_for_experiments([LocalPlatform(name="local"), *containers], results, results[0])
    assert (chosen and chosen.name) == expected


@pytest.mark.lab
def test_a_container_serves_for_the_experiment(project, lab):
    box = project.platform(
        "box", kind="docker", image=lab.docker.images["amd64"], engine=lab.docker.host, pull=False
    )
    command = matrix(project, one_query_suite(project), project.tool())
    (cause,) = row_of(project.json(*command, "--experiment-platform", box))["causes"]
    assert (cause["name"], cause["proof"]) == ("walk-order", "confirmed")
    assert "--platform box" in cause["command"]
