"""A commit of the user's repository, checked out in the cache so that their work tree is never touched."""

from __future__ import annotations

import atexit
import functools
import os
import threading
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from orchestrator.cache import scratch_folder
from orchestrator.checkout import git_records, run_git

_checking_out = threading.Lock()


@dataclass(frozen=True)
class Revision:
    """A full commit id, and the top of the work tree whose history holds it."""

    top: Path
    commit: str

    def locate(self, path: Path) -> Path:
        """Where a path of the work tree is at this commit. One outside the work tree stays as it is."""
        if not (resolved := path.resolve()).is_relative_to(self.top):
            return path
        with _checking_out:
            return _checked_out(self) / resolved.relative_to(self.top)


def _clone(source: Path, commit: str, folder: Path) -> None:
    """A clone rather than an archive, because builds ask git for their version and their files."""
    for arguments in (
        ["clone", "--shared", "--origin=origin", "--no-checkout", "--", str(source), str(folder)],
        # A shallow repository is copied, not shared, and then only its branches and tags come along.
        ["-C", str(folder), "fetch", "--update-shallow", "--no-recurse-submodules", "origin", commit],
        ["-C", str(folder), "checkout", "--detach", commit],
    ):
        settings = ["-c", f"core.hooksPath={os.devnull}", "-c", "core.autocrlf=false"]
        run_git(Path(), *settings, *arguments)
    for entry in git_records(folder, "ls-tree", "-r", "-z", commit):
        if entry.startswith("160000 "):
            header, _, name = entry.partition("\t")
            if (
                source / name / ".git"
            ).exists():  # One that the user has not checked out stays empty here too.
                _clone(source / name, header.split()[2], folder / name)


@functools.cache
def _checked_out(revision: Revision) -> Path:
    """For as long as this process lives: a build writes into it, so it cannot be shared."""
    with ExitStack() as stack:
        folder = stack.enter_context(scratch_folder()) / (revision.top.name or "checkout")
        _clone(revision.top, revision.commit, folder)
        atexit.register(stack.pop_all().close)
    return folder
