"""`samerun summarize` where something is amiss. test_workflows.py runs it on whole releases."""

import pytest

import samerun
from tests.support import needs_tmpfs


def test_there_is_a_step_summary_even_if_no_platform_finished(project):
    page = project.write("page.md", "")
    project.samerun(
        "summarize", "results", "--expect", "linux mac", env={"GITHUB_STEP_SUMMARY": str(page)}, code=3
    )
    assert all(words in page.read_text("utf-8") for words in ("no verdicts", "linux", "mac"))


@needs_tmpfs
def test_tokens_are_counted_ties_proved_and_what_stands_in_the_way_is_said(project, tmp_path):
    tool = project.tool(hits={"list": "results", "path": "file", "line": "line"})
    run = ["--suite", project.suite(), "--tool", tool]
    for order, env in (("sorted", {}), ("reversed", {"TIKTOKEN_CACHE_DIR": str(tmp_path)})):
        project.run(*run, "--vary", f"walk-order={order}", "--label", order, out=f"r/{order}.json", env=env)
    assert project.read_json("r/reversed.json")["tokenizer"] is None

    comparison = samerun.summarize("r", expect=["sorted"])
    assert (comparison.base.platform.name, samerun.exit_code(comparison)) == ("sorted", 0)
    assert [row.verdict for row in comparison.rows] == ["tie-break", "same"]
    assert project.read_json("r/reversed.json")["usage"]["tokens"] > 0

    (project.folder / f"tools/{tool}.json").unlink()
    comparison = samerun.summarize("r")
    assert (next(comparison.rows).verdict, samerun.exit_code(comparison)) == ("undetermined", 1)
    assert "was not run. No tool here is named" in comparison.notes[0]

    with pytest.raises(samerun.SamerunError, match=r"absent\.json"):
        samerun.summarize("r", reference="absent.json")
    assert all(
        "no verdicts" in (project.folder / f"r/summary.{kind}").read_text("utf-8") for kind in ("md", "html")
    )
