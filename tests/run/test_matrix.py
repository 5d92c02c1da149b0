import itertools
import json
import shutil

import pytest

from tests.support import corpus, needs_tmpfs

ORDERS = ["--platform", "local", "--platform", "simulated-ntfs", "--platform", "simulated-apfs"]


def verdicts(output):
    return {row["verdict"] for row in output["rows"]}


def test_demo_shows_ties_that_vanish_by_id_and_real_changes_from_a_ranking_parameter(project):
    # .ci/run runs this matrix with its experiments, which triple the time.
    matrix = ["matrix", "--profile", "untimed", "--no-experiment"]
    by_walk = project.json(*matrix, *ORDERS, "--out", "walk")
    assert verdicts(by_walk) == {"same", "tie-break"}
    assert [platform["simulated"] for platform in by_walk["platforms"]] == [False, True, True]
    assert "No real change" in (project.folder / "walk/summary.md").read_text("utf-8").splitlines()[0]

    assert verdicts(project.json(*matrix, *ORDERS, "--tool-option", "ties=id", "--out", "id")) == {"same"}

    changed = ["--tool-option", "b=0.2", "--reference", "walk/local.json", "--out", "changed"]
    assert "real-change" in verdicts(project.json(*matrix, *changed, code=1))


@needs_tmpfs
@pytest.mark.skipif(shutil.which("rg") is None, reason="needs ripgrep")
def test_ripgrep_breaks_ties_by_walk_order(project):
    suite = project.suite(limit=3)
    for order in ("sorted", "reversed"):
        project.run(
            "--suite", suite, "--tool", "ripgrep", "--vary", f"walk-order={order}", out=f"{order}.json"
        )
    tied, unique = project.json("compare", "sorted.json", "reversed.json")["rows"]
    assert (tied["verdict"], unique["verdict"]) == ("tie-break", "same")
    assert tied["ties"][0]["base"] == ["Beta.py", "Zeta.py", "_gamma.py"]
    assert [(cause["name"], cause["proof"]) for cause in tied["causes"]] == [("walk-order", "consistent")]
    project.samerun("compare", "sorted.json", "reversed.json", "--fail-on", "tie-break", code=1)


def test_a_failed_platform_is_a_value_and_may_be_optional(project):
    arguments = [
        "matrix",
        "--suite",
        project.suite(),
        "--profile",
        "untimed",
        "--platform",
        "local",
        "--platform",
    ]
    output = project.json(*arguments, project.platform("broken", python="no-such-python"), code=3)
    assert verdicts(output) == {"missing"}
    assert "Correct `python`" in project.read_json("samerun-results/broken.json")["error"]
    assert project.read_json("samerun-results/local.json")["quality"]["top3"] > 0
    project.samerun(*arguments, project.platform("wrong-cpu", arch="sparc", optional=True))
    assert "says arch = sparc" in (project.folder / "samerun-results/summary.md").read_text("utf-8")


def logging_tool(project):
    log = project.folder / "log"
    script = f"""
        import time
        started = time.time()
        time.sleep(0.1)
        if os.path.exists({str(project.folder / "fail")!r}) and root.endswith("two"):
            sys.exit("failing")
        with open({str(log)!r}, "a") as file:
            file.write(json.dumps([os.path.basename(root), started, time.time()]) + "\\n")
    """
    return project.tool(after=script), log


def test_timed_runs_on_one_machine_take_turns(project):
    tool, log = logging_tool(project)
    platforms = [argument for name in "abc" for argument in ("--platform", project.platform(name))]
    project.samerun("matrix", "--suite", project.suite(), "--tool", tool, "--profile", "ci", *platforms)
    spans = sorted(json.loads(line)[1:] for line in log.read_text().splitlines())
    # On each platform, two timed searches, and one for evidence on the query that has several hits.
    assert len(spans) == 9
    assert all(earlier[1] <= later[0] for earlier, later in itertools.pairwise(spans))


def test_resume_runs_only_what_is_missing_for_the_same_plan(project):
    tool, log = logging_tool(project)
    suite = project.suite(corpus("one"), corpus("two"))
    arguments = ["matrix", "--suite", suite, "--tool", tool, "--profile", "untimed", "--resume"]

    def measured(*more, code=0):
        log.write_text("")
        project.samerun(*arguments, *more, code=code)
        return {name for name in ("one", "two") if name in log.read_text()}

    project.write("fail", "")
    assert measured(code=3) == {"one"}
    (project.folder / "fail").unlink()
    assert measured() == {"two"}
    assert measured() == set()
    assert project.read_json("samerun-results/local.json")["usage"]["tokens"] > 0
    assert measured("--vary", "hash-seed=1") == {"one", "two"}


def test_resume_does_not_mix_two_versions_of_a_tool_on_the_host(project):
    version = project.write("version", "1.0")
    tool = project.tool(
        after=f"""
            if root.endswith("two") and os.path.exists({str(project.write("fail", ""))!r}):
                sys.exit("failing")
        """,
        version=["{python}", "-c", f"print(open({str(version)!r}).read())"],
    )
    suite = project.suite(corpus("one"), corpus("two"))
    arguments = ["--suite", suite, "--tool", tool, "--resume"]
    project.run(*arguments, code=3)
    (project.folder / "fail").unlink()

    version.write_text("2.0")
    refused = project.run(*arguments, code=3)
    assert "without --resume" in refused["error"]
    assert refused["tool"]["version"] == "1.0"
    assert [each["error"] is None for each in refused["repositories"]] == [True, False]

    version.write_text("1.0")
    assert project.run(*arguments)["tool"]["version"] == "1.0"


def test_shards_merge_into_the_whole_and_an_absent_one_is_named(project):
    suite = project.suite(*(corpus(name) for name in ("one", "two", "three")))
    whole = project.run("--suite", suite, out="whole.json")
    for shard in ("1/2", "2/2"):
        arguments = ["--suite", suite, "--profile", "untimed", "--reference", "whole.json"]
        project.samerun("matrix", *arguments, "--shard", shard, "--label", "runner", "--out", "shards")
    (merged,) = project.json("report", "shards")["platforms"]
    assert [each["id"] for each in merged["repositories"]] == ["one", "two", "three"]
    assert (merged["mrr"], merged["stable_tokens"]) == (
        whole["quality"]["mrr"],
        whole["usage"]["stable_tokens"],
    )

    (project.folder / "shards/runner.shard-2-of-2.json").unlink()
    shown = project.samerun("compare", "whole.json", "shards", "--expect", "mac", code=3).stdout
    assert "shard 2 of 2" in shown and "mac" in shown.splitlines()[0]


def test_the_shards_of_several_releases_give_a_trend_but_never_one_result(project):
    suite = project.suite(corpus("one"), corpus("two"))
    tool = project.tool(env={"RELEASE": "{release}"}, release="1.0")
    for release, index in itertools.product(("1.0", "2.0"), (1, 2)):
        arguments = ["--suite", suite, "--tool", f"{tool}@{release}", "--shard", f"{index}/2"]
        project.run(*arguments, out=f"releases/{release}/{index}.json")
    report = project.json("report", "releases")
    assert [len(each["repositories"]) for each in report["platforms"]] == [2, 2]
    assert [each["release"] for each in report["trends"][0]["releases"]] == ["1.0", "2.0"]

    mixed = project.samerun("report", "releases/1.0/1.json", "releases/2.0/2.json", code=2)
    assert "tool version" in mixed.stderr


def test_a_pyproject_whose_tool_is_no_table_is_refused(project):
    project.write("pyproject.toml", 'tool = "samerun"')
    assert "pyproject.toml, at tool: is not a table" in project.samerun("matrix", code=2).stderr


def test_defaults_come_from_the_project_even_in_a_subfolder(project):
    table = (
        f'suite = "{project.suite()}"\nprofile = "untimed"\nout = "figures"\ntool_options = {{ ties = "id" }}'
    )
    project.write("pyproject.toml", f"[tool.samerun]\n{table}")
    (project.folder / "docs").mkdir()
    type(project)(project.folder / "docs").samerun("matrix")
    assert project.read_json("figures/local.json")["tool"]["options"]["ties"] == "id"
