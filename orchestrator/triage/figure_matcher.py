"""Sets a report's figures against what an experiment measured."""

from collections.abc import Iterable

from msgspec.structs import replace

from orchestrator.explain.runner import ExperimentRunner, RowKey, Trial
from orchestrator.results.metrics import derive_figures
from orchestrator.results.model import QueryResult
from orchestrator.suites.model import Suite
from orchestrator.triage.figures import Key, RowNames, RunFigures
from orchestrator.triage.matching import match_pairs
from orchestrator.triage.pairing import pair_up
from orchestrator.triage.report import Statement
from orchestrator.triage.runs import ReportedRun, run_of


def keys_in(suite: Suite, reference: RunFigures) -> dict[RowKey, Key | None]:
    """The name in the reference of each of the suite's queries."""
    key_of, rows = RowNames(reference, ()).key_of, ((r.id, q) for r in suite.repositories for q in r.queries)
    return {(r, q.id): key_of(Statement("the suite", repo=r, query=q.text, query_id=q.id)) for r, q in rows}


class FigureMatcher:
    """Tells whether experiments gave a report's figures. `keys` gives the suite's queries their names there."""

    def __init__(self, runner: ExperimentRunner, run: ReportedRun, reference: ReportedRun) -> None:
        self._runner, self._run, self._reference = runner, run, reference
        named = keys_in(runner.plan.suite.suite, reference.table)
        self.keys = {row: key for row, key in named.items() if key}
        self._verdicts: dict[tuple[Trial, ...], dict[Key, bool]] = {}

    @property
    def needs_whole_runs(self) -> bool:
        """Whether the report has nothing finer than a total over all repositories."""
        return not any(key.repo and entry.holds_a_result for key, entry in self._run.table.entries.items())

    def trial_of(self, answer: QueryResult) -> Trial:
        outcomes = self._runner.outcomes.items()
        return next(trial for trial, seen in outcomes if any(q is answer for q in seen.repository.queries))

    def reproduces(self, row: RowKey, answer: QueryResult) -> bool:
        """A row is judged with the rest of its run: only that tells a counter from a change."""
        trial = self.trial_of(answer)
        repos = dict.fromkeys(repo for repo, _ in self.keys) if self.needs_whole_runs else [trial.repo]
        trials = tuple(trial._replace(repo=repo) for repo in repos)
        if not all(each in self._runner.outcomes for each in trials):
            return False
        if trials not in self._verdicts:
            self._verdicts[trials] = self.agreement(self._run.table, trials)
        return holds_for(self.keys[row], self._verdicts[trials])

    def agreement(self, table: RunFigures, trials: Iterable[Trial]) -> dict[Key, bool]:
        """Which figures of `table` the runs give. A total must be exact but for the clock, or it proves little."""
        repositories = [self._runner.outcomes[trial].repository for trial in trials]
        derive_figures(result := replace(self._runner.probe(()), repositories=repositories))
        measured = run_of(result, self._reference.table).table
        is_whole = {repo for repo, _ in self.keys} <= {repository.id for repository in repositories}
        pairs = [pair for pair in pair_up(table, measured).pairs if pair.key.repo or is_whole]
        matches, is_report = match_pairs(pairs, measured.volatile), table is self._run.table
        loose = [each.pair.key for each in matches if not each.pair.key.query and "counter" in each.repeats]
        return {each.pair.key: each.agrees and not (is_report and each.pair.key in loose) for each in matches}


def holds_for(key: Key, agreement: dict[Key, bool]) -> bool:
    """Whether the figures for `key` agree: its own, or else those of its parts, or else its totals."""
    parts = [agrees for other, agrees in agreement.items() if other == key or key.contains(other)]
    totals = [agrees for other, agrees in agreement.items() if other.contains(key)]
    return all(parts or totals or [False])
