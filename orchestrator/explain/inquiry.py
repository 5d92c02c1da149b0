"""The search for the causes of one row, and what its runs prove."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from orchestrator.compare.model import Cause, Proof
from orchestrator.conditions import BUILTIN
from orchestrator.explain.bench import Bench, Trial
from orchestrator.explain.changes import WALK, Change, condition, values_of, without_effect
from orchestrator.explain.commands import shown_options
from orchestrator.explain.likeness import Likeness
from orchestrator.explain.narrowing import narrow
from orchestrator.results.model import QueryResult

RowKey = tuple[str, str]
Changes = tuple[Change, ...]
Test = Callable[[QueryResult], bool]

# Runs that only rule things out stop when a repository has had this many for each cause found in it.
RUNS_PER_CAUSE = 7


class Unmeasured(Exception):
    """A run failed, or was not made. It proves nothing either way."""


@dataclass
class Inquiry:
    """`tests` say whether an answer reproduces the row, the strictest first. The control passes none of them.

    `found` gains the minimal sets of changes that pass `passed`; `obstacle` is why a search stopped short.
    """

    bench: Bench
    likeness: Likeness
    key: RowKey
    control: Sequence[Change]
    changes: Changes = ()
    tests: Sequence[Test] = ()
    found: list[Changes] = field(default_factory=list)
    passed: Test | None = None
    obstacle: str | None = None
    trials: set[Trial] = field(default_factory=set)

    def trial(self, changes: Iterable[Change] = (), attempt: int = 0) -> Trial:
        return Trial(self.key[0], self.bench.setup(self.control, changes), attempt)

    def answer(self, changes: Changes = (), attempt: int = 0) -> QueryResult:
        trial = self.trial(changes, attempt)
        repository = self.bench.outcome(trial)
        self.trials.add(trial)
        query = next((each for each in repository.queries if each.id == self.key[1]), None)
        if query is None or query.error is not None:
            raise Unmeasured((query and query.error) or repository.error or "The suite has no such query.")
        return query

    def known_answer(self, changes: Changes = (), attempt: int = 0) -> QueryResult | None:
        """Runs nothing."""
        try:
            return (
                self.answer(changes, attempt) if self.trial(changes, attempt) in self.bench.outcomes else None
            )
        except Unmeasured:
            return None

    def moves(self, changes: Changes) -> bool | None:
        """Whether they move the row, in what the two controls agree on. None if that was not measured."""
        control, again, answer = self.known_answer(), self.known_answer(attempt=1), self.known_answer(changes)
        if control is None or again is None or answer is None:
            return None
        alike = next((alike for alike in self.likeness.levels if alike(control, again)), None)
        return None if alike is None else not alike(control, answer)

    @property
    def needed(self) -> Changes:
        return tuple(change for changes in self.found for change in changes)

    @property
    def _rest(self) -> Changes:
        return tuple(change for change in self.changes if change not in self.needed)

    def search(self) -> None:
        """To be called through `Bench.settle`."""
        self.found, self.passed, self.obstacle = [], None, None
        # Imitating one condition can fail or overshoot, so if all of them do not reproduce it, one may.
        for changes in (self.changes, *((change,) for change in self.changes)) if self.changes else ():
            try:
                answer = self.answer(changes)
                self.passed = next((test for test in self.tests if test(answer)), None)
                if self.passed is not None:
                    self._narrow(changes, self.passed)
                if self.passed is not None or (changes == self.changes and self.moves(changes) is False):
                    return
            except Unmeasured as error:
                self.obstacle = self.obstacle or str(error)
                if self.passed is not None:
                    return

    def _narrow(self, changes: Changes, test: Test) -> None:
        self.found.append(narrow(changes, lambda some: test(self.answer(some))))
        # The others may be enough as well.
        if self._rest and (answer := self.known_answer(self._rest)) is not None and test(answer):
            self._narrow(self._rest, test)

    @property
    def other_walks(self) -> list[Change]:
        """Each is the other's reverse, so one of them turns round any two files that the control met."""
        own = values_of(self.control).get(WALK)
        return [
            condition(self.bench.plan.tool, WALK, order) for order in ("reversed", "sorted") if order != own
        ]

    def further_trials(self, *, probe_walks: bool) -> list[Trial]:
        """Runs that would rule more out, the most useful first."""
        wanted = [(walk,) for walk in self.other_walks] if probe_walks else []
        is_open = self.found and any(self._acquittal(change) is None for change in self._rest)
        return [self.trial(changes) for changes in wanted + ([self._rest] if is_open else [])]

    def _tried(self) -> Iterator[Changes]:
        """The subsets of the changes that have run, for this row or another."""
        for trial in list(self.bench.outcomes):
            if trial.repo == self.key[0]:
                made = tuple(
                    each for each in self.changes if trial.setup == self.bench.setup(trial.setup, [each])
                )
                if made and self.trial(made) == trial:
                    yield made

    def _acquittal(self, change: Change) -> Changes | None:
        """The smallest run that made this change and moved nothing."""
        holding = sorted((made for made in self._tried() if change in made), key=len)
        if self.moves((change,)) or (not self.found and self._move_only_together()):
            return None
        return next((made for made in holding if self.moves(made) is False), None)

    def _move_only_together(self) -> bool:
        return bool(self.moves(self.changes)) and not any(self.moves((each,)) for each in self.changes)

    def _shown(self, change: Change, value: str | None) -> str:
        if value is None and change.key in BUILTIN:
            value = BUILTIN[change.key].default
        elif value is None and not change.is_condition:
            value = shown_options(self.bench.plan.tool).get(change.name)
        return "as recorded" if change.key == WALK and "recorded" in str(value) else value or "unset"

    def _cause(self, change: Change, proof: Proof, run: Changes | None, remark: str = "") -> Cause:
        before = self._shown(change, values_of(self.control).get(change.key))
        name = "" if change.name == change.cause else f"{change.name}: "
        detail = f"{name}{before} -> {self._shown(change, change.value)}{remark}"
        return Cause(change.cause, proof, detail, self.bench.command(self.trial(run).setup) if run else None)

    def _cause_of(self, change: Change) -> Cause:
        if minimal := next((changes for changes in self.found if change in changes), None):
            return self._cause(change, "confirmed", minimal)
        if acquittal := self._acquittal(change):
            trial = self.trial(acquittal)
            if reason := without_effect(change, self.bench.probe(trial.setup), self.bench.outcome(trial)):
                return self._cause(change, "consistent", None, f". {reason}")
            return self._cause(change, "ruled-out", acquittal)
        return self._cause(change, "consistent", None, "; not needed to reproduce it" if self.found else "")

    def _walk_acquittal(self) -> list[Cause]:
        """Both sides had one walk order, but it is the usual suspect, so others were tried."""
        control = self.bench.outcome(self.trial()).walk
        tried = [walk for walk in self.other_walks if self.moves((walk,)) is not None]
        others = [walk for walk in tried if self.bench.outcome(self.trial([walk])).walk != control] or tried
        if not others or any(self.moves((walk,)) for walk in tried):
            return []
        detail = f"tried {' and '.join(str(walk.value) for walk in others)}"
        return [Cause(WALK, "ruled-out", detail, self.bench.command(self.trial(others[:1]).setup))]

    @property
    def walk(self) -> Change | None:
        return next((change for change in self.changes if change.key == WALK), None)

    def causes(self) -> list[Cause]:
        causes = [*map(self._cause_of, self.changes), *([] if self.walk else self._walk_acquittal())]
        return sorted(causes, key=lambda cause: ("confirmed", "consistent", "ruled-out").index(cause.proof))


def pursue(
    bench: Bench, inquiries: Sequence[Inquiry], probe_walks: Callable[[Inquiry], bool], *, thrifty: bool
) -> None:
    """Finds what reproduces each row, and then rules out what it can."""
    searches = [inquiry.search for inquiry in inquiries]
    bench.settle(searches)
    by_repository: dict[str, list[Inquiry]] = defaultdict(list)
    for inquiry in inquiries:
        by_repository[inquiry.key[0]].append(inquiry)
    further: list[Trial] = []
    for group in by_repository.values():
        used = {trial for each in group for trial in (each.trial(), each.trial(attempt=1), *each.trials)}
        causes = {change for inquiry in group for change in inquiry.needed}
        wanted = [trial for each in group for trial in each.further_trials(probe_walks=probe_walks(each))]
        allowed = max(0, RUNS_PER_CAUSE * len(causes) - len(used)) if thrifty and causes else None
        further += [trial for trial in dict.fromkeys(wanted) if trial not in used][:allowed]
    bench.run(further)
    bench.settle(searches)
