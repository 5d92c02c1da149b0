"""--replay: looks on this machine for the conditions that give a reporter's figures."""

from collections.abc import Iterable
from dataclasses import replace

from msgspec import structs

from orchestrator.compare.answers import judge
from orchestrator.compare.evidence_store import with_evidence
from orchestrator.compare.model import Cause, Comparison
from orchestrator.conditions.base import Change, describe
from orchestrator.conditions.registry import RELEASE, change, guesses
from orchestrator.errors import InputError
from orchestrator.explain.experiment import Experiment
from orchestrator.explain.replay import Replayed, replay
from orchestrator.explain.runner import ExperimentRunner, RowKey, Trial
from orchestrator.results.metrics import derive_figures
from orchestrator.results.model import QueryResult
from orchestrator.suites.model import Suite
from orchestrator.tools.model import ToolFile
from orchestrator.tools.published import neighbouring_releases
from orchestrator.tools.revisions import commit_stated, work_tree_of
from orchestrator.triage.figures import Key, RowNames, RunFigures
from orchestrator.triage.finding import Finding, JudgedRow, JudgedRun
from orchestrator.triage.matching import match_pairs, pair_up
from orchestrator.triage.measures import RATIOS, REDUCTIONS
from orchestrator.triage.report import Statement
from orchestrator.triage.runs import ReportedRun, run_of

_USUAL_ON = {
    "windows": [("line-endings", "crlf"), ("git", "absent"), ("walk-order", "ntfs")],
    "macos": [("walk-order", "apfs")],
}


def keys_in(suite: Suite, reference: RunFigures) -> dict[RowKey, Key | None]:
    """Finds which row of the reference's table of figures each query of the suite is, as the names may differ.

    Returns the row's key by (repository id, query id), and None for a query that the reference lacks.
    """
    key_of, rows = RowNames(reference, ()).key_of, ((r.id, q) for r in suite.repositories for q in r.queries)
    return {(r, q.id): key_of(Statement("the suite", repo=r, query=q.text, query_id=q.id)) for r, q in rows}


class FigureMatcher:
    """Checks whether the runs made in experiments reproduce the figures in a user's report.

    `keys` maps each (repository id, query id) of the suite to its row in the report.
    """

    def __init__(self, runner: ExperimentRunner, run: ReportedRun, reference: ReportedRun) -> None:
        self._runner, self._run, self._reference = runner, run, reference
        named = keys_in(runner.plan.suite.suite, reference.table)
        self.keys = {row: key for row, key in named.items() if key}
        self._verdicts: dict[tuple[Trial, ...], dict[Key, bool]] = {}

    @property
    def needs_whole_runs(self) -> bool:
        """Whether each experiment must run every repository, because the user gave only totals for the whole suite."""
        return not any(key.repo and entry.holds_a_result for key, entry in self._run.table.entries.items())

    def trial_of(self, answer: QueryResult) -> Trial:
        outcomes = self._runner.outcomes.items()
        return next(trial for trial, seen in outcomes if any(q is answer for q in seen.repository.queries))

    def reproduces(self, row: RowKey, answer: QueryResult) -> bool:
        """Whether the experiment that gave `answer` reproduces the user's figures for the query `row`.

        The experiment's other queries are compared too. A tool may print a counter in each answer, such as "tokens
        saved so far", and one query alone cannot tell the tokens that this adds from a real change.
        """
        trial = self.trial_of(answer)
        repos = dict.fromkeys(repo for repo, _ in self.keys) if self.needs_whole_runs else [trial.repo]
        trials = tuple(trial._replace(repo=repo) for repo in repos)
        if not all(wanted in self._runner.outcomes for wanted in trials):
            return False
        if trials not in self._verdicts:
            self._verdicts[trials] = self.agreement(self._run.table, trials)
        return holds_for(self.keys[row], self._verdicts[trials])

    def agreement(self, table: RunFigures, trials: Iterable[Trial]) -> dict[Key, bool]:
        """Whether the figures in `table` agree with those of the experiment runs `trials`, for each query and total.

        `table` is the user's or the reference's. If the tool prints a timing or a running counter in its answers, token
        counts may differ by as much as those can add. The user's totals get no such allowance for a counter, because so
        loose a match would not show that the experiment reproduced their run.
        """
        repositories = [self._runner.outcomes[trial].repository for trial in trials]
        derive_figures(result := structs.replace(self._runner.probe(()), repositories=repositories))
        measured = run_of(result, self._reference.table).table
        is_whole = {repo for repo, _ in self.keys} <= {repository.id for repository in repositories}
        pairs = [pair for pair in pair_up(table, measured).pairs if pair.key.repo or is_whole]
        matches, is_report = match_pairs(pairs, measured.volatile), table is self._run.table
        loose = [
            match.pair.key for match in matches if not match.pair.key.query and "counter" in match.repeats
        ]
        return {
            match.pair.key: match.agrees and not (is_report and match.pair.key in loose) for match in matches
        }


def holds_for(key: Key, agreement: dict[Key, bool]) -> bool:
    """Whether experiments reproduced a report's figures for `key`: a query, a repository or the whole run.

    `agreement` has True or False for each row that was compared. The row `key` and those within it must all be True. If
    none of them was compared, the totals that contain `key` decide.
    """
    parts = [agrees for other, agrees in agreement.items() if other == key or key.contains(other)]
    totals = [agrees for other, agrees in agreement.items() if other.contains(key)]
    return all(parts or totals or [False])


def replay_finding(finding: Finding, runner: ExperimentRunner) -> None:
    """Runs experiments to reproduce the rows in which a user's report differs, and adds the causes to `finding`."""
    finding.replayed = True
    for judged_run in (judged_run for judged_run in finding.runs if judged_run.has_differences):
        if judged_run.pair and finding.reference.result:
            comparison = Comparison(finding.reference.result, [judged_run.pair], against_reference=True)
            experiment, same = Experiment(comparison, runner), runner.comparer.same_answer
            comparison = with_evidence(comparison, [experiment.run()])
            controls = {tried.search.key: tried.search.answer_if_any() for tried in experiment.rows}
            tested = {(row.repo, row.query): row for row in comparison.rows}
            for judged in (judged for judged in judged_run.rows if not judged.is_edited):
                judged.row = row = tested[judged.row.repo, judged.row.query]
                if (control := controls.get((row.repo, row.query))) and row.base and row.other:
                    judged.is_stale = same(control, row.other) and not same(control, row.base)
            finding.experiments += comparison.notes
        else:
            finding.experiments += _replay_figures(judged_run, finding.reference, runner)


def _replay_figures(run: JudgedRun, reference: ReportedRun, runner: ExperimentRunner) -> list[str]:
    matcher = FigureMatcher(runner, run.run, reference)
    judged = {
        Key(judged_row.row.repo, judged_row.row.query): judged_row
        for judged_row in run.rows
        if judged_row.outcome != "not-comparable"
    }
    within = {
        key: [row for row, at in matcher.keys.items() if key == at or key.contains(at)] for key in judged
    }
    if not (rows := [*dict.fromkeys(row for part in within.values() for row in part)]):
        problem = f"{runner.plan.suite.path}: has none of the report's queries."
        raise InputError(problem, "Name the right one with --suite.")
    version = reference.version or runner.probe(()).tool.version or ""
    indicated, others, notes = _candidates(run, runner.plan.tool, version)
    base = None if matcher.needs_whole_runs else reference.result
    found = replay(runner, rows, matcher.reproduces, [*indicated, *others], base, indicated)
    controls = [*dict.fromkeys(matcher.trial_of(row.control) for row in found.rows.values() if row.control)]
    # Run every repository with the changes that were found, to check them against the whole report.
    changed = [Trial(control.repo, runner.setup(control.setup, found.changes)) for control in controls]
    runner.run(changed)
    as_published = matcher.agreement(reference.table, controls)
    as_unchanged = matcher.agreement(run.run.table, controls)
    as_reported = matcher.agreement(run.run.table, changed)
    # A report comes from one machine: what explains one row must not move a row that agreed.
    broken = any(judged[key].outcome == "reproduced" and not holds_for(key, as_reported) for key in judged)
    if found.changes and broken:
        changes = describe(found.changes)
        notes.append(f"{changes} gives some of the reported figures, but moves others that agree.")
    untested = 0
    for key, judged_row in judged.items():
        if judged_row.outcome == "unexplained" and holds_for(key, as_published):
            # Experiments measure no baselines, and so cannot account for a ratio.
            is_open = broken or any(odd.measure in (*RATIOS, *REDUCTIONS) for odd in judged_row.differences)
            parts = [found.rows[row] for row in within[key]]
            _conclude(judged_row, parts, runner, not is_open and holds_for(key, as_reported))
        elif judged_row.outcome == "unexplained":
            judged_row.is_stale = holds_for(key, as_unchanged) and not runner.flaky
            untested += not judged_row.is_stale
    if untested and controls:
        notes.append(
            f"Unchanged, this machine does not give the reference's figures in {untested} of the rows, so no cause "
            "is claimed there. Name the reference's release with `--tool NAME@VERSION`, or a `--platform` like its."
        )
    return [*notes, *found.notes]


def _conclude(judged: JudgedRow, parts: list[Replayed], runner: ExperimentRunner, is_given: bool) -> None:
    """Updates one row of a user's report with the causes that experiments confirmed or ruled out.

    `parts` holds the experiments' outcome for each query in the row. `is_given` says that the changed conditions
    reproduced the user's figures for the row.
    """
    row, is_explained = judged.row, is_given and any(part.needs for part in parts)
    tested: dict[str, Cause] = {}
    for cause in (cause for part in parts for cause in part.causes):
        holds = cause.name == "flaky" or (is_explained and cause.proof != "ruled-out")
        if cause.proof == "ruled-out":
            holds = all((cause.name, cause.proof) in {(c.name, c.proof) for c in p.causes} for p in parts)
        if holds:
            tested.setdefault(cause.name, cause)
    judged.has_rivals = is_explained and any(part.has_rivals for part in parts)
    untested = [cause for cause in row.causes if not is_explained and cause.name not in tested]
    judged.row = row = replace(row, causes=[*tested.values(), *untested])
    if is_explained and row.query and parts[0].control and parts[0].measured:
        limit, tolerance = runner.plan.suite.suite.limit, runner.plan.tool.tool.score_tolerance
        replayed = judge(parts[0].control, parts[0].measured, limit, tolerance, row.platform, row.repo)
        replayed = replace(replayed, fields=list(dict.fromkeys(row.fields + replayed.fields)), inferred=True)
        judged.row = replace(replayed, query=row.query, causes=row.causes, base=row.base, other=row.other)


def _candidates(
    judged_run: JudgedRun, tool: ToolFile, control_version: str
) -> tuple[list[Change], list[Change], list[str]]:
    """Chooses the conditions and tool releases to try in experiments, to reproduce a user's figures.

    Returns those that the user's report points to, the other ones (likeliest first), and notes on any that cannot be
    tried.
    """
    stated = judged_run.run.stated
    suspects = {cause.name for judged in judged_run.rows for cause in judged.row.causes}
    indicated = [pair for pair in (("line-endings", "crlf"), ("git", "absent")) if pair[0] in suspects]
    versions = [version for version in stated.versions if version != control_version]
    notes: list[str] = []
    try:
        stated_releases = [
            change(tool, RELEASE, commit_stated(tool, version) or version) for version in versions
        ]
        # A checkout has commits in place of releases.
        near = [] if work_tree_of(tool) else neighbouring_releases(tool, [*versions, control_version])
        neighbours = [change(tool, RELEASE, release) for release in near]
    except InputError:
        stated_releases, neighbours = [], []
        notes += ["Other releases were not tried: the tool's definition cannot choose one."] * bool(versions)
    others = [*neighbours, *(change(tool, *pair) for pair in _USUAL_ON.get(stated.os, ())), *guesses(tool)]
    pointed_to = [*stated_releases, *(change(tool, *pair) for pair in indicated)]
    # Skip the cause "counter": comparing figures allows for one already, and as an experiment it could wrongly
    # explain a single altered row.
    return pointed_to, [other for other in others if other.cause != "counter"], notes
