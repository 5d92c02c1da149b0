"""A reference gates the results, or else the finding says that it did not."""

import pytest

from tests.support import git

UNTIMED = ("--profile", "untimed", "--platform", "local")


def unchecked(summary):
    return {check["name"]: check["text"] for check in summary["unchecked"]}


def test_the_guides_path_ends_gated(project):
    project.write("code.py", "def handle(request):\n    return request\n")
    for step in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Code"]):
        git(project.folder, *step)
    project.samerun("init")
    chosen = (
        "--suite",
        project.suite(),
        "--tool",
        project.tool(indexed={"completeness_unknown": "It has no index."}),
    )
    assert "does not exist yet" in unchecked(project.json("matrix", *chosen, *UNTIMED))["reference"]
    assert (
        "Nothing is gated"
        not in project.samerun("reference", *chosen, *UNTIMED, "--out", "reference.json").stderr
    )
    assert "reference" not in unchecked(project.json("matrix", *chosen, *UNTIMED))

    project.tool(after='answer["results"] = []', indexed={"completeness_unknown": "It has no index."})
    project.samerun("matrix", *chosen, *UNTIMED, code=1)
    project.samerun("summarize", "samerun-results", code=1)
    assert "pass --reference" in unchecked(project.json("compare", "samerun-results"))["reference"]


@pytest.mark.parametrize("place", ["reference.json", "benchmarks/of/ours/published.json"])
def test_a_reference_that_lies_unused_is_named(project, place):
    git(project.folder, "init", "-q")
    project.write("samerun.toml", f'suite = "{project.suite()}"\n')
    assert "Nothing is gated" in project.samerun("reference", *UNTIMED, "--out", place).stderr
    for command in (["matrix", *UNTIMED], ["summarize", "samerun-results"], ["compare", "samerun-results"]):
        summary = project.json(*command)
        assert place in unchecked(summary)["reference"] and place in summary["finding"]
    assert "reference" not in unchecked(project.json("matrix", *UNTIMED, "--tool", project.tool()))


def test_an_absent_reference_is_an_error_unless_it_is_optional(project):
    project.write("samerun.toml", 'reference = "reference.json"\n')
    assert "reference.json" in project.samerun("matrix", code=2).stderr
    project.write("samerun.toml", 'reference = "reference.json"\nreference_optional = true\n')
    project.samerun("matrix", "--reference", "reference.json", code=2)
