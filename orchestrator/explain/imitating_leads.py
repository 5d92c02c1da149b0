"""Turns a lead, such as a program that only one side's trace found, into a change that imitates it here.

A trace may be a stranger's. So a lead only ever selects one of the things that the user's own run was seen to use,
and the change is named after that. It takes the thing away, or sets a variable that the definition lists.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from orchestrator.conditions.base import Change
from orchestrator.conditions.builtin.withheld import VALUES, Withheld
from orchestrator.conditions.leads import Lead, Strength
from orchestrator.results.trace import Trace, Use
from orchestrator.tools.model import Tool

_MOST_TRIED = 8


class Imitation(NamedTuple):
    """How to imitate one difference between two traces (`lead`), such as a program that only one side found.

    `base` and `other` are the changes that make a run here like each side. One of them does nothing, since this machine
    is already like that side.
    """

    lead: Lead
    base: Change
    other: Change


def _has_side_effects(use: Use, own: Trace, system: str | None) -> bool:
    """Whether hiding this program or service from the tool would also hide another one that the tool uses.

    An experiment could then blame the wrong one. `own` is the trace of a run on `system`.
    """
    others = [
        rival
        for rival in own.uses
        if rival.kind == use.kind and rival != use and rival.is_available and not rival.is_background
    ]
    # On Windows, hiding a program hides its whole folder: no links replace the others.
    if use.kind == "program":
        return system == "windows" and bool(others)
    if use.kind != "service":
        return False
    # Hiding a service blocks every connection to its port, or under strace every connection.
    port = use.name.rpartition(":")[2]
    return any(own.watchers == ["strace"] or rival.name.rpartition(":")[2] == port for rival in others)


def _imitation(lead: Lead, own: Trace, tool: Tool, system: str | None) -> Imitation | None:
    use = next((use for use in own.uses if use.kind == lead.kind and use.name in lead.names), None)
    if use is None or use.kind not in VALUES or "=" in use.name or _has_side_effects(use, own, system):
        return None
    if not use.is_available and not (use.kind == "variable" and use.name in tool.pass_env):
        return None
    condition, (taken_away, given) = Withheld(use.kind, use.name), VALUES[use.kind]
    as_it_is, changed = Change(condition, None), Change(condition, taken_away if use.is_available else given)
    has_it = (side is not None and side.is_available for side in (lead.base, lead.other))
    base, other = (as_it_is if is_available == use.is_available else changed for is_available in has_it)
    return Imitation(lead, base, other)


def imitations(leads: Sequence[Lead], own: Trace, tool: Tool, system: str | None) -> list[Imitation]:
    """Ways to imitate the first few differences between two traces (`leads`), such as by hiding a program.

    Those that cannot be imitated are skipped. `own` is the trace of a run on the operating `system` where the
    experiments run.
    """
    # If one side never tried to run a program, that may be only an effect of taking another branch. Hiding the
    # program would then wrongly confirm it as the cause.
    has_branch = any(lead.strength == Strength.BRANCH for lead in leads)
    imitable = (
        lead
        for lead in leads
        if lead.strength in (Strength.LACKED_BY_ONE, Strength.GIVEN_TO_ONE)
        or (lead.strength == Strength.USED_BY_ONE and lead.kind == "program" and not has_branch)
    )
    return list(filter(None, (_imitation(lead, own, tool, system) for lead in imitable)))[:_MOST_TRIED]
