"""Looks in two traces for the cause of rows that the recorded conditions do not explain."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import msgspec

from orchestrator.compare.evidence import RowEvidence
from orchestrator.compare.leads import lead_cause, leads_between, side_names
from orchestrator.compare.model import Cause, Tried
from orchestrator.conditions.base import Change, Observation, Setup, describe, with_changes
from orchestrator.conditions.differences import Difference
from orchestrator.conditions.leads import LEAD_KINDS, Lead, Strength, shortlist
from orchestrator.conditions.partings import Parting, partings
from orchestrator.explain.imitating_leads import Imitation, imitations
from orchestrator.explain.repeat_command import repeat_command
from orchestrator.explain.row_experiment import RowExperiment
from orchestrator.explain.runner import ExperimentRunner, RowKey, Trial
from orchestrator.explain.source_lines import line_texts
from orchestrator.results.trace import Trace

_BASE, _OTHER = 0, 1

# The runners on the platforms of the base and of the other side, where those can be reached.
Reachable = tuple[ExperimentRunner | None, ExperimentRunner | None]


def _usable(trace: Trace | None) -> Trace | None:
    return None if trace is None or trace.why_unusable else trace


@dataclass
class LeadSearch:
    """Compares the traces of two runs on one repository, and tests each difference (a lead) as a cause.

    A trace records the programs, files and code that the tool used. `sides` are the base and the other side, and
    `experiments` has one experiment for each differing row. The method `follow` does the search. If leads reproduce a
    row, it adds them to that row's experiment, which reports them as causes when it is next tested.
    """

    experiments: Sequence[RowExperiment]
    sides: tuple[Observation, Observation]
    reachable: Reachable
    notes: list[str] = field(default_factory=list)
    _leads: list[Lead] = field(default_factory=list)
    # The traces of the base and the other side, and those of two identical runs here.
    _known_pairs: list[tuple[Trace, Trace]] = field(default_factory=list)
    _texts: dict[Parting, str] = field(default_factory=dict)
    _tried: dict[RowKey, list[tuple[Lead, Tried]]] = field(default_factory=dict)

    @property
    def _runner(self) -> ExperimentRunner:
        return self.experiments[0].search.runner

    def _requested_setup(self, side: int) -> Setup:
        """The conditions that the user asked for in one side's run, without those that its machine has by itself."""
        first, asked = self.experiments[0], self.sides[side].result.conditions
        changes = with_changes(first.search.control, first.changes if side == _OTHER else ())
        return frozenset(
            change for change in changes if not change.condition.is_varied or change.key in asked
        )

    def _reproduces_side(self, side: int, trial: Trial) -> bool:
        answers = {query.id: query for query in self._runner.outcome(trial).repository.queries}
        for row in (experiment.row for experiment in self.experiments):
            assert row.base is not None and row.other is not None
            answer, alike = (
                answers.get(row.query),
                self._runner.comparer.distinguishing_test(row.base, row.other),
            )
            if answer is None or answer.error is not None or not alike((row.base, row.other)[side], answer):
                return False
        return True

    def _take_trace(self, side: int) -> Trace | None:
        """Reruns the base or the other side with tracing on, and returns the trace.

        None unless the new run gives the same answers as that side did.
        """
        search = self.experiments[0].search
        here = search.trial(self.experiments[0].changes if side == _OTHER else ())
        trials = [here] if self._reproduces_side(side, here) else []
        if there := self.reachable[side]:
            trials.append(Trial(here.repo, self._requested_setup(side), platform=there))
        for trial in (trial._replace(is_traced=True) for trial in trials):
            trace = _usable(self._runner.outcome(trial).repository.trace)
            if trace and self._reproduces_side(side, trial):
                return trace
        return None

    def _trace(self, side: int) -> Trace | None:
        recorded, name = self.sides[side].repository.trace, side_names(*self.sides)[side]
        if trace := _usable(recorded) or self._take_trace(side):
            if trace.unseen and not trace.code:
                self.notes.append(f"The trace of {name} is partial. {trace.unseen}")
        elif recorded is not None:
            self.notes.append(f"The trace of {name} is unusable. {recorded.why_unusable}")
        else:
            command = repeat_command(self._runner.plan, self._requested_setup(side), None, is_traced=True)
            self.notes.append(
                f"To see what the tool does on {name}, run this there, and explain its result: {command}"
            )
        return trace

    def _own_traces(self) -> list[Trace]:
        """Traces two identical runs on the platform used for experiments, and returns the usable traces.

        Whatever differs between these two is noise, and so is not suspected as a cause.
        """
        control = self.experiments[0].search.trial()
        trials = [control._replace(attempt=attempt, is_traced=True) for attempt in range(2)]
        return [trace for trial in trials if (trace := _usable(self._runner.outcome(trial).repository.trace))]

    def _with_imitations(self, experiment: RowExperiment, imitated: Sequence[Imitation]) -> RowExperiment:
        # Recorded conditions have been tried already, and a program such as `git` may be one of them.
        known = {difference.condition.name for difference in experiment.differences}
        known |= {f"program:{name}" for name in known}
        new = [imitation for imitation in imitated if imitation.other.key not in known]
        control: list[Change] = [*experiment.search.control, *(made.base for made in new if made.base.value)]
        added = [Difference(made.other.condition, self._cause(made.lead).detail, made.other) for made in new]
        search = replace(experiment.search, control=control)
        return replace(experiment, search=search, differences=[*added, *experiment.differences])

    def _prove(self, imitated: Sequence[Imitation]) -> None:
        """Tests whether the differences between two traces, such as a missing program, cause the differing rows.

        `imitated` says how to recreate each difference, for example by hiding the program. They are tried on a copy of
        each row's experiment, which is adopted only if it confirms a cause. So a failed attempt does not disturb the
        conditions that are tried later.
        """
        copies = [self._with_imitations(experiment, imitated) for experiment in self.experiments]
        self._runner.run_searches([copy.test for copy in copies])
        for experiment, copy in zip(self.experiments, copies, strict=True):
            if copy.investigation.confirmed:
                experiment.search, experiment.differences = copy.search, copy.differences
                experiment.investigation = copy.investigation
            elif copy.investigation.is_controlled:
                tried = (made for made in imitated if made.other in copy.changes)
                self._tried[copy.search.key] = [(made.lead, self._outcome(copy, made)) for made in tried]

    def _outcome(self, experiment: RowExperiment, made: Imitation) -> Tried:
        """Says what was learned when imitating a difference between traces (`made`) did not reproduce a row.

        Returns "no-effect" if the imitation, such as hiding a program, is known to have worked and the answer stayed
        the same. Otherwise returns "inconclusive".
        """
        search, changed = experiment.search, made.other if made.other.value else made.base
        before, after = search.answer_if_any(), search.answer_if_any((made.other,))
        # The other side's value of a variable is unknown.
        if (
            not (before and after and self._runner.comparer.same_answer(before, after))
            or changed.value == "set"
        ):
            return "inconclusive"
        # Hiding a program or a service can fail, so a trace checks that it worked.
        trial = search.trial([changed])._replace(is_traced=True)
        trace = _usable(self._runner.outcome(trial).repository.trace)
        has_held = trace and not any(
            f"{use.kind}:{use.name}" == changed.key and use.is_available for use in trace.uses
        )
        return "no-effect" if has_held else "inconclusive"

    def follow(self) -> None:
        other = self._trace(_OTHER)
        # One trace alone is of no use, so the base is traced only if the other side could be.
        base = self._trace(_BASE) if other else None
        if base is None or other is None or not leads_between(*self.sides, (base, other)):
            return
        own, runner = self._own_traces(), self._runner
        self._leads = leads_between(*self.sides, (base, other), repeats=own)
        environment, control = runner.probe().environment, self.experiments[0].search.trial().setup
        self._known_pairs = [(base, other), *itertools.combinations(own, 2)]
        lines = [parting for lead in self._leads for parting in lead.partings]
        self._texts = line_texts(lines, runner.plan.under(control).tool, environment)
        if own and (imitated := imitations(self._leads, own[0], runner.plan.tool.tool, environment.os)):
            self._prove(imitated)

    def _first_unknown_branch(self, experiment: RowExperiment) -> Parting | None:
        """Finds where an experiment's changed conditions send the tool's code down a path that neither result took.

        Returns the first such line of the tool's source, found by comparing traces, or None.
        """
        trials = (experiment.search.trial(made)._replace(is_traced=True) for made in ((), experiment.changes))
        control, guessed = (_usable(self._runner.outcome(trial).repository.trace) for trial in trials)
        if control is None or guessed is None:
            return None
        known = {parting[:2] for pair in self._known_pairs for parting in partings(*pair)}
        return next(
            (line for line in partings(control, guessed, only_clear=True) if line[:2] not in known), None
        )

    @contextlib.contextmanager
    def checking_guesses(self) -> Iterator[None]:
        """A context manager that, on exit, rejects guessed causes which reproduce a row only by coincidence.

        A guess is a condition that code inside the block adds to a row's experiment. It is rejected if it makes the
        tool take a branch that neither compared run took. For example, a forced timeout of a command gives the same
        answer as never starting that command.
        """
        before = [replace(experiment) for experiment in self.experiments]
        yield
        if not any(lead.partings for lead in self._leads):
            return
        for experiment, earlier in zip(self.experiments, before, strict=True):
            guesses = [change for change in experiment.changes if change not in earlier.changes]
            has_same_control = experiment.search.control == earlier.search.control
            if guesses and has_same_control and (line := self._first_unknown_branch(experiment)):
                experiment.differences = earlier.differences
                self.notes.append(
                    f"{describe(guesses)} gives the other side's row too, but is not blamed: with it the tool "
                    f"takes a branch at {line.file}:{line.line} that neither side took."
                )

    def _cause(self, lead: Lead) -> Cause:
        return lead_cause(lead, side_names(*self.sides), self._texts)

    def with_leads_first(self, experiment: RowExperiment, found: RowEvidence) -> RowEvidence:
        """Adds the differences between the traces to an unexplained row's suspects: likely ones first, others last."""
        if not self._leads:
            return found
        outcomes = self._tried.get(experiment.search.key, [])
        in_vain = [lead for lead, outcome in outcomes if outcome == "no-effect"]
        likely: list[Cause] = []
        unlikely: list[Cause] = []
        for lead in shortlist(sorted(self._leads, key=in_vain.__contains__)):
            outcome = next((outcome for tried, outcome in outcomes if tried is lead), None)
            is_likely = lead.strength < Strength.BACKGROUND and lead not in in_vain
            (likely if is_likely else unlikely).append(replace(self._cause(lead), tried=outcome))
        suspects = [cause for cause in found.causes if cause.name not in LEAD_KINDS]
        note = found.note
        if likely and experiment.investigation.is_controlled and not experiment.investigation.obstacle:
            note = f"Unexplained: no experiment here reproduces it. The traces show that {likely[0].detail}."
        return msgspec.structs.replace(found, causes=[*likely, *suspects, *unlikely], note=note)


def _without_leads(found: RowEvidence) -> RowEvidence:
    """Returns the evidence on a row whose cause is confirmed, minus the unproved suspects that traces suggested.

    Those either follow from the confirmed cause or do not matter.
    """
    causes = [cause for cause in found.causes if cause.name not in LEAD_KINDS or cause.proof != "consistent"]
    return msgspec.structs.replace(found, causes=causes)


def with_leads(
    searches: Sequence[LeadSearch], experiments: Sequence[RowExperiment], found: Sequence[RowEvidence]
) -> list[RowEvidence]:
    """Returns each row's evidence, updated with the suspects that came from comparing the two sides' traces.

    They are added if the row is unexplained. If it is explained, the unproved ones are dropped.
    """
    search_of = {id(experiment): search for search in searches for experiment in search.experiments}

    def updated(experiment: RowExperiment, evidence: RowEvidence) -> RowEvidence:
        if experiment.investigation.confirmed:
            return _without_leads(evidence)
        search = search_of.get(id(experiment))
        return search.with_leads_first(experiment, evidence) if search and experiment.is_open else evidence

    return [updated(*row) for row in zip(experiments, found, strict=True)]
