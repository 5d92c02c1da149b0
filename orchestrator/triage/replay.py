"""--replay: looks on this machine for the conditions that give a reporter's figures."""

from dataclasses import replace

from orchestrator.compare.answers import judge
from orchestrator.compare.evidence_store import with_evidence
from orchestrator.compare.model import Cause, Comparison
from orchestrator.conditions.base import describe
from orchestrator.errors import InputError
from orchestrator.explain.experiment import Experiment
from orchestrator.explain.replay import Replayed, replay
from orchestrator.explain.runner import ExperimentRunner, Trial
from orchestrator.triage.candidates import candidates_for
from orchestrator.triage.figure_matcher import FigureMatcher, holds_for
from orchestrator.triage.figures import Key
from orchestrator.triage.finding import Finding, JudgedRow, JudgedRun
from orchestrator.triage.measures import RATIOS, REDUCTIONS
from orchestrator.triage.runs import ReportedRun


def replay_finding(finding: Finding, runner: ExperimentRunner) -> None:
    """Writes what the experiments prove into the finding's rows."""
    finding.replayed = True
    for judged_run in (judged_run for judged_run in finding.runs if judged_run.has_differences):
        if judged_run.pair and finding.reference.result:
            comparison = Comparison(finding.reference.result, [judged_run.pair], against_reference=True)
            comparison = with_evidence(comparison, [Experiment(comparison, runner).run()])
            tested = {(row.repo, row.query): row for row in comparison.rows}
            for judged in (judged for judged in judged_run.rows if not judged.is_edited):
                judged.row = tested[judged.row.repo, judged.row.query]
            finding.experiments += comparison.notes
        else:
            finding.experiments += _replay_figures(judged_run, finding.reference, runner)


def _replay_figures(run: JudgedRun, reference: ReportedRun, runner: ExperimentRunner) -> list[str]:
    matcher = FigureMatcher(runner, run.run, reference)
    judged = {
        Key(each.row.repo, each.row.query): each for each in run.rows if each.outcome != "not-comparable"
    }
    within = {
        key: [row for row, at in matcher.keys.items() if key == at or key.contains(at)] for key in judged
    }
    if not (rows := [*dict.fromkeys(row for part in within.values() for row in part)]):
        problem = f"{runner.plan.suite.path}: has none of the report's queries."
        raise InputError(problem, "Name the right one with --suite.")
    version = reference.version or runner.probe(()).tool.version or ""
    candidates, notes = candidates_for(run, runner.plan.tool, version)
    base = None if matcher.needs_whole_runs else reference.result
    found = replay(runner, rows, matcher.reproduces, candidates, base)
    controls = [*dict.fromkeys(matcher.trial_of(row.control) for row in found.rows.values() if row.control)]
    # The whole report is set against the changes that were found, also where the search did not have to look.
    changed = [Trial(control.repo, runner.setup(control.setup, found.changes)) for control in controls]
    runner.run(changed)
    as_published = matcher.agreement(reference.table, controls)
    as_reported = matcher.agreement(run.run.table, changed)
    # A report comes from one machine: what explains one row must not move a row that agreed.
    broken = any(judged[key].outcome == "reproduced" and not holds_for(key, as_reported) for key in judged)
    if found.changes and broken:
        changes = describe(found.changes)
        notes.append(f"{changes} gives some of the reported figures, but moves others that agree.")
    untested = 0
    for key, each in judged.items():
        if each.outcome == "unexplained" and holds_for(key, as_published):
            # Experiments measure no baselines, and so cannot account for a ratio.
            is_open = broken or any(odd.measure in (*RATIOS, *REDUCTIONS) for odd in each.differences)
            parts = [found.rows[row] for row in within[key]]
            _conclude(each, parts, runner, not is_open and holds_for(key, as_reported))
        else:
            untested += each.outcome == "unexplained"
    if untested and controls:
        notes.append(
            f"Unchanged, this machine does not give the reference's figures in {untested} of the rows, so no cause "
            "is claimed there. Name the reference's release with `--tool NAME@VERSION`, or a `--platform` like its."
        )
    return [*notes, *found.notes]


def _conclude(judged: JudgedRow, parts: list[Replayed], runner: ExperimentRunner, is_given: bool) -> None:
    """`parts` are the queries of the row: one, unless it is a total. `is_given` if the changes gave its figures."""
    row, is_explained = judged.row, is_given and any(part.needs for part in parts)
    tested: dict[str, Cause] = {}
    for cause in (cause for part in parts for cause in part.causes):
        holds = cause.name == "flaky" or (is_explained and cause.proof == "confirmed")
        if cause.proof == "ruled-out":
            holds = all((cause.name, cause.proof) in {(c.name, c.proof) for c in p.causes} for p in parts)
        if holds:
            tested.setdefault(cause.name, cause)
    untested = [cause for cause in row.causes if not is_explained and cause.name not in tested]
    judged.row = row = replace(row, causes=[*tested.values(), *untested])
    if is_explained and row.query and parts[0].control and parts[0].measured:
        limit, tolerance = runner.plan.suite.suite.limit, runner.plan.tool.tool.score_tolerance
        replayed = judge(parts[0].control, parts[0].measured, limit, tolerance, row.platform, row.repo)
        replayed = replace(replayed, fields=list(dict.fromkeys(row.fields + replayed.fields)), inferred=True)
        judged.row = replace(replayed, query=row.query, causes=row.causes, base=row.base, other=row.other)
