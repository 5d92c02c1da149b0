"""The lines under a finding: errors come first, and every failure has a next step that can be pasted."""

import shlex
from dataclasses import replace

import pytest

from orchestrator.commands.options import SuiteAndTool
from orchestrator.compare.assessment import assess
from orchestrator.compare.gates import ALLOW_CHANGES
from orchestrator.compare.model import Cause
from orchestrator.compare.rows import compare
from orchestrator.compare.thresholds import parse_thresholds
from orchestrator.render.next_step import lines_under_finding
from orchestrator.render.summary import render_report, render_summary
from tests.compare.test_assessment import failed, made_up_comparisons
from tests.compare.test_thresholds import at_ranks
from tests.history.support import SWAPPED, History
from tests.render.examples import CHANGED, platform, row, store


def suggested(printed):
    """The arguments of the command that ends the `Next:` line."""
    (line,) = [line for line in printed.splitlines() if "Next: " in line]
    return shlex.split(line.rpartition(": samerun ")[2])


def test_every_comparison_that_does_not_pass_has_a_next_step():
    for comparison, gates in made_up_comparisons(600):
        assessment = assess(comparison, gates)
        steps = [line for line in lines_under_finding(comparison, assessment) if line.startswith("Next: ")]
        assert steps or assessment.exit_code == 0, assessment.finding


def test_a_change_does_not_hide_that_a_platform_must_be_measured_again():
    comparison = compare(platform("linux", row("a")), [platform("mac", row("a", CHANGED))])
    comparison.absent = ["windows"]
    assessment = assess(comparison)
    assert assessment.exit_code == 1
    assert "windows" in assessment.finding
    assert lines_under_finding(comparison, assessment)[0].startswith("Next: measure windows again")


def test_an_error_comes_directly_under_the_finding_and_is_not_repeated_among_the_notes():
    results = [platform("linux", row("a")), failed("windows")]
    for page in (render_summary(compare(results[0], results[1:]), "text"), render_report(results, "text")):
        _, first_detail, *_ = filter(None, page.splitlines())
        assert first_detail == "- windows: No route to host."
        assert page.count(first_detail) == 1


def test_a_failure_is_not_crowded_by_the_reason_for_a_check_that_was_not_made():
    changed = compare(platform("linux", row("a")), [platform("windows", row("a", CHANGED))])
    assessment = assess(replace(changed, gates=frozenset({"slower"})))
    (speed,) = assessment.unchecked
    assert assessment.finding.endswith("not checked: speed.")
    assert any(speed.text[1:] in line for line in assessment.details)


def test_a_change_that_the_tools_version_is_proved_to_cause_is_undone_or_kept():
    comparison = compare(platform("linux", row("a")), [platform("mac", row("a", CHANGED))])
    (pair,) = comparison.pairs
    pair.rows = [replace(pair.rows[0], causes=[Cause("tool-version", "confirmed")])]
    assert any("Next: undo" in line for line in lines_under_finding(comparison, assess(comparison)))


@pytest.mark.parametrize("kind", ["min", "min-each"])
@pytest.mark.parametrize(("rank_before", "is_bisected"), [(1, True), (2, False), (3, False)])
def test_a_fall_is_only_looked_for_if_the_earlier_version_met_the_limit(kind, rank_before, is_bisected):
    gates = frozenset({ALLOW_CHANGES, *parse_thresholds(kind, ["mrr=0.9"], kind)})
    comparison = compare(at_ranks(rank_before), [at_ranks(2)], against_reference=True)
    comparison = replace(comparison, gates=gates, versions=("v1.0", "main"))
    (step,) = [line for line in lines_under_finding(comparison, assess(comparison)) if "Next: " in line]
    assert ("samerun bisect" in step) == is_bisected


def test_a_base_with_shorter_lists_is_not_held_to_a_deeper_limit():
    reference = at_ranks(1)
    reference.suite.limit = 5
    gates = frozenset(parse_thresholds("min", ["ndcg@10=0.9"], "min"))
    comparison = compare(reference, [at_ranks(2)], against_reference=True)
    comparison = replace(comparison, gates=gates, versions=("v1.0", "main"))
    assessment = assess(comparison)
    assert [reason.name for reason in assessment.reasons] == ["min", "not-comparable"]
    assert not any("samerun bisect" in line for line in lines_under_finding(comparison, assessment))


def test_a_suggested_command_does_not_name_the_users_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    chosen = SuiteAndTool(suite=str(tmp_path / "suites" / "mine.toml"), tool="mytool@1.2")
    assert chosen.suite_and_tool_flags == ["--suite", "suites/mine.toml", "--tool", "mytool@1.2"]


def test_results_of_one_tool_on_one_platform_go_by_the_names_of_their_files(project):
    store(project, before=platform("local", row("a")), after=platform("local", row("a", CHANGED)))
    found = project.json("compare", "results/before.json", "results/after.json", code=1)
    assert "of after.json against before.json" in found["finding"]


def test_the_bisect_that_diff_suggests_finds_the_commit(project):
    history = History(project)
    culprit = history.commit(one=SWAPPED)
    history.commit()
    project.write("samerun.toml", "")
    history.commit()
    chosen = ["--suite", "tiny", "--tool", "mine"]
    printed = project.samerun("diff", history.commits[0], "--profile", "untimed", *chosen, code=1).stdout
    (changed,) = project.json(*suggested(printed), code=1)["rows"]
    assert [change["version"] for change in changed["changes"]] == [culprit]


def test_no_bisect_is_suggested_for_a_change_that_is_not_committed(project):
    History(project).edit(one=SWAPPED)
    assert "samerun bisect" not in project.samerun("diff", "main", "--profile", "untimed", code=1).stdout


def test_the_steps_suggested_after_a_run_lead_to_a_gate_that_passes(project):
    tool = project.tool(indexed={"completeness_unknown": "It has no index."})
    ran = project.samerun("run", "--suite", project.suite(), "--tool", tool, "--profile", "untimed")
    published = project.samerun(*suggested(ran.stderr))
    gate = project.json(*suggested(published.stderr), "--platform", "local", "--profile", "untimed")
    assert {row["verdict"] for row in gate["rows"]} <= {"same", "tie-break"}
    assert len(gate["rows"]) == 2


def test_a_metric_that_an_undetermined_row_moved_is_called_neither_a_tie_nor_a_change():
    base, other = (
        platform(name, row("a", hits))
        for name, hits in (("linux", ["a.py", "b.py"]), ("mac", ["b.py", "a.py"]))
    )
    comparison = compare(base, [other])
    assert [found.verdict for found in comparison.rows] == ["undetermined"]
    assert "MRR is higher, perhaps only" in assess(comparison).finding
