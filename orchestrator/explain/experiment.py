"""Testing the causes of a comparison's rows, and writing what was proved into them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from orchestrator.compare.answers import score_tolerance
from orchestrator.compare.model import Comparison, Pair, Row
from orchestrator.explain import walk_verdicts
from orchestrator.explain.bench import Bench
from orchestrator.explain.changes import OPTION, WALK, Change, describe
from orchestrator.explain.controls import flaky_cause, run_controls
from orchestrator.explain.inquiry import Inquiry, Unmeasured, pursue
from orchestrator.explain.likeness import Alike, Likeness, indexed_the_same_files
from orchestrator.explain.recorded import Recorded, differences
from orchestrator.results.model import Indexed, QueryResult
from orchestrator.text import count_of

DIFFERING = ("same-hits", "real-change", "undetermined", "tie-break")


def is_worth_testing(row: Row) -> bool:
    return row.verdict in DIFFERING or any(cause.name == "counter" for cause in row.causes)


@dataclass
class Case:
    """A row that differs. `indexed` is what its two sides indexed."""

    row: Row
    base: QueryResult
    other: QueryResult
    indexed: tuple[Indexed, Indexed]
    inquiry: Inquiry
    has_refused_options: bool

    @property
    def is_exact(self) -> bool:
        """Whether the payload was reproduced too."""
        answer = self.inquiry.known_answer(self.inquiry.found[0]) if self.inquiry.found else None
        return answer is not None and self.inquiry.likeness.same_answer(answer, self.other)

    def choose_tests(self) -> None:
        """The levels at which both controls are the base, and the other side is not. Says why if none is."""
        inquiry, row = self.inquiry, self.row
        try:
            controls = [inquiry.answer(), inquiry.answer(attempt=1)]
        except Unmeasured as error:
            row.note = f"Not tested: the control could not run. {error}"
            return
        differing: list[Alike] = [
            alike for alike in inquiry.likeness.levels if not alike(self.base, self.other)
        ]
        inquiry.tests = [
            partial(alike, self.other)
            for alike in differing
            if all(alike(self.base, each) for each in controls)
        ]
        if inquiry.tests or not differing:
            return
        if not inquiry.likeness.same_answer(*controls):
            row.causes = [flaky_cause(inquiry)]
            return
        gives = "the other side's row" if differing[-1](controls[0], self.other) else "a third answer"
        row.note = f"Not tested: under the base's conditions, {inquiry.bench.platform.name} gives {gives}."

    def needs_other_walks(self) -> bool:
        """To rule walk order out where both sides had the same, or to expose a file cap that nothing reports."""
        may_hide_a_cap = self.row.verdict in walk_verdicts.MAY_BE_TIES and not indexed_the_same_files(
            *self.indexed
        )
        return self.inquiry.walk is None or (
            may_hide_a_cap and self.inquiry.moves((self.inquiry.walk,)) is not False
        )

    def conclude(self, *, walk_only: bool) -> None:
        inquiry, row = self.inquiry, self.row
        tested = inquiry.causes()
        replaced = {cause.name for cause in tested}
        if not walk_only and not self.has_refused_options:
            replaced.add(
                "tool-options"
            )  # Each option that differs is among the changes, under its own cause.
        row.causes = tested + [cause for cause in row.causes if cause.name not in replaced]
        if inquiry.found and not self.is_exact:
            row.note = "The hits and scores were reproduced, and the rest of the payload was not."
        elif not inquiry.found and inquiry.obstacle:
            row.note = f"Unexplained: an experiment could not run. {inquiry.obstacle}"
        elif not inquiry.found and walk_only:
            row.note = "Walk order alone does not explain it; `samerun explain` tests the other conditions."
        elif not inquiry.found and row.verdict != "same":
            row.note = "Unexplained: no recorded condition reproduces it."
        walk_verdicts.revise(row, inquiry, self.indexed)


class Experiment:
    """`files` holds the file of each result, in the order of `comparison.results`."""

    def __init__(
        self, comparison: Comparison, bench: Bench, files: Collection[Path | None], *, walk_only: bool = False
    ) -> None:
        self._comparison, self._bench, self._walk_only = comparison, bench, walk_only
        self._sides = [
            Recorded(result, bench.plan.tool, file)
            for result, file in zip(comparison.results, files, strict=True)
        ]
        self._cases = [
            list(self._cases_of(*each)) for each in zip(comparison.pairs, self._sides[1:], strict=True)
        ]
        self.cases = [case for cases in self._cases for case in cases]

    def _cases_of(self, pair: Pair, other: Recorded) -> Iterator[Case]:
        base = self._sides[0]
        likeness = Likeness(base.result.suite.limit, score_tolerance(base.result, pair.result))
        refused = any(key.startswith(OPTION) for side in (base, other) for key in side.refused)
        for row in filter(is_worth_testing, pair.rows):
            assert row.base is not None and row.other is not None
            control, changes = differences(self._bench.plan.tool, base, other, row.repo)
            if self._walk_only:
                changes = [change for change in changes if change.key == WALK]
            if row.verdict != "same" or any(change.cause == "counter" for change in changes):
                inquiry = Inquiry(self._bench, likeness, (row.repo, row.query), control, tuple(changes))
                indexed = base.repositories[row.repo].indexed, other.repositories[row.repo].indexed
                yield Case(row, row.base, row.other, indexed, inquiry, refused)

    def _suspects(self) -> Mapping[str, set[Change]]:
        suspects: dict[str, set[Change]] = defaultdict(set)
        for case in self.cases:
            suspects[case.row.repo].update(case.inquiry.changes)
        return suspects

    def plan(self) -> list[str]:
        """What is about to run, and what it costs."""
        suspects, bench = self._suspects(), self._bench
        lines = [
            f"Plan: test {count_of(len(self.cases), 'row')} on {bench.platform.name}, by running each repository "
            f"below twice as the base was, and then with changes; at most {count_of(bench.budget, 'run')} of each."
        ]
        for repo, changes in suspects.items():
            timing = self._sides[0].repositories[repo].timing
            seconds = (
                f" of about {timing.cold_index_ms / 1000:.1f} s to index" if timing.cold_index_ms else ""
            )
            likely = min(bench.budget, max(4, 3 + len(changes).bit_length()))
            lines.append(
                f"{repo}: about {likely} runs{seconds}; {describe(changes) or 'no recorded condition differs'}"
            )
        return lines + self._refusals()

    def _refusals(self) -> list[str]:
        return list(dict.fromkeys(text for side in self._sides for text in side.refused.values()))

    def run(self) -> bool:
        """False if it was interrupted. The rows then hold what had been proved, and nothing else."""
        try:
            if self.cases:
                self._run()
        except KeyboardInterrupt:
            self._comparison.notes.append("The experiments were interrupted. What had run is cached.")
            return False
        return True

    def _run(self) -> None:
        bench, notes = self._bench, self._comparison.notes
        for line in self.plan():
            bench.say(line)
        notes += self._refusals()
        if flakiness := run_controls(bench, [case.inquiry for case in self.cases]):
            notes.append(flakiness)
            for case in self.cases:
                case.row.causes = [flaky_cause(case.inquiry)]
        else:
            for cases in self._cases:
                self._test(cases)
            notes += self._about_the_control()
        notes.append(bench.cost())

    def _test(self, cases: list[Case]) -> None:
        for case in cases:
            case.choose_tests()
        testable = {case.inquiry.key: case for case in cases if case.inquiry.tests}
        inquiries = [case.inquiry for case in testable.values()]
        pursue(self._bench, inquiries, lambda each: testable[each.key].needs_other_walks(), thrifty=True)
        for case in testable.values():
            case.conclude(walk_only=self._walk_only)

    def _about_the_control(self) -> list[str]:
        untested = [case for case in self.cases if not case.inquiry.tests and case.row.note]
        if not untested:
            return []
        rows = count_of(len(untested), "row")
        text = f"The control did not reproduce the base in {rows}, so no cause is proved there."
        inquiry = untested[0].inquiry
        if inquiry.known_answer() is None:
            return [text]
        ours, theirs = self._bench.probe(inquiry.trial().setup).tool, self._comparison.base.tool
        facts = ("version", "definition_sha256", "files_sha256")
        if any(getattr(theirs, fact) not in (None, getattr(ours, fact)) for fact in facts):
            return [f"{text} The tool here is not the one that the base measured: name that one with --tool."]
        return [f"{text} Run the experiments on a platform like the base's."]
