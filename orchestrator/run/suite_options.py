"""Checks, before a run, that the options set by a suite's repositories and queries fit the tool."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import NamedTuple

from orchestrator.errors import InputError, suggest
from orchestrator.run.plan import Plan
from orchestrator.suites.model import OptionValue
from orchestrator.tools.model import Tool, option_text
from orchestrator.tools.steps import BUILT_IN_PLACEHOLDERS, placeholders_in


class _Uses(NamedTuple):
    """The names of the `{name}` placeholders in a tool's definition, grouped by when they get their values.

    That is `once` for a platform (as in `install`), `per_repository` (as in `index`) or `per_query` (as in `search`).
    """

    once: set[str]
    per_repository: set[str]
    per_query: set[str]


def _uses(tool: Tool) -> _Uses:
    steps = tool.steps
    once = [tool.install, tool.setup, steps.pop("version", None)]
    per_query = [] if tool.batch else [steps.pop(name, None) for name in ("search", "evidence", "fetch")]
    surroundings = [
        tool.server,
        tool.ready,
        tool.env,
        tool.cwd,
        tool.home_files,
        tool.index_paths,
        tool.models,
    ]
    return _Uses(placeholders_in(once), placeholders_in([steps, surroundings]), placeholders_in(per_query))


def _settings(plan: Plan) -> Iterator[tuple[str, str, OptionValue]]:
    """Yields each tool option that the suite sets, as its place in the suite (for error messages), name and value."""
    for repository in plan.suite.suite.repositories:
        place = f"{plan.suite.path}, repository `{repository.id}`"
        yield from ((place, name, value) for name, value in repository.options.items())
        for query in repository.queries:
            yield from (
                (f"{place}, query `{query.id}`", name, value) for name, value in query.options.items()
            )


def _check_setting(tool: Tool, uses: _Uses, place: str, name: str, value: OptionValue) -> None:
    if name in BUILT_IN_PLACEHOLDERS and name not in tool.options:
        raise InputError(f"{place}: the option `{name}` is a built-in placeholder.", "Choose another name.")
    if name in uses.once:
        problem = f"{place}: cannot set `{name}`, which {tool.name} uses once for a whole platform."
        raise InputError(problem, "Set it with --tool-option, or give the suite's option another name.")
    for condition_name, condition in tool.conditions.items():
        if condition.option == name:
            raise InputError(
                f"{place}: sets `{name}`, so the condition `{condition_name}` of {tool.name} could not change it.",
                "Remove the option from the suite, or the condition from the tool.",
            )
    choices = [option_text(choice) for choice in tool.choices.get(name, ())]
    for item in value if isinstance(value, list) else [value]:
        if choices and option_text(item) not in choices:
            problem = f"{place}: the option `{name}` of {tool.name} cannot be `{option_text(item)}`."
            raise InputError(problem, suggest(option_text(item), choices))


def _check_every_row_has(plan: Plan, uses: _Uses, name: str) -> None:
    """Raises InputError if the tool uses the option `name` for a query or repository that has no value for it.

    The tool would be given the literal text `{name}`. It also raises if a query sets the option but the tool uses it
    only once for the whole repository, which would ignore that query's value.
    """
    tool = plan.tool.tool
    remedy = f"Give it one, or a default under [options] in {plan.tool.path}."
    for repository in plan.repositories:
        place = f"{plan.suite.path}, repository `{repository.id}`"
        has_default = name in tool.options or name in repository.options
        for query in repository.queries:
            if name in query.options and name in uses.per_repository - uses.per_query:
                raise InputError(
                    f"{place}, query `{query.id}`: sets `{name}`, which {tool.name} uses once for a whole repository.",
                    "Make it an option of the repository.",
                )
            if not has_default and name in uses.per_repository:
                raise InputError(f"{place}: has no option `{name}`, which {tool.name} uses.", remedy)
            if not has_default and name in uses.per_query and name not in query.options:
                problem = f"{place}, query `{query.id}`: has no option `{name}`, which {tool.name} uses."
                raise InputError(problem, remedy)


def check_suite_options(plan: Plan, typed: Collection[str] = ()) -> None:
    """Raises InputError if the tool options that the suite sets for its repositories and queries do not fit the tool.

    `typed` names the options given with --tool-option. It is an error if the suite overrides one of those for every
    query, because the flag would have no effect.
    """
    uses, names = _uses(plan.tool.tool), set()
    for place, name, value in _settings(plan):
        _check_setting(plan.tool.tool, uses, place, name, value)
        names.add(name)
    rows = [
        (repository, query) for repository in plan.suite.suite.repositories for query in repository.queries
    ]
    for name in sorted(names):
        _check_every_row_has(plan, uses, name)
        if name in typed and all(
            name in repository.options or name in query.options for repository, query in rows
        ):
            problem = f"--tool-option {name}: has no effect, since {plan.suite.path} sets it for every query."
            raise InputError(problem, "Change it in the suite.")
