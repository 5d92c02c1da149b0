"""Every condition that there is for a tool, by name."""

from __future__ import annotations

import importlib
import inspect
import pkgutil
from collections.abc import Collection, Iterable, Mapping

from orchestrator.conditions import builtin
from orchestrator.conditions.base import Change, Condition
from orchestrator.conditions.of_tool import Declared, Option, Release
from orchestrator.errors import InputError, suggest
from orchestrator.platforms.model import Platform
from orchestrator.results.model import Result
from orchestrator.tools.model import ToolFile

WALK, RELEASE = "walk-order", Release.name


def _by_name(conditions: Iterable[Condition]) -> dict[str, Condition]:
    last = {condition.name: condition for condition in conditions}
    return dict(sorted(last.items(), key=lambda item: item[1].rank))


BUILTIN = _by_name(
    kind()
    for module in pkgutil.iter_modules(builtin.__path__, f"{builtin.__name__}.")
    for _, kind in inspect.getmembers(importlib.import_module(module.name), inspect.isclass)
    if issubclass(kind, Condition) and kind.__module__ == module.name
)


def declared_causes(tool: ToolFile) -> dict[str, str]:
    """Maps each condition in a tool's `[conditions]`, and any option that it sets, to the cause name to report.

    Results store this map, so that `compare` does not need the tool's definition.
    """
    causes: dict[str, str] = {}
    for name, declared in tool.tool.conditions.items():
        if name in BUILTIN and BUILTIN[name].is_reserved:
            raise InputError(f"{tool.path}, at conditions: `{name}` is built in.", "Choose another name.")
        causes |= dict.fromkeys(
            [name, *([f"option:{declared.option}"] if declared.option else [])], declared.cause or name
        )
    return causes


def conditions_of(
    tool: ToolFile | None, *results: Result, names: Collection[str] = ()
) -> dict[str, Condition]:
    """All known conditions by name, with the likeliest causes of a difference first.

    They are the built-in ones, the tool's release and options, and those that `tool` or the `results` declare. `names`
    asks for more members of a family, such as `dependency:numpy`.
    """
    declared = tool.tool.conditions if tool else {}
    causes = {name: cause for result in results for name, cause in result.declared_causes.items()}
    causes |= declared_causes(tool) if tool else {}
    varied = [name for result in results for name in result.conditions]
    built_in = _by_name(
        condition for family in BUILTIN.values() for condition in family.expand(results, [*varied, *names])
    )
    # A result without observations predates the unreserved built-in conditions, so its names are declared ones.
    older = {name for result in results if not result.environment.observed for name in result.conditions}
    named = [
        name
        for name in (*declared, *varied, *(causes.keys() & built_in.keys()))
        if name in causes or name not in built_in or (name in older and not built_in[name].is_reserved)
    ]
    # If a varied condition works by setting an option, do not report that option as a second difference.
    taken = {causes.get(name) for name in varied if name in causes}
    options = [*(tool.options if tool else ()), *(name for result in results for name in result.tool.options)]
    return _by_name(
        [
            *built_in.values(),
            Release(tool),
            *(Declared(name, declared.get(name), causes.get(name)) for name in named),
            *(
                Option(name, tool, cause)
                for name in options
                if (cause := causes.get(f"option:{name}")) not in taken
            ),
        ]
    )


def checked(values: Mapping[str, str], tool: ToolFile, source: str) -> dict[str, str]:
    """Validates the names and values of conditions, and returns those that are not at their defaults."""
    known = {
        name: condition
        for name, condition in conditions_of(tool, names=values).items()
        if condition.is_varied
    }
    for name, value in values.items():
        if name not in known:
            raise InputError(f"{source}: unknown condition `{name}`.", suggest(name, known))
        if not known[name].accepts(value):
            raise InputError(f"{source}: `{name}` cannot be `{value}`.", f"Use {known[name].accepted}.")
    return {name: value for name, value in sorted(values.items()) if value != known[name].default}


def change(tool: ToolFile, name: str, value: str) -> Change:
    """The change that sets the condition `name` to `value`. Raises InputError for a value that it cannot take."""
    condition = conditions_of(tool, names=[name])[name]
    if condition.is_varied:
        checked({name: value}, tool, "An experiment")
    condition.apply(tool, value)
    return Change(condition, value)


def sweep(tool: ToolFile) -> list[Change]:
    """The changes that `verify` tries: the ways in which another person's machine is likely to differ."""
    return [
        Change(condition, value) for condition in conditions_of(tool).values() for value in condition.sweep
    ]


def guesses(tool: ToolFile) -> list[Change]:
    """The condition values, such as `git=absent`, to try when a user's report says nothing about their machine."""
    return [change for condition in conditions_of(tool).values() for change in guesses_of(condition)]


def guesses_of(condition: Condition) -> list[Change]:
    return [
        Change(condition, value)
        for value in (condition.sweep if condition.guesses is None else condition.guesses)
    ]


def platform_under(platform: Platform, tool: ToolFile, values: Mapping[str, str]) -> Platform:
    """The platform's settings, edited for the conditions in `values`, such as to use another Python."""
    conditions = conditions_of(tool, names=values)
    for name, value in values.items():
        platform = conditions[name].on_platform(platform, value)
    return platform


def tool_under(tool: ToolFile, values: Mapping[str, str]) -> ToolFile:
    """The tool's definition, edited for the conditions in `values`, such as to pin a package's version."""
    conditions = conditions_of(tool, names=values)
    for name, value in values.items():
        tool = conditions[name].apply(tool, value)
    return tool
