"""`diff` gated on figures, on a real git history."""

from tests.history.support import START, SWAPPED, History


def test_a_change_passes_until_it_costs_more_than_is_allowed(project):
    history = History(project)
    history.commit(one=SWAPPED, two=SWAPPED)
    history.edit(one=START["one"])
    gated = ["diff", "HEAD", "--profile", "untimed", "--allow", "changes", "--out", "diff"]
    passed = project.json(*gated, "--max-drop", "mrr=0.17", "--min", "mrr=0.75")
    assert (passed["counts"]["real-change"], passed["unchecked"]) == (1, [])
    stored = ["compare", "diff/base.json", "diff/other.json", "--allow", "changes"]
    failed = project.json(*stored, "--max-drop", "mrr=0.16", code=1)
    assert [reason["name"] for reason in failed["reasons"]] == ["max-drop"]
    assert "fell by 0.167" in failed["finding"]
