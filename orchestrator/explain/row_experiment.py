"""Testing the causes of one row that two results give differently."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from orchestrator.compare.evidence import MAY_BE_TIES, RowEvidence
from orchestrator.compare.model import Cause, Row
from orchestrator.conditions.base import Change
from orchestrator.conditions.differences import Difference
from orchestrator.conditions.registry import WALK
from orchestrator.explain.cause_search import CauseSearch, Changes
from orchestrator.explain.comparer import Alike
from orchestrator.explain.investigation import REPEATS, Evidence, investigate
from orchestrator.explain.tie_tests import tie_evidence


@dataclass
class RowExperiment:
    """`is_thorough` is false where only some of the differences are tried, as in a matrix.

    After `test`, `evidence` is what was proved, and `is_exact` whether that covers the payload too.
    """

    row: Row
    search: CauseSearch
    differences: Sequence[Difference]
    is_thorough: bool = True
    evidence: Evidence[Change] = field(default_factory=Evidence)
    is_exact: bool = False

    @property
    def changes(self) -> Changes:
        return tuple(each.change for each in self.differences if each.change)

    def _levels(self) -> list[Alike]:
        """The measures by which the sides differ, from the strictest that the control and the changes meet."""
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
        evidence, search, name = self.evidence, self.search, self.search.runner.platform.name
        if evidence.confirmed:
            return (
                ""
                if self.is_exact
                else "The hits and scores were reproduced, and the rest of the payload was not."
            )
        if search.answer_if_any() is None:
            return f"Not tested: the control could not run. {evidence.obstacle}"
        if evidence.obstacle:
            return f"Unexplained: an experiment could not run. {evidence.obstacle}"
        if not evidence.is_controlled:
            return f"Not tested: set up as the base was, {name} does not give the base's answer."
        if not self.is_thorough:
            return "Walk order alone does not explain it; `samerun explain` tests the other conditions."
        return "" if self.row.verdict == "same" else "Unexplained: no recorded condition reproduces it."

    def _causes(self, alike: Alike) -> list[Cause]:
        assert self.row.other is not None
        causes = self.search.causes(self.differences, self.evidence)
        if (
            self.is_thorough
            and self.is_exact
            and all(each.condition.name != WALK for each in self.differences)
        ):
            causes += self.search.walk_acquittal(self.evidence.confirmed[0], partial(alike, self.row.other))
        suspects = [Cause(each.condition.cause, detail=each.detail) for each in self.differences]
        proved = {cause.name for cause in causes if cause.proof == "confirmed"}
        causes += [cause for cause in self.row.causes if cause not in suspects and cause.name not in proved]
        return sorted(causes, key=lambda cause: ("confirmed", "consistent", "ruled-out").index(cause.proof))

    def test(self) -> RowEvidence:
        """To be called through `runner.settle`."""
        row, search = self.row, self.search
        assert row.base is not None and row.other is not None
        if not (levels := self._levels()):
            return RowEvidence(causes=row.causes)
        for alike in levels:
            self.evidence = investigate(
                search.answer,
                self.changes,
                is_control=partial(alike, row.base),
                reproduces=partial(alike, row.other),
                same=alike,
                controls=REPEATS * (1 + self.is_thorough),
            )
            # A clock that the definition does not declare leaves the hits to be tested.
            if self.evidence.flaky_under is None:
                break
        else:
            return RowEvidence(causes=[search.flaky_cause(self.evidence)])
        self.is_exact = bool(self.evidence.confirmed) and alike != search.runner.comparer.same_ranking
        if not self.is_exact:  # What the hits did not need, the payload may.
            self.evidence = replace(self.evidence, ruled_out=[])
        found = RowEvidence(causes=self._causes(alike), note=self._note())
        if row.verdict in MAY_BE_TIES and self.evidence.is_controlled:
            walk = next((c for c in self.changes if c.key == WALK and c not in self.evidence.ruled_out), None)
            found.ties = tie_evidence(search, row, walk, self.evidence)
        return found
