"""Revisions, `diff` and `bisect`, on real git histories."""

import dataclasses
import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

import samerun
from orchestrator.errors import InputError
from orchestrator.history.versions import line_between
from orchestrator.tools.load import load_tool, with_recorded_version, with_version
from orchestrator.tools.revisions import commit_stated
from orchestrator.tools.shipment import resolve_tool, tool_info
from tests.support import git, posix_only

SEARCH = """import json, sys
ranking = {rankings!r}[sys.argv[1]]
{extra}
print(json.dumps([{{"path": name, "score": score}} for name, score in ranking]))
"""
START = {"one": [("a", 2), ("b", 1)], "two": [("a", 2), ("b", 1)], "tie": [("a", 1), ("b", 1)]}
SWAPPED = [("b", 2), ("a", 1)]


class History:
    """A project that is its tool's repository. `b` is the wanted hit of every query."""

    def __init__(self, project):
        self.project, self.rankings, self.commits = project, dict(START), []
        queries = [{"id": name, "text": name, "expected_hits": ["b"]} for name in START]
        project.suite(project.repository(files={"a": "a", "b": "b"}, queries=queries))
        project.write("samerun.toml", 'suite = "tiny"\ntool = "mine"\n')
        project.write(".gitignore", "repositories/\n")
        search = ["{python}", "-IS", "{tool_dir}/search.py", "{query}"]
        project.write("tools/mine.json", {"search": search, "hits": {"score": "score"}})
        git(project.folder, "init", "-qb", "main")
        self.commit()

    def edit(self, extra="", **rankings):
        self.rankings |= rankings
        self.project.write("tools/search.py", SEARCH.format(rankings=self.rankings, extra=extra))

    def commit(self, extra="", **rankings):
        self.edit(extra, **rankings)
        git(self.project.folder, "add", "-A")
        git(self.project.folder, "commit", "--allow-empty", "-qm", f"Step {len(self.commits)}")
        self.commits.append(git(self.project.folder, "rev-parse", "HEAD"))
        return self.commits[-1]


@pytest.fixture
def history(project):
    return History(project)


def recorded(spec):
    file = load_tool(spec)
    info = tool_info(file, resolve_tool(file))
    return info.commit, info.dirty, info.files_sha256


def test_a_revision_is_the_tool_as_it_was_and_leaves_the_work_tree_alone(history, project):
    then = recorded("mine")
    git(project.folder, "tag", "-am", "First", "v1.0")
    head = history.commit(one=SWAPPED)
    project.write("notes.txt", "No part of the tool.")
    assert recorded("mine")[:2] == (head, False)
    history.edit(two=SWAPPED)
    before = git(project.folder, "status", "--porcelain"), (project.folder / ".git/index").read_bytes()

    assert recorded("mine")[:2] == (head, True)
    assert recorded("mine@HEAD~1") == recorded("mine@v1.0") == then == (history.commits[0], False, then[2])
    assert (project.folder / ".git/index").read_bytes() == before[1]
    assert git(project.folder, "status", "--porcelain") == before[0]


def test_a_revision_of_a_shallow_clone_and_of_a_linked_work_tree(history, project, tmp_path):
    then = recorded("mine")
    git(project.folder, "branch", "old")
    history.commit(one=SWAPPED)
    git(tmp_path, "clone", "-q", "--depth=1", "--no-single-branch", project.folder.as_uri(), "shallow")
    git(project.folder, "worktree", "add", "-q", tmp_path / "linked")
    assert recorded(f"{tmp_path}/shallow/tools/mine.json@origin/old") == then
    assert recorded(f"{tmp_path}/linked/tools/mine.json@old") == then


def test_a_revision_has_its_submodules_as_they_were(history, project):
    library = project.repository("library", files={"version": "1"})["url"]
    git(project.folder, "-c", "protocol.file.allow=always", "submodule", "add", "-q", library, "vendor")
    history.commit()
    project.write("vendor/version", "2")
    git(project.folder / "vendor", "commit", "-qam", "Second")
    history.commit()
    assert load_tool("mine@HEAD~1").revision.locate(project.folder / "vendor/version").read_text() == "1"


def test_a_tag_is_a_revision_and_another_number_a_release_of_the_first_package(history, project):
    project.write("tools/mine.json", {**project.read_json("tools/mine.json"), "install": ["library"]})
    git(project.folder, "tag", "1.0")
    assert load_tool("mine@1.0").revision.commit == history.commits[0]
    assert load_tool("mine@2.0").tool.install == ["library==2.0"]


@pytest.mark.parametrize("revision", ["nowhere", "--all", "HEAD:tools", "HEAD~9"])
def test_what_is_no_commit_is_refused(history, revision):
    with pytest.raises(InputError, match="is not a commit"):
        load_tool(f"mine@{revision}")


def test_a_tool_that_is_not_in_the_checkout_has_no_revisions(history, project):
    project.write("tools/mine.json", {"search": ["grep", "{query}"], "describe": ["{tool_dir}/search.py"]})
    assert recorded("mine")[:2] == (None, None)
    with pytest.raises(InputError, match="cannot choose"):
        load_tool("mine@HEAD")


def test_code_that_a_revision_lacks_is_never_taken_from_the_work_tree(history, project):
    git(project.folder, "rm", "-q", "tools/search.py")
    git(project.folder, "commit", "-qm", "Without the tool")
    history.commit()
    with pytest.raises(InputError, match=r"search\.py does not exist at"):
        recorded("mine@HEAD~1")


def test_a_result_can_choose_only_a_commit_of_ones_own_history(history, project):
    fetched = history.commit(one=SWAPPED)
    git(project.folder, "update-ref", "refs/remotes/stranger/main", fetched)
    git(project.folder, "reset", "-q", "--hard", "HEAD~1")
    tool = load_tool("mine")
    assert with_recorded_version(tool, history.commits[0]).revision.commit == history.commits[0]
    for version in (fetched, fetched[:12], "stranger/main", "main", "0" * 40):
        with pytest.raises(InputError):
            with_recorded_version(tool, version)
    assert load_tool("mine@stranger/main").revision.commit == fetched


def test_a_reporters_version_means_ones_own_tag_or_commit(history, project):
    git(project.folder, "tag", "v1.0")
    history.commit()
    stated = [
        commit_stated(load_tool("mine"), each) for each in ("1.0", history.commits[1][:7], "main", "1.1")
    ]
    assert stated == [*history.commits, None, None]


def test_explain_confirms_the_revision_against_a_dirty_work_tree(history, project):
    history.edit(one=SWAPPED)
    base, other = (
        samerun.measure(tool=t, profile="untimed", out=f"{len(t)}.json") for t in ("mine@HEAD", "mine")
    )
    (row,) = (row for row in samerun.explain(base, other).rows if row.verdict != "same")
    (cause,) = (cause for cause in row.causes if cause.proof == "confirmed")
    assert (row.query, cause.name) == ("one", "tool-version")


def test_replay_confirms_the_commit_that_a_reporter_measured(history, project):
    history.commit(one=SWAPPED)
    samerun.measure(tool="mine@HEAD~1", profile="untimed", out="theirs.json")
    samerun.measure(profile="untimed", out="ours.json")
    history.commit(two=SWAPPED)
    found = project.json("triage", "theirs.json", "--reference", "ours.json", "--replay", code=None)
    (row,) = (row for row in found["rows"] if row["verdict"] != "same")
    (cause,) = (cause for cause in row["causes"] if cause["proof"] == "confirmed")
    assert (cause["name"], f"mine@{history.commits[0]}" in cause["command"]) == ("tool-version", True)


def test_diff_takes_turns_and_gives_verdicts_effects_and_ratios(history, project):
    log = project.folder.parent / "turns"
    note = "sys.argv[1] == 'one' and print({!r}, end='', file=open({!r}, 'a'))"
    history.commit(note.format("A", str(log)))
    history.edit(note.format("B", str(log)), one=SWAPPED, tie=START["tie"][::-1])

    found = project.json("diff", "main", "--rounds", 2, "--allow", "better", "--out", "out")

    assert log.read_text() == "ABBAAB"
    assert [row["verdict"] for row in found["rows"]] == ["real-change", "same", "tie-break"]
    assert [(e["wins"], e["losses"]) for e in found["effects"] if e["metric"] == "mrr"] == [(1, 0)]
    (timing,) = found["timings"]
    assert timing["interval"][0] <= timing["ratio"] <= timing["interval"][1]
    assert "MRR is better" in (project.folder / "out/comment.md").read_text(encoding="utf-8")
    assert samerun.exit_code(samerun.compare(*map(samerun.load, ["out/base.json", "out/other.json"]))) == 1


def test_bisect_names_each_rows_commit_past_a_tie_and_a_broken_build(history, project):
    history.commit(tie=START["tie"][::-1])
    first = history.commit(one=SWAPPED)
    history.commit()
    broken = history.commit("syntax error")
    history.commit()
    history.commit()
    second = history.commit(two=SWAPPED)
    history.commit()

    found = project.json("bisect", history.commits[0][:9], "main", code=1)

    named = {row["query"]: [(c["version"], c["confirmed"]) for c in row["changes"]] for row in found["rows"]}
    assert named == {"one": [(first, True)], "two": [(second, True)]}
    assert [each["version"] for each in found["skipped"]] == [broken]


def test_a_flaky_tool_is_said_to_be_so(history, project):
    counter = project.write(project.folder.parent / "counter", "")
    every_other_time = f"""if sys.argv[1] == 'one':
    with open({str(counter)!r}, 'a') as file:
        ranking = ranking if file.tell() % 2 else {SWAPPED}
        file.write('x')"""
    history.commit(every_other_time)

    bisection = samerun.bisect("HEAD~1", "HEAD")
    assert [(each.row.query, each.changes) for each in bisection.rows] == [("one", [])]
    assert "flaky" in bisection.assessment.finding

    assert samerun.exit_code(samerun.diff("HEAD~1", rounds=2, allow=["better"])) == 1


def test_the_line_follows_first_parents_and_knows_what_a_merge_brought(history, project):
    root = history.commits[0]
    git(project.folder, "checkout", "-qb", "side")
    side = [history.commit(), history.commit()]
    git(project.folder, "checkout", "-q", "main")
    own = history.commit()
    git(project.folder, "merge", "-qm", "Merge", "side")
    merge, tool = git(project.folder, "rev-parse", "HEAD"), load_tool("mine")

    line = line_between(tool, root, "main")
    assert (line.versions, line.branch_of(merge), line.branch_of(own)) == (
        [root, own, merge],
        [root, *side],
        [],
    )
    assert line_between(tool, side[0], "main").versions == [*side, merge]
    for good, bad in (("main", root), ("main", "main"), (own, "side")):
        with pytest.raises(InputError, match="does not come before"):
            line_between(tool, good, bad)


WORKFLOW = Path(__file__).parents[2] / "templates/starter/pull-request.yml"
# What the workflow uses of GitHub's client, on a list of comments in a file.
GH = """import json, os, subprocess, sys
words, store = sys.argv[1:], os.environ["COMMENTS"]
comments = json.load(open(store))
if "--jq" in words:
    sys.exit(subprocess.call(["jq", "-r", words[-1], store]))
body = open(words[-1].removeprefix("body=@"), encoding="utf-8").read()
if "POST" in words:
    comments.append({"id": len(comments), "user": {"login": "github-actions[bot]"}, "body": body})
else:
    comments[int(words[-3].rpartition("/")[2])]["body"] = body
json.dump(comments, open(store, "w"))
"""


def test_no_job_both_runs_the_pull_requests_code_and_can_write():
    workflow = yaml.safe_load(WORKFLOW.read_text(encoding="utf-8"))
    assert (list(workflow[True]), workflow["permissions"]) == (["pull_request"], {})
    for job in workflow["jobs"].values():
        assert ("actions/checkout" in json.dumps(job)) != ("write" in job["permissions"].values())


@posix_only
@pytest.mark.skipif(not shutil.which("jq"), reason="jq is not installed")
def test_the_workflow_that_init_writes_passes_an_improvement_and_keeps_one_comment_up_to_date(
    history, project, tmp_path
):
    project.samerun("init")
    jobs = yaml.safe_load((project.folder / ".github/workflows/samerun-diff.yml").read_text("utf-8"))["jobs"]
    steps = {step.get("name"): step.get("run") for job in jobs.values() for step in job["steps"]}
    git(project.folder, "update-ref", "refs/remotes/origin/main", "HEAD")
    history.commit(one=SWAPPED)
    for name, command in (("samerun", "-m samerun"), ("gh", project.write(tmp_path / "gh.py", GH))):
        script = f'#!/bin/sh\nexec {shlex.quote(sys.executable)} {command} "$@"'
        project.write(tmp_path / "bin" / name, script).chmod(0o755)
    quoted = {"id": 0, "user": {"login": "someone"}, "body": "<!-- samerun diff --> quoted"}
    comments = project.write(tmp_path / "comments.json", [quoted])
    env = os.environ | {
        "PATH": f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}",
        "COMMENTS": str(comments),
        "RUNNER_TEMP": str(tmp_path),
        "GITHUB_STEP_SUMMARY": str(tmp_path / "summary"),
        "GITHUB_BASE_REF": "main",
        "DEFAULT_SUITE": "tiny",
    }

    def run(name, folder):
        return subprocess.run(["bash", "-eo", "pipefail", "-c", steps[name]], cwd=folder, env=env).returncode

    assert run("Comment", tmp_path) == 0
    assert "could not measure" in json.loads(comments.read_text())[1]["body"]
    assert [run("Diff", project.folder), run("Comment", tmp_path)] == [0, 0]
    theirs, ours = json.loads(comments.read_text())
    assert theirs == quoted
    assert "MRR is better" in ours["body"]
    assert len(ours["body"].splitlines()) < 30
    assert "Real changes" in (tmp_path / "summary").read_text(encoding="utf-8")
    profiles = {
        json.loads(file.read_bytes())["profile"]["name"] for file in (tmp_path / "diff").glob("*.json")
    }
    assert profiles == {"untimed"}

    git(project.folder, "update-ref", "refs/remotes/origin/main", "HEAD")
    history.commit(one=START["one"])
    assert run("Diff", project.folder) == 1


def verdicts(comparison):
    return [row.verdict for row in comparison.rows]


REVERSING = "ranking = [(name, -score) for name, score in ranking[::-1]] if 'back' in sys.argv else ranking"


@pytest.mark.parametrize("changed", ["flag", "option", "configuration"])
def test_each_revision_runs_by_its_own_definition(history, project, changed):
    definition = project.read_json("tools/mine.json")
    definition |= {"search": [*definition["search"], "{way}"], "options": {"way": "forth"}}
    project.write("tools/mine.json", definition)
    history.commit(REVERSING)
    if changed == "configuration":
        project.write("samerun.toml", 'suite = "tiny"\ntool = "mine"\ntool_options = {way = "back"}\n')
    else:
        edits = {"flag": {"search": [*definition["search"], "back"]}, "option": {"options": {"way": "back"}}}
        project.write("tools/mine.json", definition | edits[changed])
        assert recorded("mine")[1] is True
    culprit = history.commit(REVERSING)

    assert verdicts(samerun.diff("HEAD@{1}", profile="untimed"))[0] == "real-change"
    same = samerun.diff("HEAD~1", profile="untimed", same_definition=True)
    assert set(verdicts(same)) == {"same"}
    if changed == "flag":
        assert "today's mine.json, because of --same-definition" in samerun.render(same, "text")
        assert "definition" in [
            check["name"] for check in json.loads(samerun.render(same, "json"))["unchecked"]
        ]
        history.commit(REVERSING)
        assert samerun.bisect("HEAD~2", "HEAD").rows[0].changes[0].version == culprit
    if changed == "option":
        assert set(verdicts(samerun.diff("HEAD~1", profile="untimed", tool_options=["way=back"]))) == {"same"}


def test_a_revision_finds_its_script_under_its_old_name(history, project):
    then = recorded("mine")
    git(project.folder, "mv", "tools/search.py", "tools/renamed.py")
    project.write("tools/mine.json", {"search": ["{python}", "{tool_dir}/renamed.py", "{query}"]})
    git(project.folder, "commit", "-qam", "Rename")
    assert recorded("mine@HEAD@{1}") == then


def test_a_revision_has_its_own_lock_and_says_what_it_takes_from_today(history, project):
    definition = project.read_json("tools/mine.json") | {"install": ["library"]}
    for text, version in (("{", "0"), (definition, "1"), (definition, "2")):
        pins = {"oldest_python": "3.9", "packages": {f"library=={version}": ["sha256:" + "0" * 64]}}
        project.write("tools/mine.json", text)
        project.write("tools/mine.lock.json", {"asked": ["library"], "python": pins} if int(version) else "{")
        history.commit()
    today = load_tool("mine")
    tools = [with_version(today, commit) for commit in history.commits[1:3]]
    tools.append(with_version(dataclasses.replace(today, same_definition=True), history.commits[2]))

    assert [resolve_tool(tool).resolution.versions[:10] for tool in tools] == [f"library=={n}" for n in "212"]
    assert [len(tool.notes) for tool in tools] == [2, 0, 1]
    assert "today's mine.lock.json, because its own does not load" in tools[0].notes[1]


def test_a_helper_that_an_older_commit_lacks_is_todays(history, project):
    project.write("tools/helper.py", "import neighbour")
    project.write("tools/neighbour.py", "import search")
    search = ["{python}", "{tool_dir}/tools/helper.py", "{query}"]
    project.write("tools/later.json", {"source": "..", "search": search, "hits": {"score": "score"}})
    history.commit(one=SWAPPED)
    found = samerun.diff("HEAD~1", tool="later", profile="untimed")
    assert verdicts(found) == ["real-change", "same", "same"]
    assert "today's tools/helper.py" in samerun.render(found, "text")


def test_report_orders_revisions_by_history_and_names_one_that_failed(history, project):
    broken, last = history.commit("syntax error"), history.commit(one=SWAPPED)
    names = [commit[:10] for commit in history.commits]
    for commit in (last, history.commits[0], broken):
        samerun.measure(tool=f"mine@{commit}", profile="untimed", out=f"out/{commit}.json")

    def check():
        (trend,) = project.json("report", "out")["trends"]
        assert [(step["release"], step["failed"]) for step in trend["releases"]] == [
            (name, name == broken[:10]) for name in names
        ]
        assert [(row["query"], row["candidates"]) for row in trend["changes"]] == [("one", names[1:])]

    (project.folder / ".git").rename(project.folder / "away")
    check()
    assert f"{names[1]} or {names[2]}" in project.samerun("report", "out").stdout
    for path in (project.folder / "out").glob("*.json"):
        older = project.read_json(path)
        del older["tool"]["commit_depth"], older["tool"]["committed_at"]
        project.write(path, older)
    assert "in the order measured" in project.samerun("report", "out").stdout
    (project.folder / "away").rename(project.folder / ".git")
    check()


def test_diff_sees_a_bump_of_the_submodule_that_ranks(history, project):
    library = project.repository("library", files={"search.py": SEARCH.format(rankings=START, extra="")})
    git(
        project.folder, "-c", "protocol.file.allow=always", "submodule", "add", "-q", library["url"], "vendor"
    )
    search = ["{python}", "{tool_dir}/vendor/search.py", "{query}"]
    project.write("tools/mine.json", {"source": "..", "search": search, "hits": {"score": "score"}})
    history.commit()
    project.write("vendor/search.py", SEARCH.format(rankings=START | {"one": SWAPPED}, extra=""))
    git(project.folder / "vendor", "commit", "-qam", "Rank otherwise")
    history.commit()
    found = project.json("diff", "HEAD@{1}", "--profile", "untimed", "--same-definition", code=1)
    assert ([row["verdict"] for row in found["rows"]], found["unchecked"]) == (
        ["real-change", "same", "same"],
        [],
    )
