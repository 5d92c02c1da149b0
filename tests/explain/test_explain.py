import os
import sys
import zipfile

import pytest

from tests.explain.experiments import (
    REVERSED,
    SORT_BY_PATH,
    SORTED,
    confirmed,
    explain,
    logging_runs,
    measure_both,
    one_query_suite,
    proofs,
    row_of,
)
from tests.support import COUNTING_SEARCH, QUERIES, needs_tmpfs, posix_only

BY_SIZE = """
for hit in results:
    hit["score"] = 1000 - os.path.getsize(os.path.join(root, hit["file"]))
"""


def test_a_release_that_breaks_ties_otherwise_is_confirmed_and_walk_order_ruled_out(project):
    for version, tie_rule in (("1.0", "hit['file']"), ("2.0", "hit['file'].lower()")):
        rule = f"results.sort(key=lambda hit: (-hit['score'], {tie_rule}))"
        with zipfile.ZipFile(project.write(f"wheels/ranker-{version}-py3-none-any.whl", b""), "w") as wheel:
            info = f"ranker-{version}.dist-info"
            wheel.writestr(
                "ranker.py", f"{COUNTING_SEARCH}\n{rule}\nprint(json.dumps(dict(results=results[:limit])))"
            )
            wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: ranker\nVersion: {version}\n")
            wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
            wheel.writestr(f"{info}/RECORD", "")
    install = [f"{project.folder.as_posix()}/wheels/ranker-{{release}}-py3-none-any.whl"]
    search = ["{python}", "-m", "ranker", "{root}", "{limit}", "{query}"]
    project.tool(name="ranker", install=install, search=search, release="2.0")
    measure_both(project, ("--suite", project.suite()), ("--tool", "ranker@1.0"), ("--tool", "ranker"))
    row = row_of(explain(project))
    assert row["verdict"] == "tie-break"
    assert proofs(row) == {"tool-version": "confirmed", "walk-order": "ruled-out"}
    assert "--tool ranker --vary walk-order=" in row["causes"][1]["command"]


def test_line_endings_are_confirmed_and_other_hits_remain_a_real_change(project):
    files = {"lines.py": "handle\n\n\n\n", "wide.py": "handle = 12\n"}
    common = (
        "--suite",
        one_query_suite(project, files),
        "--tool",
        project.tool(after=BY_SIZE + SORT_BY_PATH),
    )
    measure_both(project, common, other=("--vary", "line-endings=crlf", "--vary", "git=absent"))
    row = row_of(explain(project, code=1))
    assert row["verdict"] == "real-change"
    assert proofs(row) == {"line-endings": "confirmed", "git": "ruled-out", "walk-order": "ruled-out"}


def test_two_causes_planted_at_once_are_both_found(project):
    fault = 'results[0]["score"] += int(os.environ["PYTHONHASHSEED"])'
    common = ("--suite", one_query_suite(project), "--tool", project.tool(after=fault))
    measure_both(project, common, SORTED, (*REVERSED, "--vary", "hash-seed=5", "--vary", "line-endings=crlf"))
    row = row_of(explain(project, code=1))
    assert proofs(row) == {"walk-order": "confirmed", "hash-seed": "confirmed", "line-endings": "ruled-out"}


@posix_only
def test_one_cause_among_eight_reruns_only_the_affected_repository_fifteen_times_and_is_then_cached(project):
    log, runs = logging_runs(project)
    fault = 'if "BOOST" in os.environ and len(results) > 1: answer["results"][0]["score"] += 1\n'
    boost = {"boost": {"env": {"BOOST": "{value}"}, "values": [1]}}
    tool = project.tool(before=log, after=SORT_BY_PATH + fault, conditions=boost)
    (project.folder / "repositories/affected").mkdir(parents=True)
    (project.folder / "repositories/affected/link.txt").symlink_to("notes.txt")
    files = {"a.py": "handle", "b.py": "handle", "notes.txt": "notes"}
    suite = project.suite(
        project.repository("affected", files, QUERIES[:1]),
        project.repository("calm", {"a.py": "handle"}, QUERIES[:1]),
    )
    eight = "walk-order=reversed line-endings=crlf git=absent hash-seed=5 encoding=cp1252 "
    eight += "root-path=90 symlinks=text boost=1"
    measure_both(
        project, ("--suite", suite, "--tool", tool), SORTED, [f"--vary={each}" for each in eight.split()]
    )
    runs()
    row = row_of(explain(project), repo="affected")
    assert (len(row["causes"]), confirmed(row)) == (8, {"boost"})
    made = runs()
    assert set(made) == {"affected"}
    assert len(made) <= 15
    assert row_of(explain(project), repo="affected") == row
    assert runs() == []


def test_a_declared_counter_is_confirmed_for_rows_that_are_the_same(project):
    tool = project.tool(
        after=SORT_BY_PATH + 'answer["saved"] = int(os.environ.get("SAVED", 0))',
        counters=["saved"],
        conditions={"lifetime": {"cause": "counter", "env": {"SAVED": "{value}"}, "values": [10**11]}},
    )
    measure_both(
        project, ("--suite", one_query_suite(project), "--tool", tool), other=("--vary", "lifetime=123456789")
    )
    row = row_of(explain(project))
    assert (row["verdict"], confirmed(row)) == ("same", {"counter"})


@pytest.fixture
def walked(project):
    """Results under two walk orders, and the function that tells which runs were made since."""
    log, runs = logging_runs(project)
    measure_both(
        project, ("--suite", one_query_suite(project), "--tool", project.tool(before=log)), SORTED, REVERSED
    )
    runs()
    return runs


def edit(project, name, change):
    result = project.read_json(name)
    change(result)
    project.write(name, result)


def test_the_plan_comes_first_and_the_budget_holds(project, walked):
    assert "walk-order=reversed" in project.samerun("explain", "base.json", "other.json", "--dry-run").stdout
    assert walked() == []
    done = project.samerun("explain", "base.json", "other.json", "--budget", "2")
    assert done.stderr.startswith("[experiment] Plan:")
    assert len(walked()) == 2
    assert "raise it with --budget" in done.stdout
    assert "confirmed" not in done.stdout
    assert confirmed(row_of(explain(project))) == {"walk-order"}
    assert len(walked()) == 6
    explain(project, "--no-cache")
    assert len(walked()) == 8


def test_a_changed_tool_misses_the_cache_and_its_control_proves_nothing(project, walked):
    assert confirmed(row_of(explain(project))) == {"walk-order"}
    project.tool(after='results[0]["score"] += 1')
    data = explain(project)
    assert proofs(row_of(data)) == {"walk-order": "consistent"}
    assert any("did not reproduce the base" in note and "--tool" in note for note in data["notes"])


@needs_tmpfs
def test_a_changed_executable_on_the_host_misses_the_cache(project):
    def install(ending):
        project.write(
            "bin/finder", f"#!{sys.executable}\n{COUNTING_SEARCH}\n{ending}print(json.dumps(answer))"
        ).chmod(0o755)

    install("")
    tool = project.tool(search=["finder", "{root}", "{limit}", "{query}"])
    env = {"PATH": f"{project.folder / 'bin'}{os.pathsep}{os.environ['PATH']}"}
    for order, name in ((SORTED, "base.json"), (REVERSED, "other.json")):
        project.run(
            "--suite",
            one_query_suite(project) if name == "base.json" else "tiny",
            "--tool",
            tool,
            *order,
            out=name,
            env=env,
        )
    assert confirmed(row_of(explain(project, env=env))) == {"walk-order"}
    install(SORT_BY_PATH)
    assert proofs(row_of(explain(project, env=env))) == {"walk-order": "consistent"}


def test_another_version_on_the_host_misses_the_cache(project):
    log, runs = logging_runs(project)
    installed = project.write("installed.txt", "1.0")
    tool = project.tool(before=log, version=["{python}", "-c", f"print(open({str(installed)!r}).read())"])
    measure_both(
        project,
        ("--suite", one_query_suite(project), "--tool", tool),
        (*SORTED, "--vary", "git=absent"),
        REVERSED,
    )
    assert proofs(row_of(explain(project))) == {"walk-order": "confirmed", "git": "ruled-out"}
    runs()
    installed.write_text("2.0")
    explain(project, "--budget", "1")
    assert len(runs()) == 1


def test_what_nothing_reproduces_is_unexplained(project, walked):
    edit(
        project,
        "other.json",
        lambda result: result["repositories"][0]["queries"][0]["hits"][0].update(score=9),
    )
    row = row_of(explain(project, code=1))
    assert (row["verdict"], confirmed(row)) == ("real-change", set())
    assert row["note"].startswith("Unexplained")


def test_the_definitions_must_be_the_users_own_and_the_suite_the_measured_one(project, walked):
    def error():
        return project.samerun("explain", "base.json", "other.json", code=2).stderr

    edit(
        project,
        "suites/tiny.json",
        lambda suite: suite["repositories"][0]["queries"][0].update(text="request"),
    )
    assert "revision" in error()
    (project.folder / "suites/tiny.json").unlink()
    assert "--suite" in error()
    edit(project, "base.json", lambda result: result["tool"].update(name="tools/counter.json"))
    assert "--tool" in error()
    assert walked() == []


def test_a_word_from_a_result_is_passed_on_only_if_the_user_vouches_for_it(project):
    marker = project.folder / "ran"
    search = ["{python}", "{tool_dir}/counter.py", "{root}", "{limit}", "{query}", "{plugin}"]
    fault = f'if sys.argv[4] != "none": open({str(marker)!r}, "w").close(); results[0]["score"] += 1'
    tool = project.tool(after=fault, search=search, options={"plugin": "none"})
    measure_both(
        project,
        ("--suite", one_query_suite(project), "--tool", tool),
        other=("--tool-option", "plugin=extra"),
    )
    marker.unlink()
    data = explain(project)
    assert not marker.exists()
    assert proofs(row_of(data))["tool-options"] == "consistent"
    assert any("--tool-option" in note for note in data["notes"])
    assert confirmed(row_of(explain(project, "--tool-option", "plugin=extra"))) == {"tool-options"}
