"""The conditions that come from a tool's definition: its release, its options, and those that it declares.

A result is untrusted input. It can pick a release, a commit of the user's own history, a number where the definition
has a number, and a word that the definition lists. It can never supply a word of its own, which might name a program
or a file.

What loads and ships a tool is imported only where a definition is used, since comparing results needs none of it.
"""

from __future__ import annotations

import re
from collections.abc import Iterable

from orchestrator.checkout import COMMIT
from orchestrator.conditions.base import Change, Condition, Observation
from orchestrator.errors import InputError
from orchestrator.results.model import ToolInfo
from orchestrator.results.tool_differences import (
    dependency_differences,
    is_same_build_target,
    model_differences,
    package_differences,
)
from orchestrator.tools.model import DeclaredCondition, OptionValue, ToolFile, option_text

_WORK_TREE = "the work tree"
_NUMBER = re.compile(r"[0-9]{1,18}(\.[0-9]{1,18})?|true|false")


def _is_harmless(value: str, listed: Iterable[OptionValue]) -> bool:
    known = list(map(option_text, listed))
    takes_numbers = not known or any(map(_NUMBER.fullmatch, known))
    return value in known or (takes_numbers and _NUMBER.fullmatch(value) is not None)


class Release(Condition):
    name, noun, rank, is_varied = "tool-version", "tool version", 10, False
    advice = "To get the published figures, install the version of the tool that they were measured with."

    def __init__(self, tool: ToolFile | None = None) -> None:
        self._tool = tool

    def observe(self, seen: Observation) -> str | None:
        return seen.result.tool.release

    def _error_applying(self, value: str) -> InputError | None:
        try:
            if self._tool is not None:
                self.apply(self._tool, value)
        except InputError as error:
            return error
        return None

    def _work_tree_state(self) -> tuple[str | None, bool | None]:
        from orchestrator.tools.revisions import commit_and_dirt

        return commit_and_dirt(self._tool) if self._tool else (None, None)

    def values(self, base: Observation, other: Observation) -> tuple[str | None, str | None]:
        """The tool's version in the base and in the other result: a git commit id or a release number for each.

        Commit ids are used if both results have one, unless the commit is the same and the release can be installed by
        its number.

        Only the current work tree can reproduce uncommitted changes. So a result that had some gets the marker
        `_WORK_TREE`, provided that its commit is the current HEAD or the same as the other result's.
        """
        ours, theirs = base.result.tool, other.result.tool
        is_one_commit = ours.commit == theirs.commit
        if is_one_commit and not (ours.version or theirs.version) and ours.release != theirs.release:
            return None, None  # A script's first package is a dependency like the rest.
        if None in (ours.commit, theirs.commit) or (
            is_one_commit and ours.release and not self._error_applying(ours.release)
        ):
            return super().values(base, other)
        head, is_dirty_now = self._work_tree_state()

        def value(tool: ToolInfo) -> str | None:
            if tool.dirty:
                return _WORK_TREE if is_one_commit or tool.commit == head else tool.commit
            return (
                _WORK_TREE
                if ours.short_commit == theirs.short_commit and (tool.commit, False) == (head, is_dirty_now)
                else tool.commit
            )

        return value(ours), value(theirs)

    def refusal(self, value: str) -> str | None:
        """Why an experiment must not run the tool at the version `value`, which comes from a result; None if it may.

        A commit is refused if it is not in the user's git history. Nothing else needs refusing here, because `apply`
        accepts only commits and version numbers.
        """
        return str(error) if COMMIT.fullmatch(value) and (error := self._error_applying(value)) else None

    def _other_build(self, base: Observation, other: Observation) -> str | None:
        ours, theirs = base.result.tool, other.result.tool
        if ours.name != theirs.name or (ours.version and theirs.version and ours.version != theirs.version):
            return " ".join(filter(None, [ours.name, ours.version, "->", theirs.name, theirs.version]))
        dependencies = dependency_differences(base.result, other.result).values()
        own = [
            difference
            for difference in package_differences(base.result, other.result)
            if difference not in dependencies
        ]
        if changed := own + model_differences(base.result, other.result):
            return changed[0]
        programs = {ours.executable_sha256, theirs.executable_sha256} - {None}
        if ours.has_other_files(theirs) or (
            len(programs) > 1 and is_same_build_target(base.result, other.result)
        ):
            return "its files differ"
        return None

    def difference(self, base: Observation, other: Observation) -> str | None:
        found, commits = (
            self._other_build(base, other),
            [side.result.tool.short_commit for side in (base, other)],
        )
        if not all(commits):
            return found or super().difference(base, other)
        # Different commits count only if the tool's content differs. Builds for different systems cannot be compared,
        # so then they always count.
        may_differ = found or not is_same_build_target(base.result, other.result)
        return f"{commits[0]} -> {commits[1]}" if may_differ and commits[0] != commits[1] else found

    def imitation(self, value: str | None, seen: Observation) -> Change | None:
        if value is None or self._tool is None or seen.result.tool.name != self._tool.tool.name:
            return None
        if value == _WORK_TREE:
            return Change(self, None)
        # If this version cannot be installed, leave it. The run that imitates the base shows whether that matters.
        return None if self._error_applying(value) else Change(self, value)

    def apply(self, tool: ToolFile, value: str) -> ToolFile:
        from orchestrator.tools.load import with_recorded_version

        return with_recorded_version(tool, value)


class Option(Condition):
    """One of the tool's options, treated as a condition, so that experiments can test it as a cause.

    `tool` is the tool's definition. If it is None, the option's values in two results can still be compared, but an
    experiment cannot set it.
    """

    cause, tried, rank, is_varied = "tool-options", "tool-options", 70, False

    def __init__(self, option: str, tool: ToolFile | None, cause: str | None = None) -> None:
        self._option, self._tool = option, tool
        self.name, self.noun, self.cause = f"option:{option}", f"option {option}", cause or self.cause

    def observe(self, seen: Observation) -> str | None:
        return seen.result.tool.options.get(self._option)

    def _is_own(self, value: str | None) -> bool:
        from orchestrator.tools.shipment import shown_options

        return self._tool is not None and value == shown_options(self._tool).get(self._option)

    def refusal(self, value: str) -> str | None:
        from orchestrator.tools.load import load_tool

        if self._tool is None or self._option not in self._tool.options:
            return "The tool's definition has no such option."
        if self._is_own(value):
            return None
        tool, name = self._tool.tool, self._option
        listed = [
            tool.options[name],
            load_tool(str(self._tool.path)).options.get(name, tool.options[name]),
            *tool.choices.get(name, ()),
        ]
        listed += [
            declared_value
            for declared in tool.conditions.values()
            if declared.option == name
            for declared_value in declared.values
        ]
        return None if _is_harmless(value, listed) else "If you trust that value, pass it with --tool-option."

    def imitation(self, value: str | None, seen: Observation) -> Change | None:
        return None if value is None else Change(self, None if self._is_own(value) else value)

    def apply(self, tool: ToolFile, value: str) -> ToolFile:
        from orchestrator.tools.load import with_options

        return with_options(tool, {self._option: value})


class Declared(Condition):
    """A condition that a tool's definition adds in its `[conditions]` table.

    `declared` is its entry there, or None if only a result names the condition.
    """

    cause, rank, is_optional = "", 60, True

    def __init__(self, name: str, declared: DeclaredCondition | None, cause: str | None = None) -> None:
        self.name, self.noun, self.cause, self._declared = (
            name,
            name.replace("-", " "),
            cause or name,
            declared,
        )
        self.sweep = tuple(map(option_text, declared.values if declared else ()))
        self.guesses = () if declared and declared.option else self.sweep  # Options are always recorded.
        self.hint = (declared and declared.hint) or f"Publish the value of {name} with the figures."

    def accepts(self, value: str) -> bool:
        return True

    def observe(self, seen: Observation) -> str | None:
        return seen.result.conditions.get(self.name)

    def is_unknown(self, seen: Observation, opposite: Observation) -> bool:
        """Whether this condition's value in the run `seen` is unknown. `opposite`, the other run, is not used.

        It is unknown unless the run set it, because a result does not record the value that the machine had by itself.
        """
        return self.observe(seen) is None

    def refusal(self, value: str) -> str | None:
        if self._declared is None:
            return "The tool's definition declares no such condition."
        is_trusted = _is_harmless(value, self._declared.values)
        return None if is_trusted else "If you trust that value, add it to the condition's `values`."

    def apply(self, tool: ToolFile, value: str) -> ToolFile:
        from orchestrator.tools.load import with_options

        # An older revision may not declare it yet.
        declared = self._declared or tool.tool.conditions[self.name]
        varied = with_options(tool, {declared.option: value} if declared.option else {})
        env, home_files = (
            {**own, **{key: text.replace("{value}", value) for key, text in added.items()}}
            for own, added in ((tool.tool.env, declared.env), (tool.tool.home_files, declared.home_files))
        )
        return varied.changed(env=env, home_files=home_files)
