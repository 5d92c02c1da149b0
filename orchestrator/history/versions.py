"""The sequence of commits or published releases that leads from one version of a tool to another."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from packaging.version import InvalidVersion, Version

from orchestrator.checkout import ask_git, run_git
from orchestrator.errors import InputError
from orchestrator.tools.load import with_version
from orchestrator.tools.model import ToolFile
from orchestrator.tools.published import published_releases

_NAME_THEM = "Name the releases that lie between with --between."


@dataclass(frozen=True)
class VersionLine:
    """The versions to bisect, oldest first.

    `top` is the git work tree, if they are commits. `ends` are the first and the last as the user named them.
    """

    versions: list[str]
    top: Path | None = None
    ends: tuple[str, str] | None = None

    @property
    def noun(self) -> str:
        return "commit" if self.top else "release"

    def short(self, version: str) -> str:
        return version[:10] if self.top else version

    def subject(self, version: str) -> str:
        if self.top is None:
            return ""
        subject = run_git(self.top, "log", "-1", "--no-show-signature", "--format=%s", version, "--")
        return subject.encode(errors="replace").decode()

    def branch_of(self, version: str) -> list[str]:
        """The commits of the branch that the commit `version` merged, oldest first, starting with the fork point.

        Empty unless `version` is a merge of two parents.
        """
        parents = run_git(self.top, "rev-parse", f"{version}^@").split() if self.top else []
        if self.top is None or len(parents) != 2:
            return []
        fork = ask_git(self.top, "merge-base", *parents)
        return _commits(self.top, fork, parents[1]) if fork else []


def _commits(top: Path, first: str, last: str) -> list[str]:
    """The commits from `first` to `last`, following first parents where possible. Empty if `first` is no ancestor."""
    listing = run_git(top, "rev-list", "--ancestry-path", "--parents", f"{first}..{last}", "--")
    parents = {commit: rest for commit, *rest in map(str.split, listing.splitlines())}
    line = [last] if parents else []
    while line and line[-1] != first:
        line.append(next(parent for parent in parents[line[-1]] if parent == first or parent in parents))
    return line[::-1]


def _releases(file: ToolFile, first: str, last: str) -> list[str]:
    try:
        low, high = Version(first), Version(last)
    except InvalidVersion as error:
        raise InputError(
            f"Nothing says which releases lie between {first} and {last}.", _NAME_THEM
        ) from error
    if low >= high:
        return []
    try:
        published = published_releases(file)
    except InputError as error:
        raise InputError(error.problem, _NAME_THEM) from error
    takes_previews = low.is_prerelease or high.is_prerelease
    between = [
        text for v, text in published.items() if low < v < high and (takes_previews or not v.is_prerelease)
    ]
    return [first, *between, last]


def line_between(file: ToolFile, good: str, bad: str, between: Sequence[str] = ()) -> VersionLine:
    """The versions from `good` to `bad`, from git or the package index, unless `between` lists them."""
    chosen = [with_version(file, version) for version in (good, *between, bad)]
    revisions = [tool.revision for tool in chosen if tool.revision]
    if 0 < len(revisions) < len(chosen):
        raise InputError(f"{good} and {bad} are not both commits or both releases.", "Name two of one kind.")
    if len({revision.top for revision in revisions}) > 1:
        raise InputError(f"{good} and {bad} are commits of different repositories.", "Name two of one.")
    top = revisions[0].top if revisions else None
    named = list(dict.fromkeys([revision.commit for revision in revisions] or [good, *between, bad]))
    if not between and len(named) > 1:
        named = _commits(top, *named) if top else _releases(file, good, bad)
    if len(named) < 2:
        remedy = "Name the older one first. In a shallow clone, run `git fetch --unshallow`."
        raise InputError(f"{good} does not come before {bad}.", remedy if top else remedy.partition(" In")[0])
    return VersionLine(named, top, (good, bad))
