"""How the recorded conditions of two results differ, and the changes that imitate each side."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from orchestrator.conditions.base import Change, Condition, Observation
from orchestrator.conditions.registry import conditions_of, guesses_of
from orchestrator.tools.model import ToolFile


class Difference(NamedTuple):
    """One condition in which two results differ, with a `detail` such as "present -> absent".

    `change` is the value that an experiment sets to make the base behave like the other result. It is None if the
    condition cannot be imitated, or if `obstacle` gives a reason why it cannot be on this machine.
    """

    condition: Condition
    detail: str
    change: Change | None = None
    obstacle: str | None = None


@dataclass
class Differences:
    """The outcome of comparing the conditions of two runs on one repository. `found` lists those that differ.

    `control` holds the values that an experiment sets to reproduce the base's conditions. `refusals` are messages for
    the user about recorded values that experiments will not use, because they may be unsafe.
    """

    found: list[Difference] = field(default_factory=list)
    control: list[Change] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)

    def _imitations(self, condition: Condition, sides: Iterable[Observation]) -> Iterable[Change | None]:
        base, other = sides
        for value, seen in zip(condition.values(base, other), sides, strict=True):
            if value is not None and (refusal := condition.refusal(value)):
                name, platform = condition.name.removeprefix("option:")[:80], seen.result.platform.name
                self.refusals.append(f"Not taken from {platform}: {name} is {value[:80]!r}. {refusal}")
                yield None
            else:
                yield condition.imitation(value, seen)


def differences(base: Observation, other: Observation, tool: ToolFile | None = None) -> Differences:
    """Finds the conditions, such as walk order or encoding, in which two runs differ.

    Given the tool's definition, `tool`, it also returns the values that an experiment must set to imitate each run. The
    differences that it finds are the same without `tool`.
    """
    collected = Differences()
    for condition in conditions_of(tool, base.result, other.result).values():
        before, after = collected._imitations(condition, (base, other)) if tool else (None, None)
        if before is not None and before.value is not None:
            collected.control.append(before)
        if detail := condition.difference(base, other):
            collected.found.append(
                Difference(condition, detail, after if before and before != after else None)
            )
    return collected


def unrecorded(seen: Observation, opposite: Observation, tool: ToolFile) -> list[Change]:
    """Lists the condition values to try in order to reproduce the run `seen`, where one of two runs recorded none.

    If `seen` did not record a condition, such as its walk order, the common values are listed as guesses. If only the
    other run, `opposite`, did not, the value from `seen` is listed. `differences` cannot compare such conditions. The
    tool's definition, `tool`, may declare more conditions than the built-in ones.
    """
    found = []
    for condition in conditions_of(tool, seen.result, opposite.result).values():
        theirs, own = condition.values(opposite, seen)
        if not condition.is_varied or (own is not None and condition.refusal(own)):
            continue
        if condition.is_unknown(seen, opposite):
            found += guesses_of(condition)
        elif theirs is None and own is not None and not condition.is_optional:
            found += filter(None, [condition.imitation(own, seen)])
    return found
