"""One `matrix` call across every kind of target that the lab has."""

import os

import pytest

from lab.matrix import platform_files
from tests.support import QUERIES

pytestmark = pytest.mark.lab

OTHERS = ["docker-amd64", "docker-arm64", "ssh-linux", "ssh-windows"]


@pytest.fixture
def demo_everywhere(project, dock, lab, lab_windows):
    for arch in ("amd64", "arm64"):
        dock.platform(f"docker-{arch}", arch=arch)
    for name, host, system in (("ssh-linux", lab.ssh, "linux"), ("ssh-windows", lab_windows, "windows")):
        project.platform(name, **host.platform_keys(), os=system, ssh_config=os.devnull)

    def run(ties):
        platforms = [part for name in ["local", *OTHERS] for part in ("--platform", name)]
        options = ["--suite", "demo", "--profile", "untimed", "--tool-option", f"ties={ties}", "--out", "out"]
        rows = project.json("matrix", *platforms, *options)["rows"]
        queries = project.read_json("out/local.json")["suite"]["coverage"]["queries"]
        assert sorted(row["platform"] for row in rows) == sorted(OTHERS * queries)
        return rows

    return run


def hits(project, name):
    repositories = project.read_json(f"out/{name}.json")["repositories"]
    return [[hit["id"] for hit in query["hits"]] for each in repositories for query in each["queries"]]


def test_with_ties_by_id_every_row_keeps_its_hits(project, demo_everywhere):
    rows = demo_everywhere("id")

    assert {row["verdict"] for row in rows} <= {"same", "same-hits"}
    assert all(hits(project, "local"))
    assert all(hits(project, name) == hits(project, "local") for name in OTHERS)
    environments = {name: project.read_json(f"out/{name}.json")["environment"] for name in OTHERS}
    assert [(each["os"], each["arch"], each["emulation"]) for each in environments.values()] == [
        ("linux", "x86_64", None),
        ("linux", "arm64", "arm64 on x86_64"),
        ("linux", "x86_64", None),
        ("windows", "x86_64", "wine"),
    ]
    summary = (project.folder / "out/summary.md").read_text(encoding="utf-8")
    assert "docker-arm64 (emulated)" in summary and "ssh-windows (emulated)" in summary


def test_with_ties_by_walk_order_the_differences_are_tie_breaks_only(project, demo_everywhere):
    rows = demo_everywhere("walk")

    assert {row["verdict"] for row in rows} <= {"same", "same-hits", "tie-break"}
    # Wine sorts its listings, which no Linux file system does.
    assert hits(project, "ssh-windows") != hits(project, "local")
    assert any(row["verdict"] == "tie-break" for row in rows if row["platform"] == "ssh-windows")


def test_a_tool_with_compiled_dependencies_runs_in_both_containers_and_on_windows(project, lab, lab_windows):
    """bm25s needs numpy. One query on one repository is enough to load it."""
    names, files = ["docker-amd64", "docker-arm64", "ssh-windows"], platform_files(lab)
    platforms = [f"--platform={project.platform(name, **files[name])}" for name in names]
    suite = project.suite(project.repository(queries=QUERIES[1:]))

    project.samerun(
        "matrix", *platforms, "--suite", suite, "--tool", "bm25s", "--profile=untimed", "--out=out"
    )

    results = [project.read_json(f"out/{name}.json") for name in names]
    assert [result["quality"]["top1"] for result in results] == [1, 1, 1]
    builds = {p["sha256"] for result in results for p in result["tool"]["packages"] if p["name"] == "numpy"}
    assert len(builds) == 3
