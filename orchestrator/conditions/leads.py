"""Finds leads: possible causes that differ between two traces, but not between repeats on one machine."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum
from itertools import combinations
from typing import Literal, NamedTuple

from orchestrator.conditions.partings import Parting, partings
from orchestrator.results.model import Environment
from orchestrator.results.trace import Trace, Use, UseKind

MOST_LEADS = 5
MOST_PARTINGS = 5
LEAD_KINDS = ("program", "variable", "service", "file", "library", "code-path")  # The likeliest first.


class Strength(IntEnum):
    """Ranks the kinds of difference between two traces by how likely each is to be a cause; 0 is the likeliest.

    A trace lists the files, programs and code branches that a run used. A different branch ranks after what may have
    caused it, such as a missing program, and before what it may have caused, such as a file that only one run read.
    """

    LACKED_BY_ONE = 0
    DIFFERENT = 1
    BRANCH = 2
    GIVEN_TO_ONE = 3  # A variable that only compiled code can have read.
    USED_BY_ONE = 4
    ANOTHER_BUILD = 5  # The same version with another hash, or a change in something that every program uses.
    BACKGROUND = 6


class Lead(NamedTuple):
    """A possible cause: a program, file, variable or the like, or a branch in code, that differs between two traces.

    `base` and `other` record how each run used the thing, and are None where that run never asked for it.
    """

    kind: UseKind | Literal["code-path"]
    strength: Strength
    base: Use | None = None
    other: Use | None = None
    partings: tuple[Parting, ...] = ()

    @property
    def names(self) -> list[str]:
        """The distinct names of the file, program or the like in the two traces. It may be in another place in each."""
        return list(dict.fromkeys(use.name for use in (self.base, self.other) if use))


def _likeness(use: Use) -> str | None:
    """A key for pairing a file or network service that one run used with its renamed counterpart in another run.

    A file's key is its base name, all services share one key, and anything else gets None. Two are paired only if each
    is the only one in its run with that key.
    """
    return {"file": use.name.rpartition("/")[2], "service": ""}.get(use.kind)


def _paired(base: Trace, other: Trace) -> Iterator[tuple[Use | None, Use | None]]:
    ours, theirs = ({(use.kind, use.name): use for use in trace.uses} for trace in (base, other))
    yield from ((use, theirs[key]) for key, use in ours.items() if key in theirs)
    alike: dict[object, tuple[list[Use], list[Use]]] = defaultdict(lambda: ([], []))
    for side, (uses, opposite) in enumerate(((ours, theirs), (theirs, ours))):
        for key, use in uses.items():
            if key not in opposite:
                likeness = _likeness(use)
                alike[key if likeness is None else (use.kind, likeness)][side].append(use)
    for only_ours, only_theirs in alike.values():
        if len(only_ours) == len(only_theirs) == 1:
            yield only_ours[0], only_theirs[0]
        else:
            yield from ((use, None) for use in only_ours)
            yield from ((None, use) for use in only_theirs)


def _strength(ours: Use, theirs: Use, is_one_target: bool) -> Strength | None:
    """How likely a file, program or the like that both traced runs used is to be the cause of a changed row.

    None if it does not differ between them. `is_one_target` says that they share an operating system and architecture.
    """
    is_background, is_file = ours.is_background or theirs.is_background, ours.kind == "file"
    if ours.is_available != theirs.is_available:
        if is_background:
            return Strength.BACKGROUND if ours.steps or theirs.steps else Strength.GIVEN_TO_ONE
        return Strength.LACKED_BY_ONE
    has_versions = None not in (ours.version, theirs.version)
    if has_versions and ours.version != theirs.version:
        return Strength.ANOTHER_BUILD if is_background else Strength.DIFFERENT
    # Two systems never have the same build of a program or a library.
    if not (is_one_target or is_file) or None in (ours.sha256, theirs.sha256) or ours.sha256 == theirs.sha256:
        return None
    if is_background and is_file:
        return Strength.BACKGROUND
    return Strength.ANOTHER_BUILD if is_background or has_versions else Strength.DIFFERENT


def _is_telling_alone(use: Use, sees_alike: bool) -> bool:
    """Whether `use`, a file, program or the like that only one of two runs tried to use, may explain their difference.

    `sees_alike` is True if the other run was monitored well enough that its use of the same thing would have shown.
    """
    if use.is_background or not (sees_alike or use.kind == "program"):
        return False
    if use.kind == "service":  # A tool's own server has another port each time, so only a failure counts.
        return not use.is_available
    # A file without a hash is a folder, or one that the tool wrote.
    return use.is_available and (use.kind != "file" or use.sha256 is not None)


def _use_leads(base: Trace, other: Trace, is_one_target: bool) -> Iterator[Lead]:
    # One side's watchers may have missed what the other's saw.
    base_watchers, other_watchers = _watchers(base), _watchers(other)
    for ours, theirs in _paired(base, other):
        if ours and theirs:
            if (strength := _strength(ours, theirs, is_one_target)) is not None:
                yield Lead(ours.kind, strength, ours, theirs)
        elif not is_one_target and any(use and use.kind == "library" for use in (ours, theirs)):
            continue  # Each system has libraries of its own.
        elif ours and _is_telling_alone(ours, base_watchers <= other_watchers):
            yield Lead(ours.kind, Strength.USED_BY_ONE, base=ours)
        elif theirs and _is_telling_alone(theirs, other_watchers <= base_watchers):
            yield Lead(theirs.kind, Strength.USED_BY_ONE, other=theirs)


def _watchers(trace: Trace) -> set[str]:
    return {watcher.partition(" ")[0] for watcher in trace.watchers}


def _order(lead: Lead) -> tuple[int, bool, int]:
    """A sort key that puts the likeliest of the differences between two traces first.

    At equal strength, things used in searching come before those used only in indexing.
    """
    in_searching = any("search" in use.steps for use in (lead.base, lead.other) if use)
    return lead.strength, not in_searching, LEAD_KINDS.index(lead.kind)


def is_one_target(base: Environment, other: Environment) -> bool:
    return (base.os, base.arch) == (other.os, other.arch)


def _unsteady(repeats: Iterable[Trace]) -> set[object]:
    """Finds what differs even between `repeats`, the logs of what the tool used in runs under identical conditions.

    Such noise cannot explain a difference between platforms. Returns `(kind, name)` for each file, program or the like,
    and `(file, line)` for each branch in the tool's code.
    """
    found: set[object] = set()
    for one, another in combinations(repeats, 2):
        found |= {(lead.kind, name) for lead in _use_leads(one, another, True) for name in lead.names}
        found |= {(parting.file, parting.line) for parting in partings(one, another)}
    return found


def find_leads(
    base: Trace, other: Trace, *, is_one_target: bool = True, repeats: Sequence[Trace] = ()
) -> list[Lead]:
    """The differences between two traces that may have caused a changed row, the likeliest first.

    `is_one_target` says that the runs share an operating system and architecture. Whatever also differs among
    `repeats`, the traces of equal runs, is left out.
    """
    if base.why_unusable or other.why_unusable:
        return []
    unsteady = _unsteady(trace for trace in repeats if not trace.why_unusable)
    leads = [
        lead
        for lead in _use_leads(base, other, is_one_target)
        if not any((lead.kind, name) in unsteady for name in lead.names)
    ]
    if lines := [parting for parting in partings(base, other) if parting[:2] not in unsteady]:
        leads.append(Lead("code-path", Strength.BRANCH, partings=tuple(lines[:MOST_PARTINGS])))
    return sorted(leads, key=_order)


def shortlist(leads: Sequence[Lead]) -> list[Lead]:
    """The first `MOST_LEADS` of the possible causes in `leads`, to show the user.

    If one further down says that the runs took different branches in the tool's code, it replaces the last of them.
    """
    branch = [lead for lead in leads[MOST_LEADS:] if lead.partings]
    return [*leads[: MOST_LEADS - len(branch)], *branch]
