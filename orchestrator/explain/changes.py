"""A change: one thing that an experiment sets. A setup is the changes of one run."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from orchestrator.conditions import BUILTIN, checked
from orchestrator.results.model import RepositoryResult, Result, Walk
from orchestrator.run.plan import Plan
from orchestrator.tools.load import with_options, with_release
from orchestrator.tools.model import ToolFile, option_text

WALK = "walk-order"
RELEASE = "tool-version"
OPTION = "option:"

_USUAL_VALUES = {
    WALK: ["sorted", "reversed", "ntfs", "apfs"],
    "line-endings": ["crlf"],
    "git": ["absent"],
    "hash-seed": ["1"],
    "encoding": ["cp1252"],
    "root-path": ["120"],
    "symlinks": ["text"],
}


@dataclass(frozen=True)
class Change:
    """`key` is a condition's name, RELEASE, or OPTION and a name. No `value` means that it is left unset.

    `walks` holds the listings of a recorded walk order by repository, and `walks_digest` stands for them.
    """

    key: str
    value: str | None
    cause: str
    walks: Mapping[str, Walk] = field(default_factory=dict, compare=False, repr=False)
    walks_digest: str = ""

    @property
    def name(self) -> str:
        return self.key.removeprefix(OPTION)

    @property
    def is_condition(self) -> bool:
        return self.key != RELEASE and not self.key.startswith(OPTION)

    def __str__(self) -> str:
        return f"{self.name} unset" if self.value is None else f"{self.name}={self.value}"


Setup = frozenset[Change]


def condition(tool: ToolFile, name: str, value: str | None) -> Change:
    declared = tool.tool.conditions
    if value is not None:
        checked({name: value}, declared, "An experiment")
    return Change(name, value, (declared[name].cause or name) if name in declared else BUILTIN[name].cause)


def release(tool: ToolFile, version: str) -> Change:
    with_release(tool, version)
    return Change(RELEASE, version, RELEASE)


def option(tool: ToolFile, name: str, value: str) -> Change:
    causes = (each.cause or key for key, each in tool.tool.conditions.items() if each.option == name)
    return Change(OPTION + name, value, next(causes, "tool-options"))


def sweep(tool: ToolFile) -> list[Change]:
    """The ways in which another person's machine is likely to differ."""
    declared = {name: list(map(option_text, each.values)) for name, each in tool.tool.conditions.items()}
    return [
        condition(tool, name, value)
        for name, values in {**_USUAL_VALUES, **declared}.items()
        for value in values
    ]


def over(setup: Iterable[Change], changes: Iterable[Change]) -> Setup:
    """`setup` with `changes` made to it. Defaults are left out, so that equal setups compare equal."""
    merged = {change.key: change for change in (*setup, *changes)}
    return frozenset(
        change
        for key, change in merged.items()
        if change.value is not None and (key not in BUILTIN or change.value != BUILTIN[key].default)
    )


def values_of(setup: Iterable[Change]) -> dict[str, str]:
    return dict(sorted((change.key, change.value) for change in setup if change.value is not None))


def describe(changes: Iterable[Change]) -> str:
    return ", ".join(sorted(map(str, changes)))


def plan_under(plan: Plan, setup: Setup) -> Plan:
    values = values_of(setup)
    tool = with_release(plan.tool, values[RELEASE]) if RELEASE in values else plan.tool
    options = {key.removeprefix(OPTION): value for key, value in values.items() if key.startswith(OPTION)}
    return dataclasses.replace(
        plan,
        tool=with_options(tool, options),
        conditions=values_of(change for change in setup if change.is_condition),
        walks=next((change.walks for change in setup if change.key == WALK), {}),
    )


def without_effect(change: Change, result: Result, repository: RepositoryResult) -> str | None:
    """Why a run did not get a change that it asked for. Such a run must not rule the change out."""
    if change.key == "git" and change.value == "present" and not result.environment.git:
        return "There is no git where the experiments run."
    if change.key == "symlinks" and change.value == "links" and repository.symlinks == "text":
        return "Symlinks cannot be made where the experiments run."
    is_length = change.key == "root-path" and (change.value or "").isdigit()
    if is_length and (repository.root_length or 0) > int(change.value or 0):
        return f"The root cannot be as short as {change.value} characters where the experiments run."
    return None
