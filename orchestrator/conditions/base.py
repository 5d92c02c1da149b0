"""The condition type, and a change: one condition at one value."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from orchestrator.platforms.model import Platform
from orchestrator.results.model import QueryResult, RepositoryResult, Result, Walk
from orchestrator.tools.model import ToolFile


class Observation(NamedTuple):
    """One repository's part of a result, paired with the whole result. Together they record that run's conditions."""

    result: Result
    repository: RepositoryResult


class Answer(NamedTuple):
    """The answer that one run, `seen`, gave to one query. Comparing two of these gives a row its verdict."""

    seen: Observation
    query: QueryResult

    @property
    def system(self) -> str | None:
        return self.seen.result.environment.os


class Condition:
    """One way in which machines can differ, such as walk order or line endings.

    This class says how the controller observes, compares and imitates it. The code that sets it on the platform is in
    `worker/levers.py`.
    """

    name: str
    noun: str
    rank = 50  # The likeliest causes of a difference come first.
    pattern = ".*"
    accepted = ""  # `pattern`, in words.
    default: str | None = None
    sweep: tuple[str, ...] = ()  # The values that `verify` tries.
    guesses: tuple[str, ...] | None = None  # The values to try when none is recorded. None means `sweep`.
    steadying: str | None = None  # A value that may make a flaky tool repeatable.
    masks: tuple[str, ...] = ()  # Conditions whose effect it can hide, and that are never swept with it.
    hint = ""  # Tells the tool's maintainer how to remove the dependence on it.
    # Tells someone who reported other figures what to do.
    advice = "To get the published figures, leave the tool's settings at their defaults."
    is_varied = True  # Whether `--vary` sets it.
    is_optional = False  # Whether no value means that it was left alone, rather than that it is unknown.
    # Whether imitating it may disturb a tool. If so, `matrix` leaves it out of its control run.
    is_intrusive = False
    changes_installation = False  # Whether it needs a package or an interpreter that may be unavailable.
    is_reserved = False  # Whether a tool's definition may not declare a condition of this name.

    @property
    def cause(self) -> str:
        return self.name

    @property
    def tried(self) -> str:
        """The name to print in a report's "ruled-out" list when an experiment rules this condition out.

        The property `cause` would be too broad there, because several conditions may share one cause name, such as
        `paths`.
        """
        return self.name

    def expand(self, results: Sequence[Result], names: Iterable[str]) -> Iterable[Condition]:
        """Lists the conditions that this object stands for: usually just itself.

        A family such as `dependency` gives one `dependency:NAME` for each package that differs between the `results`,
        and for each in `names`, the condition names that were asked for.
        """
        return [self]

    def accepts(self, value: str) -> bool:
        return re.fullmatch(self.pattern, value) is not None

    def refusal(self, value: str) -> str | None:
        """Why an experiment must not use this value from a result, which is untrusted input; None if it may."""
        # Refuse " -" in a value, which could become a flag if the definition passes the value to a shell.
        is_harmless = len(value) <= 200 and not re.search(r"\s-", value) and self.accepts(value)
        return None if is_harmless else f"That is not {self.accepted}."

    def observe(self, seen: Observation) -> str | None:
        """The value that this condition had in a measurement, or None if none was recorded."""
        records = seen.repository.observed, seen.result.environment.observed, seen.result.conditions
        return next((record[self.name] for record in records if self.name in record), None)

    def is_unknown(self, seen: Observation, opposite: Observation) -> bool:
        """Whether this condition's value in the run `seen` is unknown, so that experiments should guess it.

        `opposite` is the run that it is compared with.
        """
        return self.observe(seen) is None and not self.is_optional

    def symptom(self, base: Answer, other: Answer) -> str | None:
        """Looks in two answers to one query for a typical sign that this condition made them differ, or made one fail.

        Returns a phrase such as "path length: Windows allows 260 characters", or None if there is no such sign.
        """
        return None

    def values(self, base: Observation, other: Observation) -> tuple[str | None, str | None]:
        return self.observe(base), self.observe(other)

    def difference(self, base: Observation, other: Observation) -> str | None:
        """Describes how the two sides differ in this condition; None if they are not known to differ."""
        before, after = values = self.values(base, other)
        if before == after or (None in values and not self.is_optional):
            return None
        label = "" if self.name == self.cause else f"{self.name.removeprefix('option:')}: "
        return f"{label}{before or 'unset'} -> {after or 'unset'}"

    def imitation(self, value: str | None, seen: Observation) -> Change | None:
        """The change that sets this condition to `value`, as it was in the run `seen`; None if that cannot be done."""
        return Change(self, value) if value is not None or self.is_optional else None

    def apply(self, tool: ToolFile, value: str) -> ToolFile:
        """The tool's definition, edited to give this condition `value`. Most conditions leave it unchanged."""
        return tool

    def on_platform(self, platform: Platform, value: str) -> Platform:
        """The platform's settings, edited to give this condition `value`. Most conditions leave them unchanged."""
        return platform

    def without_echo(self, payload: str) -> str:
        """Removes from an answer's text, `payload`, any difference that merely echoes the changed input.

        For example, a tool that is given file names in another Unicode form prints them in that form, although it found
        the same files. Most conditions return the text unchanged.
        """
        return payload

    def is_worth_sweeping(self, value: str, seen: Observation) -> bool:
        return self.observe(seen) != value

    def without_effect(self, value: str, seen: Observation) -> str | None:
        """Why this condition did not take the requested `value` in the run `seen`, or None if it did.

        Such a run proves nothing about the condition.
        """
        found = self.observe(seen)
        return None if found in (None, value) else f"Where the experiments run, {self.name} stays {found}."


class SystemTrait(Condition):
    """A condition that belongs to an operating system, such as Windows paths, and cannot be imitated on another.

    samerun can only suspect it from typical signs in the answers. No experiment can rule it out.
    """

    is_varied = False


@dataclass(frozen=True, eq=False)
class Change:
    """One condition set to one value, such as `git=absent`. A value of None leaves the condition unset.

    For a walk order that is replayed from a result, `walks` holds the folder listings of each repository.
    """

    condition: Condition
    value: str | None
    walks: Mapping[str, Walk] = field(default_factory=dict, repr=False)

    @property
    def key(self) -> str:
        return self.condition.name

    @property
    def cause(self) -> str:
        return self.condition.cause

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Change) and (self.key, self.value, self.walks) == (
            other.key,
            other.value,
            other.walks,
        )

    def __hash__(self) -> int:
        return hash((self.key, self.value))

    def __str__(self) -> str:
        name = self.key.removeprefix("option:")
        return f"{name} unset" if self.value is None else f"{name}={self.value}"


# The changes of one run.
Setup = frozenset[Change]


def with_changes(setup: Iterable[Change], changes: Iterable[Change] = ()) -> Setup:
    """Merges two sets of condition values, of which `changes` overrides `setup`.

    Values that are unset or the default are left out, so that equal sets of conditions compare equal.
    """
    merged = {change.key: change for change in (*setup, *changes)}
    return frozenset(
        change for change in merged.values() if change.value not in (None, change.condition.default)
    )


def compatible_groups(changes: Iterable[Change]) -> list[tuple[Change, ...]]:
    """Packs changed conditions into few groups, each of which can be tried in one run.

    A group never holds two values of one condition, or a condition together with one that can hide its effect.
    """

    def clash(one: Change, another: Change) -> bool:
        return one.key in (another.key, *another.condition.masks) or another.key in one.condition.masks

    groups: list[list[Change]] = []
    for change in changes:
        fitting = (group for group in groups if not any(clash(change, member) for member in group))
        if (group := next(fitting, None)) is None:
            groups.append(group := [])
        group.append(change)
    return list(map(tuple, groups))


def describe(changes: Iterable[Change]) -> str:
    return ", ".join(sorted(map(str, changes)))
