"""Turns leads, the differences between two runs' traces, into suspected causes. Only an experiment confirms one."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import groupby

from orchestrator.compare.model import Cause, ListingCall
from orchestrator.conditions.base import Observation
from orchestrator.conditions.leads import Lead, Strength, find_leads, is_one_target, shortlist
from orchestrator.conditions.partings import Parting
from orchestrator.results.trace import Trace, Use

_STEP_NAMES = {"index": "indexing", "search": "searching"}
_OUTCOMES = {
    "found": "was found",
    "missing": "is missing",
    "unreadable": "cannot be read",
    "set": "is set",
    "unset": "is not set",
    "connected": "took the connection",
    "refused": "refused the connection",
    "unreachable": "could not be connected to",
    "failing": "took the connection but gave an error or no answer",
}

SideNames = tuple[str, str]


def side_names(base: Observation, other: Observation) -> SideNames:
    names = base.result.platform.name, other.result.platform.name
    return names if names[0] != names[1] else ("the base", "the other side")


def _how_they_differ(ours: Use, theirs: Use, sides: SideNames) -> str:
    their_name = "" if theirs.name == ours.name else f"{theirs.name} "
    if ours.outcome != theirs.outcome:
        before, after = _OUTCOMES[ours.outcome], their_name + _OUTCOMES[theirs.outcome]
    elif ours.version != theirs.version:
        before, after = (f"is version {use.version or 'unknown'}" for use in (ours, theirs))
    else:
        verb, noun = ("has", "content") if ours.kind == "file" else ("is", "build")
        before, after = f"{verb} one {noun}", f"{their_name}{verb} another"
    return f"{ours.name} {before} on {sides[0]}, and {after} on {sides[1]}"


def _use_detail(lead: Lead, sides: SideNames) -> str:
    uses = [use for use in (lead.base, lead.other) if use]
    if lead.base and lead.other:
        detail = _how_they_differ(lead.base, lead.other, sides)
    else:
        side, use = sides[lead.base is None], uses[0]
        detail = f"only {side} was seen to use {use.name}"
        detail += "" if use.is_available else f", which {_OUTCOMES[use.outcome]}"
    steps = [name for step, name in _STEP_NAMES.items() if any(step in use.steps for use in uses)]
    return f"{detail}, in {' and '.join(steps)}" if steps else detail


def _parting_detail(partings: Sequence[Parting], texts: Mapping[Parting, str]) -> str:
    def place(parting: Parting) -> str:
        return f"{parting.file}:{parting.line}" + (f" `{texts[parting]}`" if parting in texts else "")

    places = (
        f"in {_STEP_NAMES[step]} at {', '.join(map(place, in_step))}"
        for step, in_step in groupby(partings, key=lambda parting: parting.step)
    )
    return f"the runs part {'; '.join(places)}"


def lead_cause(lead: Lead, sides: SideNames, texts: Mapping[Parting, str] | None = None) -> Cause:
    """Describes a difference between two traces as a suspected cause.

    `texts` holds the source text of the lines at which the runs took different branches, since a trace stores none.
    """
    if not lead.partings:
        return Cause(lead.kind, detail=_use_detail(lead, sides))
    where = tuple(ListingCall(parting.file, parting.line) for parting in lead.partings)
    return Cause(lead.kind, detail=_parting_detail(lead.partings, texts or {}), where=where)


def leads_between(
    base: Observation, other: Observation, traces: Sequence[Trace | None], repeats: Sequence[Trace] = ()
) -> list[Lead]:
    """The differences between two runs' `traces`, the files, programs and branches that they used, as possible causes.

    `traces` holds that of `base` and then that of `other`, and the list is empty if either is None. Whatever also
    differs among `repeats`, the traces of equal runs, is left out.
    """
    ours, theirs = traces
    if ours is None or theirs is None:
        return []
    is_alike = is_one_target(base.result.environment, other.result.environment)
    return find_leads(ours, theirs, is_one_target=is_alike, repeats=repeats)


def recorded_leads(base: Observation, other: Observation) -> tuple[list[Cause], list[Cause]]:
    """Suspected causes from two results' stored traces, which list the files, programs and branches that a run used.

    Returns (strong, weak). A strong one, such as a program that one side lacks, is a likelier cause than a differing
    condition such as the locale. A weak one, such as a different branch, may be only an effect of that condition.
    """
    leads = shortlist(leads_between(base, other, (base.repository.trace, other.repository.trace)))
    causes = [lead_cause(lead, side_names(base, other)) for lead in leads]
    strong = sum(lead.strength < Strength.BRANCH for lead in leads)
    return causes[:strong], causes[strong:]
