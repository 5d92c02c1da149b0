"""Tools that come from a git checkout: which commit they are at, and which others can be chosen."""

from __future__ import annotations

import re
from pathlib import Path

from orchestrator.catalog import builtin_folder
from orchestrator.checkout import ask_git, git_records, run_git, top_of
from orchestrator.errors import InputError
from orchestrator.tools.checkouts import Revision
from orchestrator.tools.model import ToolFile
from orchestrator.tools.sources import code_paths, is_tool_file, local_paths

COMMIT = re.compile("[0-9a-f]{40}|[0-9a-f]{64}")


def work_tree_of(file: ToolFile) -> Path | None:
    """The top of the checkout that tracks the tool's code; None if its code comes from elsewhere."""
    if file.path.parent == builtin_folder("tools").absolute():
        return None
    for path in code_paths(file):
        folder = path if path.is_dir() else path.parent
        if ask_git(folder, "--literal-pathspecs", "ls-files", "--", str(path)):
            return top_of(folder)
    return None


def commit_named(top: Path, name: str) -> str | None:
    if name.startswith("-") or "\0" in name:
        return None
    # In two steps, because a suffix would become part of a name such as `:/message`.
    found = ask_git(top, "rev-parse", "--verify", "--quiet", name)
    commit = COMMIT.fullmatch(found) and ask_git(
        top, "rev-parse", "--verify", "--quiet", f"{found}^{{commit}}"
    )
    return commit or None


def own_revision(file: ToolFile, commit: str) -> Revision:
    """For a commit that a stranger may have named. One that was merely fetched, as from a fork, is refused."""
    top = work_tree_of(file)
    if top is not None and COMMIT.fullmatch(commit) and commit_named(top, commit) == commit:
        outside = run_git(
            top, "rev-list", "--max-count=1", commit, "--not", "HEAD", "--branches", "--tags", "--"
        )
        if not outside:
            return Revision(top, commit)
    raise InputError(
        f"The commit {commit[:12]!r} is on none of your branches or tags.",
        f"If you trust it, fetch it and measure it with --tool {file.tool.name}@COMMIT.",
    )


def commit_stated(file: ToolFile, version: str) -> str | None:
    """The commit that a reporter's version means: that of the user's tag for it, or the one that it abbreviates."""
    top = work_tree_of(file)
    if top is None or not re.fullmatch(r"[0-9A-Za-z][\w.+-]{0,63}", version):
        return None
    names = [f"refs/tags/v{version}", f"refs/tags/{version}", *re.findall("^[0-9a-f]{7,}$", version)]
    return next(filter(None, (commit_named(top, name) for name in names)), None)


def commit_and_dirt(file: ToolFile) -> tuple[str | None, bool | None]:
    """The commit that the tool's files come from, and whether any of them differs from it."""
    if file.revision is not None:
        return file.revision.commit, False
    top = work_tree_of(file)
    if top is None or not (commit := commit_named(top, "HEAD")):
        return None, None
    paths = [str(path) for path in local_paths(file) if path.is_relative_to(top)]
    status = ["status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--", *paths]
    entries = git_records(top, "--literal-pathspecs", *status)
    return commit, any(is_tool_file(top, entry[3:]) for entry in entries if entry)


def has_other_definition(file: ToolFile) -> bool:
    """Whether the tool's revision holds a definition that differs from the one in use."""
    then = file.revision.locate(file.path) if file.revision else file.path
    return then.is_file() and then.read_bytes().split() != file.path.read_bytes().split()
