"""Tests whether the operating system is the cause, by repeating the base's run on the other side's platform."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from itertools import takewhile

import msgspec

from orchestrator.compare.evidence import RowEvidence
from orchestrator.compare.model import Cause
from orchestrator.conditions.leads import LEAD_KINDS, is_one_target
from orchestrator.conditions.registry import WALK
from orchestrator.explain.cause_search import CauseSearch
from orchestrator.explain.investigation import investigate
from orchestrator.explain.row_experiment import RowExperiment
from orchestrator.explain.runner import ExperimentRunner
from orchestrator.results.model import Environment, QueryResult


def _control_on_other_platform(here: CauseSearch, runner: ExperimentRunner) -> tuple[CauseSearch, list[str]]:
    """Repeats the base's run on the other side's platform (`runner`), to test whether the platform is a cause.

    `here` is the search for one row's cause. Returns a copy of it that runs its experiments on that platform, and the
    names of the base's conditions that could not be set there.
    """
    there = replace(here, platform=runner)
    if there.failure():  # Not every platform can set a walk order, or has another Python.
        possible = [c for c in here.control if c.key != WALK and not c.condition.changes_installation]
        there = replace(there, control=possible)
    seen = there.observation()
    return there, [
        change.key
        for change in here.control
        if change not in there.control or change.condition.without_effect(change.value or "", seen)
    ]


def _are_two_systems(one: Environment, another: Environment) -> bool:
    has_musl = {(environment.libc or "").startswith("musl") for environment in (one, another)}
    return not is_one_target(one, another) or len(has_musl) == 2


def _with_machine_cause(found: RowEvidence, detail: str, command: str) -> RowEvidence:
    """Adds the suspect "machine" to a row's evidence, when two machines of the same system answer differently."""
    cause = Cause("machine", detail=detail, command=command, tried="reproduced")
    note = f"Something on that machine gives its answer, but it is not shown to be its kind of system. {found.note}"
    return msgspec.structs.replace(found, causes=_after_leads(cause, found.causes), note=note.strip())


def _after_leads(cause: Cause, causes: list[Cause]) -> list[Cause]:
    leads = list(takewhile(lambda known: known.name in LEAD_KINDS, causes))
    return [*leads, cause, *causes[len(leads) :]]


def try_on_other_platform(
    experiment: RowExperiment, found: RowEvidence, runner: ExperimentRunner, base: Environment
) -> RowEvidence:
    """Tests whether running on the other side's platform reproduces an unexplained row, and adds that as a cause.

    `runner` is on that platform, and `base` describes the machine where the base was measured.
    """
    row, here, name = experiment.row, experiment.search, runner.platform.name
    if not experiment.is_open or not experiment.investigation.is_controlled:
        return found
    assert row.base is not None and row.other is not None
    there, untested = _control_on_other_platform(here, runner)

    def answer(platforms: tuple[str, ...], attempt: int) -> QueryResult:
        return (there if platforms else here).answer((), attempt)

    alike = runner.comparer.distinguishing_test(row.base, row.other)
    investigation = investigate(
        answer, [name], is_control=partial(alike, row.base), reproduces=partial(alike, row.other), same=alike
    )
    if investigation.confirmed:
        detail = f"set up as the base was, {name} still gives its own answer"
        detail += f"; untested there: {', '.join(untested)}" if untested else ""
        theirs, command = runner.probe().environment, there.command(())
        if not all(_are_two_systems(ours, theirs) for ours in (base, here.runner.probe().environment)):
            return _with_machine_cause(found, detail, command)
        if untested:
            cause = Cause("system", detail=detail, command=command, tried="reproduced")
            return msgspec.structs.replace(found, causes=_after_leads(cause, found.causes))
        cause = Cause("system", "confirmed", detail, command)
        return msgspec.structs.replace(found, causes=[cause, *found.causes], note="")
    if investigation.obstacle or investigation.flaky_under is not None:
        outcome = f"gave no steady answer. {investigation.obstacle or ''}".strip()
    elif alike(row.base, there.answer()):
        outcome = "gives the base's answer, so the system alone is not the cause."
    else:
        outcome = "gives the answer of neither side."
    return msgspec.structs.replace(found, note=f"Unexplained: set up as the base was, {name} {outcome}")
