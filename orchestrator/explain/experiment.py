"""Tests by experiment why the rows of a comparison differ."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from orchestrator.compare.evidence import DIFFERING, RowEvidence, is_worth_testing
from orchestrator.compare.evidence_store import StoredEvidence, bound_to
from orchestrator.compare.model import Cause, Comparison, Pair
from orchestrator.conditions.base import Change, Observation, describe
from orchestrator.conditions.differences import differences
from orchestrator.conditions.registry import WALK
from orchestrator.explain.cause_search import CauseSearch
from orchestrator.explain.flakiness import flaky_note, search_for_flakiness, why_flaky
from orchestrator.explain.following_leads import LeadSearch, Reachable, with_leads
from orchestrator.explain.investigation import REPEATS
from orchestrator.explain.locate import with_walk_orders_located
from orchestrator.explain.other_platform import try_on_other_platform
from orchestrator.explain.row_experiment import RowExperiment
from orchestrator.explain.runner import ExperimentRunner
from orchestrator.explain.statement import statement, walk_token_range
from orchestrator.explain.unrecorded import guess_unrecorded_conditions
from orchestrator.results.model import Result
from orchestrator.text import count_of


def _observation(result: Result, repo: str) -> Observation:
    return Observation(
        result, next(repository for repository in result.repositories if repository.id == repo)
    )


class Experiment:
    """Reruns the tool under changed conditions to find the cause of each differing row of a comparison.

    With `walk_only`, only walk order is tested. `locate` also finds the lines of the tool that list the folders.
    `there` is a runner on the other side's platform, for the rows that stay unexplained. `reachable` holds runners on
    the platforms of the base and the other side, to record the traces that their results lack.
    """

    def __init__(
        self,
        comparison: Comparison,
        runner: ExperimentRunner,
        *,
        walk_only: bool = False,
        locate: bool = False,
        there: ExperimentRunner | None = None,
        reachable: Reachable = (None, None),
    ) -> None:
        self._locate, self._there, self._reachable = locate, there, reachable
        self._lead_searches: list[LeadSearch] = []
        self._comparison, self._runner, self._walk_only = comparison, runner, walk_only
        self._refusals: dict[str, None] = {}
        self.rows = [experiment for pair in comparison.pairs for experiment in self._rows_of(pair)]

    def _rows_of(self, pair: Pair) -> Iterator[RowExperiment]:
        rows = defaultdict(list)
        for row in filter(is_worth_testing, pair.rows):
            rows[row.repo].append(row)
        for repo, differing in rows.items():
            base, other = (_observation(result, repo) for result in (self._comparison.base, pair.result))
            made = differences(base, other, self._runner.plan.tool)
            self._refusals.update(dict.fromkeys(made.refusals))
            tried = [
                difference
                for difference in made.found
                if difference.condition.name == WALK or not self._walk_only
            ]
            control = [c for c in made.control if not (self._walk_only and c.condition.is_intrusive)]
            # Even if no condition differs, repeating the base's run may show that the tool is flaky.
            for row in (
                differing
                if tried or all(difference.condition.is_intrusive for difference in made.found)
                else ()
            ):
                if row.verdict != "same" or any(
                    difference.condition.cause == "counter" for difference in tried
                ):
                    search = CauseSearch(self._runner, (repo, row.query), control, may_pair=True)
                    yield RowExperiment(row, search, tried, is_thorough=not self._walk_only)

    def _test_rows(self) -> list[RowEvidence] | None:
        """Looks for each differing row's cause, and returns the evidence for each, or None if the tool is flaky.

        It tries the conditions in which the results differ, then differences between the runs' traces, then guesses.
        """
        runner, tests = self._runner, [experiment.test for experiment in self.rows]
        found = runner.run_searches(tests)
        if (
            found is None
            or self._walk_only
            or not (unexplained := [experiment for experiment in self.rows if experiment.is_open])
        ):
            return found
        groups = [
            (pair, self._lead_search(pair, repo))
            for pair in self._comparison.pairs
            for repo in dict.fromkeys(
                experiment.row.repo for experiment in unexplained if experiment.row.platform == pair.name
            )
        ]
        self._lead_searches = [leads for _, leads in groups]
        for leads in self._lead_searches:
            leads.follow()
        search_for_flakiness(
            runner, [experiment.search.trial() for experiment in unexplained if experiment.is_open]
        )
        for pair, leads in groups:
            if (
                still_open := [experiment for experiment in leads.experiments if experiment.is_open]
            ) and not runner.flaky:
                repo = still_open[0].row.repo
                rows = [row for row in pair.rows if row.repo == repo and row.verdict in ("same", *DIFFERING)]
                with leads.checking_guesses():
                    guess_unrecorded_conditions(still_open, rows, *leads.sides)
        return runner.run_searches(tests)

    def _lead_search(self, pair: Pair, repo: str) -> LeadSearch:
        own = [
            experiment
            for experiment in self.rows
            if (experiment.row.platform, experiment.row.repo) == (pair.name, repo) and experiment.is_open
        ]
        sides = _observation(self._comparison.base, repo), _observation(pair.result, repo)
        return LeadSearch(own, sides, self._reachable)

    def plan(self) -> list[str]:
        """Lines that say which experiments will run, and about how many runs they take.

        Also sets the progress total.
        """
        runner = self._runner
        sets: dict[str, set[tuple[Change, ...]]] = defaultdict(set)
        for experiment in self.rows:
            sets[experiment.row.repo].add(experiment.changes)
        lines = [
            f"Plan: test {count_of(len(self.rows), 'row')} on {runner.platform.name}. A proof takes {REPEATS} runs "
            f"as the base was and {REPEATS} with the change, which the rows of a repository share; at most "
            f"{count_of(runner.budget, 'run')} of each."
        ]
        runner.pace.total = 0
        for repository in self._comparison.base.repositories:
            if repository.id not in sets:
                continue
            tried, milliseconds = sets[repository.id], repository.timing.cold_index_ms
            # Assuming one cause: the repeats that prove it, the bisection, and a run of the rest without it.
            runs = REPEATS + sum(REPEATS + (len(c) > 1) * (len(c).bit_length() + 2) for c in tried if c)
            runner.pace.total += min(runner.budget, runs)
            seconds = f" of about {milliseconds / 1000:.1f} s to index" if milliseconds else ""
            changes = (
                describe({change for change_set in tried for change in change_set})
                or "no recorded condition differs"
            )
            lines.append(f"{repository.id}: about {min(runner.budget, runs)} runs{seconds}; {changes}")
        return [*lines, *self._refusals]

    def run(self) -> StoredEvidence:
        runner, notes = self._runner, list(self._refusals)
        for line in self.plan():
            runner.say(line)
        results = self._comparison.results
        timed = [(r.id, query.id) for result in results for r, query in result.rows() if query.is_flaky]
        found = None if timed else self._test_rows()
        if found is not None:
            found = with_leads(self._lead_searches, self.rows, found)
            notes += dict.fromkeys(note for search in self._lead_searches for note in search.notes)
        if found is not None and self._locate:
            found = with_walk_orders_located(runner, self.rows, found)
        if found is not None and self._there is not None:
            self._there.probe()
            tested = zip(self.rows, found, strict=True)
            base = self._comparison.base.environment
            found = runner.run_searches(
                [partial(try_on_other_platform, *row, self._there, base) for row in tested]
            )
            notes.append(self._there.cost())
        if found is None:
            runner.run(
                experiment.search.trial(attempt=n)
                for n in range(REPEATS * (not timed))
                for experiment in self.rows
            )
            in_rounds = {
                experiment.search.key: experiment.search.trial().setup
                for experiment in self.rows
                if experiment.search.key in timed
            }
            unsteady = {} if self._walk_only else {**in_rounds, **runner.flaky}
            reasons, why = why_flaky(runner, unsteady)
            notes.append(flaky_note(next(iter(timed or runner.flaky)), why))
            found = [
                RowEvidence(causes=[*self._flaky_causes(experiment), *reasons.get(experiment.search.key, ())])
                for experiment in self.rows
            ]
        else:
            notes += [*self._about_the_control(), *self._token_range(), *self._to_publish()]
        rows = [(experiment.row, evidence) for experiment, evidence in zip(self.rows, found, strict=True)]
        return bound_to(self._comparison, rows, [*notes, runner.cost()])

    def _flaky_causes(self, experiment: RowExperiment) -> list[Cause]:
        return [cause for cause in experiment.row.causes if cause.name == "flaky"] or [
            experiment.search.flaky_cause()
        ]

    def _about_the_control(self) -> list[str]:
        tested = [
            experiment
            for experiment in self.rows
            if experiment.row.verdict != "same" and experiment.investigation.flaky_under is None
        ]
        untested = [experiment.search for experiment in tested if not experiment.investigation.is_controlled]
        if not untested:
            return []
        rows = count_of(len(untested), "row")
        text = f"The control did not reproduce the base in {rows}, so no cause is proved there."
        if untested[0].answer_if_any() is None:
            return [text]
        ours, theirs = untested[0].observation().result.tool, self._comparison.base.tool
        facts = ("version", "definition_sha256")
        if ours.has_other_files(theirs) or any(
            getattr(theirs, fact) not in (None, getattr(ours, fact)) for fact in facts
        ):
            return [f"{text} The tool here is not the one that the base measured: name that one with --tool."]
        return [f"{text} Run the experiments on a platform like the base's."]

    def _token_range(self) -> list[str]:
        """A note on how far walk order alone moved the suite's stable tokens, if that was measured."""
        moves: dict[str, dict[str, int]] = defaultdict(dict)
        for experiment in self.rows:
            trials = [
                experiment.search.trial(made)
                for made in ((), [c for c in experiment.investigation.needed if c.key == WALK])
            ]
            runs = [self._runner.outcomes[t].repository for t in set(trials) if t in self._runner.outcomes]
            if len(runs) == 2 and all(run.is_whole and run.usage.stable_tokens is not None for run in runs):
                before, after = (self._runner.outcomes[t].repository.usage.stable_tokens or 0 for t in trials)
                moves[experiment.row.platform][experiment.row.repo] = after - before
        total = self._comparison.base.usage.stable_tokens
        if total is None or not moves:
            return []
        return [walk_token_range([total, *(total + sum(by_repo.values()) for by_repo in moves.values())])]

    def _to_publish(self) -> list[str]:
        """A note with a sentence to publish beside the figures, saying under which conditions they reproduce.

        The list is empty unless the whole suite was measured and every differing row was reproduced.
        """
        comparison = self._comparison
        explained = [
            experiment
            for experiment in self.rows
            if experiment.row.verdict != "same" and experiment.investigation.confirmed
        ]
        differing = sum(row.verdict != "same" for row in comparison.rows)
        if (
            not comparison.pairs
            or len(explained) < differing
            or any(result.shard for result in comparison.results)
        ):
            return []
        labels = ", ".join(dict.fromkeys(result.platform.label for result in comparison.results))
        needed = [change for experiment in explained for change in experiment.investigation.needed]
        others, is_exact = comparison.results[1:], all(experiment.is_exact for experiment in explained)
        text = statement(comparison.base, f"on {labels}", needed, others, tokens_too=is_exact)
        return [f"If you publish these figures, say: {text}"]
