"""Tools that come from a git checkout: which commit they are at, and which others can be chosen."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path

from orchestrator.catalog import builtin_folder
from orchestrator.checkout import COMMIT, ask_git, git_records, run_git, top_of
from orchestrator.errors import InputError
from orchestrator.tools.checkouts import Revision, overlap
from orchestrator.tools.lock import lock_path
from orchestrator.tools.model import ToolFile
from orchestrator.tools.sources import code_paths, is_tool_file, local_paths

_MOST_NAMED = 3


def _work_trees(file: ToolFile) -> list[Path]:
    """The top folders of the git checkouts that track the tool's code. Empty if none does.

    If the code is in a submodule, the outer checkout that holds the tool's definition comes first.
    """
    if file.path.parent == builtin_folder("tools").absolute():
        return []
    for path in code_paths(file):
        folder = path if path.is_dir() else path.parent
        if ask_git(folder, "--literal-pathspecs", "ls-files", "--", path) and (top := top_of(folder)):
            tops = [top]
            while not file.path.resolve().is_relative_to(tops[0]):
                if not (outer := ask_git(tops[0], "rev-parse", "--show-superproject-working-tree")):
                    return [top]
                tops.insert(0, Path(outer).resolve())
            return tops
    return []


def work_tree_of(file: ToolFile) -> Path | None:
    """The top of the checkout that tracks the tool's code; None if its code comes from elsewhere."""
    return file.revision.top if file.revision else next(iter(_work_trees(file)), None)


def revision_named(file: ToolFile, name: str) -> Revision | None:
    if name.startswith("-") or "\0" in name:
        return None
    for top in [file.revision.top] if file.revision else _work_trees(file):
        # Resolve the name first and add `^{commit}` later: it would become part of a name such as `:/message`.
        found = ask_git(top, "rev-parse", "--verify", "--quiet", name)
        if COMMIT.fullmatch(found) and (
            commit := ask_git(top, "rev-parse", "--verify", f"{found}^{{commit}}")
        ):
            return Revision(top, commit)
    return None


def own_revision(file: ToolFile, commit: str) -> Revision:
    """Looks up a full commit id from untrusted input, and raises InputError unless it is in the user's history.

    It must be on the user's HEAD, branches or tags. One that was merely fetched, as from a fork, is refused.
    """
    revision = revision_named(file, commit) if COMMIT.fullmatch(commit) else None
    if revision is not None and revision.commit == commit:
        own = ["HEAD", "--branches", "--tags"]
        if not run_git(revision.top, "rev-list", "--max-count=1", commit, "--not", *own, "--"):
            return revision
    raise InputError(
        f"The commit {commit[:12]!r} is on none of your branches or tags.",
        f"If you trust it, fetch it and measure it with --tool {file.tool.name}@COMMIT.",
    )


def commit_stated(file: ToolFile, version: str) -> str | None:
    """The full commit id for a version in an outsider's report, or None.

    "1.2" is looked up as the user's git tag `v1.2` or `1.2`, and "a1b2c3d" also as an abbreviated commit id.
    """
    if not re.fullmatch(r"[0-9A-Za-z][\w.+-]{0,63}", version):
        return None
    names = [f"refs/tags/v{version}", f"refs/tags/{version}", *re.findall("^[0-9a-f]{7,}$", version)]
    return next((found.commit for name in names if (found := revision_named(file, name))), None)


def commit_and_dirt(file: ToolFile) -> tuple[str | None, bool | None]:
    """The id of the git commit that the tool's files come from, and whether they have uncommitted changes.

    Both are None if the tool does not come from a git checkout.
    """
    if file.revision is not None:
        return file.revision.commit, False
    if (head := revision_named(file, "HEAD")) is None:
        return None, None
    paths, definition = local_paths(file), (file.path.resolve(), lock_path(file).resolve())
    flags = ["--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=none"]

    def changes_the_tool(entry: str) -> bool:
        name = entry[3:]
        if head.top / name in definition and entry.startswith((" M", "M")):
            return True
        return any(overlap(head.top / name, path) for path in paths) and is_tool_file(head.top, name)

    return head.commit, any(map(changes_the_tool, git_records(head.top, "status", *flags)))


def revision_notes(files: Iterable[ToolFile]) -> list[str]:
    """Notes for the user on tools that were measured at an old commit, but with some files from today's work tree.

    An example is "1a2b3c4d5e ran with today's tool.toml, for lack of its own."
    """
    commits: dict[str, list[str]] = {}
    for file in files:
        if file.revision is not None:
            for note in file.notes:
                commits.setdefault(note, []).append(file.revision.commit[:10])
    return [f"{_named(list(dict.fromkeys(names)))} {note}." for note, names in commits.items()]


def _named(commits: list[str]) -> str:
    return ", ".join(commits) if len(commits) <= _MOST_NAMED else f"Each of {len(commits):,} commits"
