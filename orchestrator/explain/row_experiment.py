"""Tests why one query has different answers in two results."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from orchestrator.compare.evidence import MAY_BE_TIES, RowEvidence, TieEvidence
from orchestrator.compare.model import Cause, CheckOutcome, Row, likeliest_first
from orchestrator.conditions.base import Change
from orchestrator.conditions.differences import Difference
from orchestrator.conditions.registry import BUILTIN, RELEASE, WALK
from orchestrator.explain.cause_search import CauseSearch, Changes
from orchestrator.explain.comparer import Alike
from orchestrator.explain.investigation import (
    REPEATS,
    Investigation,
    Unmeasured,
    changes_with_effect,
    investigate,
)
from orchestrator.results.model import QueryResult


def _whole_answer(search: CauseSearch, row: Row, changes: Changes = ()) -> QueryResult:
    """Runs the query with the conditions `changes`, and returns its answer with the hits past the suite's limit.

    Those are needed to notice a tool that indexes only so many files. Raises Unmeasured if the search for them failed.
    """
    answer = search.answer(changes)
    if answer.ranking is None and row.base is not None and row.base.ranking is not None:
        raise Unmeasured("The search past the limit failed.")
    return answer


def _moved_with(search: CauseSearch, row: Row, walk: Change) -> str | None:
    """Reruns a query in the walk order `walk`, and describes any effect beyond reordering tied hits, or returns None.

    An example is "the tool indexes other files".
    """
    comparer = search.runner.comparer
    control, answer = _whole_answer(search, row), _whole_answer(search, row, (walk,))
    if BUILTIN["file-set"].difference(search.observation(), search.observation([walk])):
        return "the tool indexes other files"
    movement = comparer.candidates_moved(control, answer)
    if movement and comparer.candidates_moved(control, search.answer(is_deep=True)):
        raise Unmeasured("The candidates past the limit change from run to run.", "flaky")
    return movement


def _look_for_a_cap(search: CauseSearch, row: Row, walk: Change) -> str | None:
    """Tests whether walk order changes which hits the tool finds, as it does if only the first N files are indexed.

    Returns a description of what changed, or None. `walk` is the other side's order. Raises Unmeasured if failed or
    flaky runs leave that undecided.
    """
    # A cap that the tool does not report may drop the same files under both recorded orders.
    lists_files = all(search.observation(made).repository.indexed.files is not None for made in ((), (walk,)))
    obstacles = []
    for order in [walk] if lists_files else [walk, *search.other_walks]:
        try:
            if movement := _moved_with(search, row, order):
                return movement
        except Unmeasured as error:
            obstacles.append(error)
    if obstacles:
        raise max(obstacles, key=lambda error: error.outcome.state == "broke")
    return None


def _deepest(search: CauseSearch, row: Row, changes: Changes) -> tuple[QueryResult, QueryResult]:
    """Reruns both sides of a row asking for far more hits, and returns the base's answer and the other side's.

    The recorded answers are returned if they are already complete, or if the new runs do not reproduce them.
    """
    assert row.base is not None and row.other is not None
    comparer = search.runner.comparer
    if not comparer.exhaust_the_same_members(row.base, row.other):
        base, other = (search.answer_if_any(made, is_deep=True) for made in ((), changes))
        if (
            base
            and other
            and comparer.same_ranking(base, row.base)
            and comparer.same_ranking(other, row.other)
        ):
            return base, other
    return row.base, row.other


def _longer_lists(
    search: CauseSearch, row: Row, walk: Change | None, investigation: Investigation[Change]
) -> TieEvidence:
    """Asks for far more hits, to tell whether an undetermined row that was reproduced is a tie or a real change.

    `walk` is the other side's walk order, or None if the sides share one or it was ruled out.
    """
    assert row.base is not None and row.other is not None
    comparer = search.runner.comparer
    alike = comparer.same_ranking
    alone = investigate(
        search.answer,
        [walk] if walk else [],
        is_control=partial(alike, row.base),
        reproduces=partial(alike, row.other),
        same=alike,
        controls=0,
        run_together=search.answers_side_by_side,
    ).confirmed
    has_scores = comparer.has_usable_scores(row.base, row.other)
    if not alone and not has_scores:
        return TieEvidence()
    deepest = _deepest(search, row, (alone or investigation.confirmed)[0])
    if alone and (movement := comparer.candidates_moved(*deepest)):
        return TieEvidence(moved_with_walk=movement)
    if has_scores:
        deeper = comparer.row(*deepest)
        return TieEvidence(deep_verdict=deeper.verdict, deep_reason=deeper.reason, deep_ties=deeper.ties)
    return TieEvidence(same_members=comparer.exhaust_the_same_members(*deepest))


@dataclass
class Guessed:
    """The outcome, for one row, of trying conditions that the results do not record.

    `rivals` each reproduce the row, `moving` only change its answer, and `untested` could not be imitated here.
    """

    rivals: list[Cause] = field(default_factory=list)
    moving: list[Change] = field(default_factory=list)
    untested: list[str] = field(default_factory=list)


@dataclass
class RowExperiment:
    """Finds by experiment which of the `differences` in conditions between two runs make one row differ.

    `is_thorough` is false if only some differences are tried, as in a matrix. After `test`, `investigation` holds what
    was proved, and `is_exact` says whether the answer's whole text was reproduced, not only its hits. `guessed` is the
    outcome of trying conditions that the results do not record.
    """

    row: Row
    search: CauseSearch
    differences: Sequence[Difference]
    is_thorough: bool = True
    investigation: Investigation[Change] = field(default_factory=Investigation)
    is_exact: bool = False
    guessed: Guessed | None = None

    @property
    def changes(self) -> Changes:
        return tuple(difference.change for difference in self.differences if difference.change)

    @property
    def is_open(self) -> bool:
        """Whether the row was tested and is still unexplained: it differs, and has no confirmed cause."""
        is_settled = self.investigation.confirmed or self.investigation.flaky_under is not None
        return self.row.verdict != "same" and not is_settled and not self.search.failure()

    def _give_up(self, keys: Collection[str], changes: Changes) -> None:
        reason = self.search.failure(changes)
        self.differences = [
            difference._replace(change=None, obstacle=reason)
            if difference.condition.name in keys
            else difference
            for difference in self.differences
        ]

    def _drop_uninstallable_changes(self) -> None:
        """Gives up on a package or a Python that cannot be installed here, so that the rest can still be tested."""
        search = self.search
        needs = tuple(change for change in search.control if change.condition.changes_installation)
        if needs and search.failure():
            plain = replace(search, control=[change for change in search.control if change not in needs])
            if not plain.failure():
                lacking = [
                    c
                    for found in changes_with_effect(needs, lambda made: bool(plain.failure(made)))
                    for c in found
                ]
                self._give_up({change.key for change in lacking}, ())
                search = self.search = replace(
                    search, control=[c for c in search.control if c not in lacking]
                )
        needs = tuple(change for change in self.changes if change.condition.changes_installation)
        if needs and not search.failure() and search.failure(self.changes):
            for found in changes_with_effect(needs, lambda made: bool(search.failure(made))):
                self._give_up({change.key for change in found}, found)

    def _levels(self) -> list[Alike]:
        """Chooses how this row's experiment compares answers: by their whole text, by ranking only, and so on.

        Returns comparison functions, strictest first. Each tells the row's two answers apart, and finds that a rerun of
        each side matches that side's answer. If none does all that, it returns the loosest one that tells them apart,
        preferring one under which the base's rerun matches. Empty if none tells them apart.
        """
        base, other, search = self.row.base, self.row.other, self.search
        assert base is not None and other is not None
        differing = [alike for alike in search.runner.comparer.levels if not alike(base, other)]
        control = search.answer_if_any() if differing else None
        usable = [alike for alike in differing if control and alike(base, control)]
        changed = search.answer_if_any(self.changes) if usable else None
        return (
            [alike for alike in usable if changed and alike(other, changed)] or usable[-1:] or differing[-1:]
        )

    def _note(self) -> str:
        investigation, search, name = self.investigation, self.search, self.search.runner.platform.name
        if investigation.confirmed:
            return (
                ""
                if self.is_exact
                else "The hits and scores were reproduced, and the rest of the payload was not."
            )
        if search.answer_if_any() is None:
            return f"Not tested: the control could not run. {investigation.obstacle}"
        if investigation.obstacle:
            return f"Unexplained: an experiment could not run. {investigation.obstacle}"
        if not investigation.is_controlled:
            hint = self._next_step_hint()
            return f"Not tested: set up as the base was, {name} does not give the base's answer.{hint}"
        if not self.is_thorough:
            return "Walk order alone does not explain it; `samerun explain` tests the other conditions."
        return (
            ""
            if self.row.verdict == "same"
            else f"Unexplained: no recorded condition reproduces it.{self._next_step_hint()}"
        )

    def _next_step_hint(self) -> str:
        """A sentence on what the user can try next for an unexplained row.

        Empty unless samerun has already tried the conditions that the results do not record (`self.guessed`).
        """
        if (guessed := self.guessed) is None:
            return ""
        side = self.row.platform if self.investigation.is_controlled else "the base's machine"
        untested = f" Untested here: {', '.join(guessed.untested)}." if guessed.untested else ""
        if guessed.rivals:
            names = " or ".join(cause.name for cause in guessed.rivals)
            return f" Each of {names} would. Measure again on {side}, with one of them set by --vary."
        if guessed.moving:
            names = " or ".join(dict.fromkeys(change.key for change in guessed.moving))
            return f"{untested} It moves with {names}: find out what {side} has, and try that with --vary."
        if any(cause.name in ("paths", "case") and cause not in self._suspects for cause in self.row.causes):
            return (
                f"{untested} No other system can imitate what it points to: pass {side} as --other-platform."
            )
        if left := [
            difference.condition.noun
            for difference in self.differences
            if difference.obstacle or (difference.change is None and difference.condition.name == RELEASE)
        ]:
            return f"{untested} Measure both sides with the same {left[0]}, which could not be imitated."
        return (
            f"{untested} Run `samerun verify` on {side} to see what moves it there, and declare what else the tool "
            "reads under [conditions]."
        )

    @property
    def _suspects(self) -> list[Cause]:
        return [
            Cause(difference.condition.cause, detail=difference.detail) for difference in self.differences
        ]

    def _causes(self, alike: Alike) -> list[Cause]:
        assert self.row.other is not None
        causes = self.search.causes(self.differences, self.investigation)
        if (
            self.is_thorough
            and self.is_exact
            and all(difference.condition.name != WALK for difference in self.differences)
        ):
            causes += self.search.rule_out_walk_order(
                self.investigation.confirmed[0], partial(alike, self.row.other)
            )
        suspects = self._suspects
        proved = {cause.name for cause in causes if cause.proof == "confirmed"}
        others = [cause for cause in self.row.causes if cause not in suspects and cause.name not in proved]
        rivals = self.guessed.rivals if self.guessed and not self.investigation.confirmed else []
        # A cause that the row's answers point to is likelier than a condition that merely differs.
        return likeliest_first([*(replace(cause, tried="reproduced") for cause in rivals), *others, *causes])

    def test(self) -> RowEvidence:
        self._drop_uninstallable_changes()
        row, search = self.row, self.search
        assert row.base is not None and row.other is not None
        if not (levels := self._levels()):
            return RowEvidence(causes=row.causes)
        for alike in levels:
            self.investigation = investigate(
                search.answer,
                self.changes,
                is_picked=self.guessed is not None,
                is_control=partial(alike, row.base),
                reproduces=partial(alike, row.other),
                same=alike,
                controls=REPEATS * (1 + self.is_thorough),
                run_together=search.answers_side_by_side,
            )
            # A timing that the tool's definition does not declare makes the payload flaky. The next, looser
            # comparison can still test the hits.
            if self.investigation.flaky_under is None:
                break
        else:
            return RowEvidence(causes=[search.flaky_cause(self.investigation)])
        self.is_exact = bool(self.investigation.confirmed) and alike != search.runner.comparer.same_ranking
        if not self.is_exact:  # A change that the hits did not need may still affect the payload.
            self.investigation = replace(self.investigation, ruled_out=[])
        found = RowEvidence(causes=self._causes(alike), note=self._note())
        if row.verdict in MAY_BE_TIES:
            found.ties, found.walk_check = self._test_tie()
        return found

    def _test_tie(self) -> tuple[TieEvidence, CheckOutcome]:
        """Tests by experiment whether a row that looks like a tie-break is really only one.

        Returns the evidence, and whether the experiment with another walk order could be made.
        """
        row, investigation = self.row, self.investigation
        walk = next((change for change in self.changes if change.key == WALK), None)
        # If other conditions were tried too, the run that failed may not have been the walk-order one.
        if investigation.obstacle and not (investigation.is_controlled and self.is_thorough):
            outcome = investigation.obstacle.outcome
        elif not investigation.is_controlled:
            outcome = CheckOutcome("impossible", self._note())
        elif walk is None:
            outcome = CheckOutcome("impossible", "The recorded walk orders cannot be imitated.")
        else:
            outcome = CheckOutcome("made")
        try:
            if walk and investigation.is_controlled and (moved := _look_for_a_cap(self.search, row, walk)):
                return TieEvidence(moved_with_walk=moved), CheckOutcome("made")
        except Unmeasured as error:
            outcome = outcome if outcome.state == "broke" else error.outcome
        if row.verdict == "undetermined" and investigation.confirmed:
            open_walk = None if walk in investigation.ruled_out else walk
            return _longer_lists(self.search, row, open_walk, investigation), outcome
        return TieEvidence(), outcome
