"""Whole runs with the worker, its hook, the adapter host and the retriever on the oldest Python they support."""

import pytest


@pytest.fixture
def oldest(project, python39):
    return project.platform("oldest", python=python39)


@pytest.mark.parametrize("tmpfs", [True, False])
def test_the_embedded_retriever_gives_the_same_rows(project, oldest, tmpfs):
    arguments = ["--suite", project.suite(), "--profile", "ci", "--vary", "walk-order=apfs"]
    env = {} if tmpfs else {"SAMERUN_TMPFS": str(project.folder / "absent")}
    rows = project.json("matrix", *arguments, "--platform", "local", "--platform", oldest, env=env)["rows"]
    assert [row["verdict"] for row in rows] == ["same", "same"]
    assert project.read_json("samerun-results/oldest.json")["environment"]["python"].startswith("3.9.")


def test_an_adapter_under_the_hook(project, oldest):
    search = "import pathlib\ndef search(root):\n    return [{'path': p.name} for p in pathlib.Path(root).glob('*.py')]"
    project.write("tools/adapter.py", search)
    project.write("tools/mine.json", {"kind": "python", "adapter": "adapter.py"})
    arguments = [
        "--suite",
        project.suite(),
        "--tool",
        "mine",
        "--platform",
        oldest,
        "--vary",
        "walk-order=ntfs",
    ]
    result = project.run(
        *arguments, "--vary", "encoding=cp1252", env={"SAMERUN_TMPFS": str(project.folder / "absent")}
    )
    hits = result["repositories"][0]["queries"][0]["hits"]
    assert [hit["path"] for hit in hits] == ["alpha.py", "Beta.py", "delta.py", "Zeta.py", "_gamma.py"]
