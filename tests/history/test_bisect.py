"""`samerun bisect`, on real git histories."""

import pytest

import samerun
from orchestrator.errors import InputError
from orchestrator.history.versions import line_between
from orchestrator.tools.load import load_tool
from tests.history.support import START, SWAPPED
from tests.support import git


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
