"""The conditions that a result records, as changes.

A result may come from a stranger. It can pick a release, a built-in condition's value, a number where the
user's definition has a number, and a word that the user's definition lists. It can never supply a word of
its own, which might name a program, or a file.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from functools import cached_property
from pathlib import Path

import msgspec

from orchestrator.cache import digest_of
from orchestrator.conditions import BUILTIN
from orchestrator.errors import InputError
from orchestrator.explain.changes import OPTION, RELEASE, WALK, Change, condition, option, release
from orchestrator.explain.commands import shown_options, shown_path
from orchestrator.results.model import RepositoryResult, Result
from orchestrator.tools.load import load_tool
from orchestrator.tools.model import ToolFile, option_text

_NUMBER = re.compile(r"[0-9]{1,18}(\.[0-9]{1,18})?|true|false")
# A word of a folder's name must not pass for a flag where a definition hands `{root}` to a shell.
_FLAG_LIKE = re.compile(r"\s-")


def _is_harmless(value: str, known: Collection[str]) -> bool:
    takes_numbers = not known or any(map(_NUMBER.fullmatch, known))
    return value in known or (takes_numbers and _NUMBER.fullmatch(value) is not None)


class Recorded:
    """`path` is the result's file, for commands. `refused` says, by key, what was not taken from it."""

    def __init__(self, result: Result, tool: ToolFile, path: Path | None = None) -> None:
        self.result, self._tool, self._path = result, tool, path
        self.refused: dict[str, str] = {}
        self.repositories = {repository.id: repository for repository in result.repositories}
        self._common = [*self._release(), *self._built_in(), *self._declared(), *self._options()]

    def _refuse(self, key: str, value: str, remedy: str) -> None:
        name = self.result.platform.name
        self.refused[key] = f"Not taken from {name}: {key.removeprefix(OPTION)} is {value[:80]!r}. {remedy}"

    def _release(self) -> Iterator[Change]:
        recorded = self.result.tool
        if recorded.release is not None and recorded.name == self._tool.tool.name:
            try:
                yield release(self._tool, recorded.release)
            except InputError:
                # The definition installs a checkout, or this is no version. The control shows if it matters.
                return

    def _condition(self, name: str, value: str) -> Iterator[Change]:
        try:
            if len(value) > 200 or _FLAG_LIKE.search(value):
                raise InputError("")
            yield condition(self._tool, name, value)
        except (InputError, ValueError):
            self._refuse(name, value, f"That is not {BUILTIN[name].values}.")

    def _built_in(self) -> Iterator[Change]:
        seen = self.result.environment
        values = {
            "line-endings": seen.line_endings,
            "git": {True: "present", False: "absent", None: None}[seen.git],
            "hash-seed": seen.hash_seed,
            "encoding": seen.encoding,
            "root-path": self.result.conditions.get("root-path"),
        }
        for name, value in values.items():
            if value is not None:
                yield from self._condition(name, str(value))

    def _declared(self) -> Iterator[Change]:
        for name, value in self.result.conditions.items():
            if name in BUILTIN:
                continue
            declared = self._tool.tool.conditions.get(name)
            if declared is None:
                self._refuse(name[:80], value, "The tool's definition declares no such condition.")
            elif _is_harmless(value, [option_text(each) for each in declared.values]):
                yield condition(self._tool, name, value)
            else:
                self._refuse(name, value, "If you trust that value, add it to the condition's `values`.")

    def _options(self) -> Iterator[Change]:
        tool, recorded = self._tool.tool, self.result.tool.options
        set_by_conditions = {
            each.option for name, each in tool.conditions.items() if name in self.result.conditions
        }
        for name, own in self._tool.options.items():
            value = recorded.get(name, own)
            if value in (own, shown_options(self._tool)[name]) or name in set_by_conditions:
                continue
            listed = [own, load_tool(str(self._tool.path)).options[name], *tool.choices.get(name, ())]
            listed += [v for each in tool.conditions.values() if each.option == name for v in each.values]
            if _is_harmless(value, [option_text(each) for each in listed]):
                yield option(self._tool, name, value)
            else:
                self._refuse(OPTION + name, value, "If you trust that value, pass it with --tool-option.")

    @cached_property
    def _replayed_walks(self) -> Change:
        walks = {each.id: each.walk for each in self.result.repositories if each.walk is not None}
        file = shown_path(self._path) if self._path else "RESULT_FILE"
        return Change(WALK, f"recorded:{file}", WALK, walks, digest_of(msgspec.to_builtins(walks)))

    def _walk(self, repository: RepositoryResult) -> Iterator[Change]:
        walk = repository.walk
        if walk is not None and walk.listings is not None:
            yield self._replayed_walks
        elif walk is not None and not walk.order.startswith("recorded"):
            yield from self._condition(WALK, walk.order)

    def changes_for(self, repo: str) -> dict[str, Change]:
        """By key, with the likeliest causes of a difference first."""
        repository = self.repositories.get(repo) or RepositoryResult(id=repo)
        links = self._condition("symlinks", repository.symlinks) if repository.symlinks else ()
        return {change.key: change for change in (*self._walk(repository), *self._common, *links)}


def _root_lengths(tool: ToolFile, sides: tuple[Recorded, Recorded], repo: str) -> list[Change]:
    """Roots that differ in length although neither side asked for one, as between two systems."""
    lengths = [side.repositories[repo].root_length or 0 for side in sides]
    is_asked = any("root-path" in side.result.conditions for side in sides)
    if is_asked or lengths[0] == lengths[1] or not all(0 < length < 1000 for length in lengths):
        return []
    return [condition(tool, "root-path", str(length)) for length in lengths]


def differences(
    tool: ToolFile, base: Recorded, other: Recorded, repo: str
) -> tuple[list[Change], list[Change]]:
    """The changes that imitate the base, and those that lead from there to the other side."""
    ours, theirs = base.changes_for(repo), other.changes_for(repo)
    if lengths := _root_lengths(tool, (base, other), repo):
        ours["root-path"], theirs["root-path"] = lengths
    before, after = (side.repositories[repo].walk for side in (base, other))
    if before and after and before.digest == after.digest:
        theirs.pop(WALK, None)
    changes = []
    for key, change in {**ours, **theirs}.items():
        # That a side has no value for one of these means that it was left alone, and else that it is unknown.
        is_optional = key == "root-path" or key not in (*BUILTIN, RELEASE)
        if key in base.refused or key in other.refused:
            continue
        if key in theirs and ours.get(key) != change and (key in ours or is_optional):
            changes.append(change)
        elif key not in theirs and is_optional:
            changes.append(Change(key, None, change.cause))
    return list(ours.values()), changes
