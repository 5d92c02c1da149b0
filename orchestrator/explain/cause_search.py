"""Runs one row's experiments, and turns what they show into causes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from orchestrator.compare.model import Cause, Tried
from orchestrator.conditions.base import Change, Observation, describe
from orchestrator.conditions.differences import Difference
from orchestrator.conditions.registry import BUILTIN, WALK
from orchestrator.explain.investigation import Investigation, Unmeasured
from orchestrator.explain.runner import ExperimentRunner, RowKey, Trial
from orchestrator.results.model import QueryResult

Changes = tuple[Change, ...]


@dataclass
class CauseSearch:
    """Runs one query under changed conditions, to find out why its row differs.

    Each run is made when it is first asked for. `control` holds the conditions that make this machine imitate the base.
    With `may_pair`, the final repeats that confirm a cause may run at the same time.
    """

    runner: ExperimentRunner
    key: RowKey
    control: Sequence[Change]
    platform: ExperimentRunner | None = None
    may_pair: bool = False

    def trial(self, changes: Iterable[Change] = (), attempt: int = 0, *, is_deep: bool = False) -> Trial:
        setup = (self.platform or self.runner).setup(self.control, changes)
        return Trial(self.key[0], setup, attempt, is_deep, platform=self.platform)

    def observation(self, changes: Iterable[Change] = ()) -> Observation:
        return self.runner.outcome(self.trial(changes))

    def answer(self, changes: Changes = (), attempt: int = 0, *, is_deep: bool = False) -> QueryResult:
        return self._answer_in(self.trial(changes, attempt, is_deep=is_deep))

    def answers_side_by_side(self, runs: Sequence[tuple[Changes, int]]) -> list[QueryResult] | None:
        """Makes several runs of the tool at the same time, and returns this query's answer from each.

        Each of `runs` is the conditions to change and a number that tells repeats of the same run apart. If they may
        not run at the same time, as on a machine with one core, it runs nothing and returns None.
        """
        trials = [self.trial(changes, attempt)._replace(is_paired=True) for changes, attempt in runs]
        if not self.may_pair or self.platform or not self.runner.can_pair(trial.setup for trial in trials):
            return None
        self.runner.run(trials)
        return list(map(self._answer_in, trials))

    def _answer_in(self, trial: Trial) -> QueryResult:
        repository = self.runner.outcome(trial).repository
        query = next((answer for answer in repository.queries if answer.id == self.key[1]), None)
        if query is None or query.error is not None:
            reason = (query and query.error) or repository.error or "The suite has no such query."
            raise Unmeasured(reason, repository.not_run or "broke")
        return query

    def answer_if_any(self, changes: Changes = (), *, is_deep: bool = False) -> QueryResult | None:
        try:
            return self.answer(changes, is_deep=is_deep)
        except Unmeasured:
            return None

    def failure(self, changes: Changes = ()) -> str | None:
        """The error that the tool gives for this query under the conditions `changes`, or None if it answers."""
        try:
            self.answer(changes)
        except Unmeasured as error:
            return str(error)
        return None

    def command(self, changes: Iterable[Change]) -> str:
        return (self.platform or self.runner).command(self.trial(changes).setup)

    @property
    def other_walks(self) -> list[Change]:
        """The walk orders to try in an experiment: reversed and sorted, except one already used to imitate the base.

        These two are enough: for any two tied files, one of the orders lists them the opposite way to the base.
        """
        walks = (Change(BUILTIN[WALK], order) for order in ("reversed", "sorted"))
        return [walk for walk in walks if walk not in self.control]

    def flaky_cause(self, investigation: Investigation[Change] | None = None) -> Cause:
        """Builds the cause "flaky" for this row: the tool answers differently from one run to the next.

        It is confirmed only if two runs under the same conditions disagreed on this very row, either in `investigation`
        or in any other experiment so far.
        """
        setup = self.runner.flaky.get(self.key)
        if investigation is not None and investigation.flaky_under is not None:
            setup = self.trial(investigation.flaky_under).setup
        if setup is None:
            return Cause("flaky", detail="the tool disagrees with itself on other rows")
        under = describe(setup.difference(self.control)) or "the control"
        return Cause("flaky", "confirmed", f"two runs of {under} differ", self.runner.command(setup))

    def _without_effect(self, change: Change, made: Changes) -> str | None:
        """Checks that an experiment really set the condition in `change`. Returns why it did not, or None if it did.

        Two runs are checked: the one that imitates the base, and the one with all the changes `made`.
        """
        asked = [(imitated, ()) for imitated in self.control if imitated.key == change.key] + [(change, made)]
        if default := change.condition.default if len(asked) == 1 else None:
            asked.append((Change(change.condition, default), ()))
        reasons = (c.condition.without_effect(c.value, self.observation(run)) for c, run in asked if c.value)
        return next(filter(None, reasons), None)

    def _tried(
        self, change: Change | None, investigation: Investigation[Change], made: Changes
    ) -> Tried | None:
        """What changing one suspected condition (`change`) did to the query's ranking, going by the runs made so far.

        "no-effect" means nothing, and "moved" that it changed but did not reproduce the difference. "inconclusive"
        means that the runs do not show whether the change alone reproduces it. None if the base could not be
        reproduced, or if there is no answer from a run with `change` alone or with all the suspected changes together
        (`made`).
        """
        if change is None or not investigation.is_controlled:
            return None
        answers = (
            self.answer_if_any(changes)
            for changes in ((change,), made)
            if self.trial(changes) in self.runner.outcomes
        )
        if (answer := next(filter(None, answers), None)) is None:
            return None
        if change not in investigation.tried_in_vain:
            return "inconclusive"
        # It was only tried in a group, which the bisection discarded.
        if self.trial([change]) not in self.runner.outcomes:
            return "no-effect"
        return "no-effect" if self.runner.comparer.same_ranking(self.answer(), answer) else "moved"

    def _cause(self, difference: Difference, investigation: Investigation[Change], made: Changes) -> Cause:
        condition, detail, change, obstacle = difference
        if found := next((changes for changes in investigation.confirmed if change in changes), None):
            return Cause(condition.cause, "confirmed", detail, self.command(found))
        if change is not None and investigation.is_controlled and self.answer_if_any(made):
            obstacle = self._without_effect(change, made)
        elif change is not None and change in investigation.tried_in_vain:
            obstacle = self._without_effect(change, (change,))
        if obstacle:
            return Cause(condition.cause, detail=f"{detail}; untested. {obstacle}")
        if change not in investigation.ruled_out:
            return Cause(condition.cause, detail=detail, tried=self._tried(change, investigation, made))
        return Cause(condition.tried, "ruled-out", detail, self.command(investigation.confirmed[0]))

    def causes(self, differences: Sequence[Difference], investigation: Investigation[Change]) -> list[Cause]:
        made = tuple(difference.change for difference in differences if difference.change)
        causes = [self._cause(difference, investigation, made) for difference in differences]
        # All options share one cause's name, so it is not ruled out while any of them is still a suspect.
        standing = {cause.name for cause in causes if cause.proof != "ruled-out"}
        return [cause for cause in causes if cause.proof != "ruled-out" or cause.name not in standing]

    def rule_out_walk_order(self, found: Changes, reproduces: Callable[[QueryResult], bool]) -> list[Cause]:
        """Tests whether walk order can be ruled out, once the changed conditions `found` reproduce a differing row.

        If they reproduce it in other walk orders too, returns a list with walk order as a ruled-out cause, and
        otherwise an empty list. Walk order is the usual suspect even where both sides recorded the same order.
        """
        answers = [self.answer_if_any((*found, walk)) for walk in self.other_walks]
        if not all(answer is not None and reproduces(answer) for answer in answers):
            return []
        detail = f"tried {' and '.join(str(walk.value) for walk in self.other_walks)}"
        return [Cause(WALK, "ruled-out", detail, self.command((*found, self.other_walks[0])))]
