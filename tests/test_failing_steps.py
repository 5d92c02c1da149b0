"""With a regression planted, no failing step lets a command pass in silence."""

import json
import os
import random
import shutil
import signal
import sys

import pytest

from tests import faults
from tests.support import corpus, git, needs_tmpfs

pytestmark = [needs_tmpfs, pytest.mark.skipif(sys.platform != "linux", reason="needs the forking launcher")]

# CI makes every step fail. Elsewhere a seeded sample keeps the test short.
SAMPLE = None if os.environ.get("SAMERUN_DAMAGES") == "all" else 2

# The tool reads the first four files that it meets, and does not say so. Recorded, that looks like a tie.
HIDDEN_CAP = 'answer["results"] = results[:4][:limit]'
FILES = {f"{name}.py": "handle\n" for name in "ABDcwxyz"}
MATRIX = ["--profile", "untimed", "--platform", "first", "--platform", "second"]


def plant_a_file_cap(project):
    """Both platforms meet the same four files first, so only a third walk order shows the cap."""
    project.suite(corpus(files=FILES, queries=[{"id": "q", "text": "handle"}]))
    project.tool(after=HIDDEN_CAP)
    project.platform("first", vary={"walk-order": "sorted"})
    project.platform("second", vary={"walk-order": "ntfs"})
    project.write("samerun.toml", 'suite = "tiny"\ntool = "counter"\n')


def plant_a_bad_commit(project):
    project.suite(corpus(files=FILES, queries=[{"id": "q", "text": "handle"}]))
    project.write("samerun.toml", 'suite = "tiny"\ntool = "counter"\n')
    project.write(".gitignore", "samerun-results/\n")
    git(project.folder, "init", "-q")
    for after in ("", "# A comment.", 'answer["results"] = []'):
        project.tool(after=after)
        git(project.folder, "add", "-A")
        git(project.folder, "commit", "-qm", "Change the tool")


def plant_in_stored_results(project):
    plant_a_file_cap(project)
    project.samerun("matrix", *MATRIX, "--no-experiment")


COMMANDS = {
    "matrix": (plant_a_file_cap, MATRIX),
    "summarize": (plant_in_stored_results, ["samerun-results"]),
    "diff": (plant_a_bad_commit, ["HEAD~2", "HEAD", "--profile", "untimed", "--out", "samerun-results"]),
    "bisect": (plant_a_bad_commit, ["HEAD~2", "HEAD"]),
}


@pytest.mark.parametrize("command", COMMANDS)
def test_no_failing_step_gives_a_clean_pass(project, tmp_path, command):
    plant, arguments = COMMANDS[command]
    plant(project)
    shutil.copytree(project.folder, tmp_path / "planted")
    cache, log = tmp_path / "cache", tmp_path / "steps"

    def run(failing=""):
        shutil.rmtree(cache, ignore_errors=True)
        shutil.rmtree("samerun-results", ignore_errors=True)
        if (stored := tmp_path / "planted/samerun-results").exists():
            shutil.copytree(stored, "samerun-results")
        env = {"SAMERUN_CACHE_DIR": str(cache), faults.LOG: str(log), faults.FAIL: failing}
        return project.samerun(command, *arguments, "--format", "json", code=None, env=env)

    assert run().returncode == 1
    steps = sorted(set(log.read_text().splitlines()))
    assert {step.split()[0] for step in steps} == {"open", "os.rename", "git", "run"}
    silent = []
    for step in random.Random(5).sample(steps, SAMPLE or len(steps)):
        done = run(step)
        if done.returncode == 0 and not json.loads(done.stdout)["unchecked"]:
            silent.append(step)
    assert not silent


def test_a_hidden_cap_is_found_past_damaged_evidence_and_is_unchecked_without_the_experiment(project):
    plant_a_file_cap(project)
    project.write("samerun-results/evidence.jsonl", "{")
    project.samerun("matrix", *MATRIX, code=1)
    assert (project.folder / "samerun-results/evidence.jsonl.bak").read_text() == "{"
    project.samerun("compare", "samerun-results", code=1)
    for flags in (["--budget", "1", "--no-cache"], ["--no-experiment"]):
        for data in (project.json("matrix", *MATRIX, *flags), project.json("compare", "samerun-results")):
            assert [check["name"] for check in data["unchecked"]] == ["walk-order"]
    project.samerun("compare", "samerun-results", "--fail-on", "unchecked", code=1)


def test_a_summary_that_cannot_be_written_leaves_no_earlier_one(project):
    plant_in_stored_results(project)
    project.write("templates/summary.html.j2", "{{ no_such_name.at_all }}")
    assert project.samerun("summarize", "samerun-results", code=None).returncode != 0
    assert not list(project.folder.glob("samerun-results/summary.*"))


def test_a_diff_that_fails_or_is_interrupted_keeps_what_it_measured_and_nothing_older(project):
    plant_a_bad_commit(project)
    folder, out = project.folder / "samerun-results", ["--out", "samerun-results"]
    project.samerun("diff", "HEAD~2", "HEAD~1", "--profile", "untimed", *out)

    project.write("templates/summary.j2", "{{ no_such_name.at_all }}")
    project.samerun("diff", "HEAD~2", "HEAD", "--profile", "untimed", *out, code=2)
    assert {path.name for path in folder.glob("*.*")} == {"base.json", "other.json"}
    project.samerun("compare", folder / "base.json", folder / "other.json", "--format", "json", code=1)

    shutil.rmtree("templates")
    with project.start("diff", "HEAD~2", "HEAD", "--rounds", "500", *out) as process:
        next(line for line in process.stderr if "timing both" in line)
        process.send_signal(signal.SIGINT)
        process.communicate()
    assert process.returncode == 130
    assert {path.name for path in folder.glob("*.*")} >= {
        "base.json",
        "other.json",
        "summary.md",
        "comment.md",
    }
