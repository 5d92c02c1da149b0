"""The release workflow's own scripts, run here as a runner would run them."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.support import posix_only

WORKFLOW = yaml.safe_load((Path(__file__).parent.parent / ".github/workflows/matrix.yml").read_text())
PLATFORMS = [each["name"] for each in WORKFLOW["jobs"]["measure"]["strategy"]["matrix"]["platform"]]


def step(job, name):
    return next(each for each in WORKFLOW["jobs"][job]["steps"] if each.get("name") == name)


@pytest.fixture
def runner(project):
    """Runs a step in a project whose noxfile has samerun's sessions, and returns its exit code."""
    if not shutil.which("bash"):
        pytest.skip("bash is not installed")
    project.write("noxfile.py", "from samerun.sessions import add_sessions\nadd_sessions()")
    for name in ("samerun", "nox"):
        project.write(f"bin/{name}", f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -m {name} "$@"').chmod(
            0o755
        )
    defaults = {
        "PATH": f"{project.folder / 'bin'}{os.pathsep}{os.environ['PATH']}",
        "GITHUB_STEP_SUMMARY": str(project.write("step-summary.md", "")),
        "SUITE": "",
        "DEFAULT_SUITE": project.suite(project.repository("first"), project.repository("second")),
        "TOOL": project.tool(),
        "SHARDS": "1",
        "REFERENCE": "",
    }

    def run(job, name, **variables):
        chosen = step(job, name)
        env = os.environ | chosen.get("env", {}) | defaults | variables
        return subprocess.run(["bash", "-eo", "pipefail", "-c", chosen["run"]], env=env).returncode

    return run


def summary(project):
    return (project.folder / "step-summary.md").read_text(encoding="utf-8")


def test_it_runs_on_tags_and_by_hand_and_expects_every_platform():
    triggers = WORKFLOW[True]  # YAML 1.1 reads `on` as true.

    assert set(triggers) == {"push", "workflow_dispatch"}
    assert set(triggers["push"]) == {"tags"}
    assert step("summary", "Summarise")["env"]["PLATFORMS"].split() == PLATFORMS


@posix_only
def test_shards_merge_and_absent_platforms_are_named(project, runner):
    for label, shard in (
        ("linux-x86_64", "1"),
        ("linux-x86_64", "2"),
        ("macos-arm64", "1"),
        ("macos-arm64", "2"),
    ):
        assert runner("measure", "Measure", LABEL=label, SHARD=shard, SHARDS="2") == 0
    for uploaded_by_no_job in (project.folder / "results").glob("summary.*"):
        uploaded_by_no_job.unlink()

    assert runner("summary", "Summarise", PLATFORMS="linux-x86_64 macos-arm64") == 0
    assert "2 repositories, 4 queries" in summary(project)
    assert "macos-arm64" in (project.folder / "results/summary.html").read_text(encoding="utf-8")
    assert "windows-arm64" not in summary(project)

    assert runner("summary", "Summarise") == 3
    assert "windows-arm64" in summary(project)


@posix_only
def test_there_is_a_summary_even_if_no_platform_finished(project, runner):
    assert runner("summary", "Summarise") != 0
    assert all(name in summary(project).replace("\\", "") for name in PLATFORMS)


@posix_only
def test_a_change_against_the_reference_fails_the_summary_job(project, runner):
    worse = project.tool(after="answer['results'] = answer['results'][:1]", name="worse")
    project.run("--suite", "tiny", "--tool", "counter", out="my reference.json")
    assert runner("measure", "Measure", LABEL="linux-x86_64", SHARD="1", TOOL=worse) == 0

    assert runner("summary", "Summarise", REFERENCE="my reference.json") == 1
    assert "reference" in summary(project)


@posix_only
def test_a_reference_is_captured(project, runner):
    assert runner("reference", "Capture", TOOL="") == 0

    assert project.read_json("reference.json")["provenance"]
    assert (project.folder / "reference.md").exists()
