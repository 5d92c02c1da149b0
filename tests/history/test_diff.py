"""`samerun diff`, and the pull-request workflow that runs it, on real git histories."""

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
from tests.history.support import SEARCH, START, SWAPPED, recorded
from tests.support import git, posix_only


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


def test_a_helper_that_an_older_commit_lacks_is_todays(history, project):
    project.write("tools/helper.py", "import neighbour")
    project.write("tools/neighbour.py", "import search")
    search = ["{python}", "{tool_dir}/tools/helper.py", "{query}"]
    project.write("tools/later.json", {"source": "..", "search": search, "hits": {"score": "score"}})
    history.commit(one=SWAPPED)
    found = samerun.diff("HEAD~1", tool="later", profile="untimed")
    assert verdicts(found) == ["real-change", "same", "same"]
    assert "today's tools/helper.py" in samerun.render(found, "text")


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
