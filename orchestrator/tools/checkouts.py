"""Commits and copies of the user's repository, made in the cache so that their work tree is never touched."""

from __future__ import annotations

import atexit
import functools
import os
import shutil
import threading
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from orchestrator.cache import scratch_folder
from orchestrator.checkout import GitFailed, ask_git, git_records, init_repository, origin_of, run_git
from orchestrator.errors import InputError

SUBMODULE_MODE = "160000"
_SETTINGS = ("-c", f"core.hooksPath={os.devnull}", "-c", "core.autocrlf=false")
_checking_out = threading.Lock()


@dataclass(frozen=True)
class Revision:
    """One commit of the user's git repository: its full id, and `top`, the root folder of the user's checkout."""

    top: Path
    commit: str

    def locate(self, path: Path) -> Path:
        """Maps `path`, a file in the user's checkout, to the same file in a temporary checkout of this commit.

        A path outside the user's checkout is returned unchanged.
        """
        if not (resolved := path.resolve()).is_relative_to(self.top):
            return path
        try:
            with _checking_out:
                return _located(self, resolved.relative_to(self.top))
        except GitFailed as error:
            raise InputError(
                f"{self.top}: cannot check out {self.commit[:12]} ({error.reason}).",
                "Fetch that commit whole, with its submodules.",
            ) from error


def overlap(one: Path, other: Path) -> bool:
    """Whether two paths are the same, or one is inside the other."""
    return one.is_relative_to(other) or other.is_relative_to(one)


def _in_clone(clone: Path, *arguments: str) -> str:
    """Runs git in `clone`, which may be the git folder of a submodule whose work tree is gone."""
    return run_git(clone, "--work-tree=.", *arguments)


def _git_path(clone: Path, name: str) -> Path:
    return clone / _in_clone(clone, "rev-parse", "--git-path", name)


def _share_history(source: Path, commit: str, folder: Path) -> None:
    """Makes `folder` a git repository at `commit` that shares the objects and tags of the repository `source`.

    Building the tool may need that history.
    """
    init_repository(folder, commit)
    own = folder / ".git"
    (own / "objects/info/alternates").write_bytes(os.fsencode(_git_path(source, "objects")) + b"\n")
    tags = _in_clone(source, "for-each-ref", "--format=%(objectname) %(refname)", "refs/tags")
    (own / "packed-refs").write_bytes(os.fsencode(tags and f"{tags}\n"))
    (own / "HEAD").write_bytes(f"{commit}\n".encode())
    if (shallow := _git_path(source, "shallow")).exists():
        shutil.copy(shallow, own)
    # Relative submodule addresses and Git LFS both start from the origin.
    run_git(folder, "config", "--", "remote.origin.url", origin_of(source) or source)
    run_git(folder, "config", "lfs.storage", _git_path(source, "objects").with_name("lfs"))


def share_state(source: Path, folder: Path) -> None:
    """Gives `folder`, a copy of the files in `source`, the same git history and index."""
    if head := ask_git(source, "rev-parse", "--verify", "HEAD"):
        _share_history(source, head, folder)
        index = _git_path(source, "index")
        for file in (index, *index.parent.glob("sharedindex.*")):
            shutil.copy(file, folder / ".git")


def _check_out(source: Path, commit: str, folder: Path) -> None:
    # This reads every file, so a partial clone fetches those it lacks. `checkout` would just leave them out.
    empty_tree = _in_clone(source, "hash-object", "-t", "tree", "--stdin")
    _in_clone(source, "diff-tree", "-r", "--shortstat", empty_tree, commit)
    _share_history(source, commit, folder)
    run_git(folder, *_SETTINGS, "read-tree", "--reset", "-u", commit)


def _submodules(folder: Path) -> list[tuple[str, str, str]]:
    """The name, path and commit of each git submodule in `folder`, except those configured with `update = none`."""
    entries = (record.partition("\t") for record in git_records(folder, "ls-files", "-z", "--stage"))
    commits = {path: header.split()[1] for header, _, path in entries if header.startswith(SUBMODULE_MODE)}
    settings: dict[str, str] = {}
    if commits and (folder / ".gitmodules").is_file():
        records = git_records(folder, "config", "-z", "--file=.gitmodules", "--list")
        settings = dict(record.removeprefix("submodule.").partition("\n")[::2] for record in records)
    names = {path: key.removesuffix(".path") for key, path in settings.items() if key.endswith(".path")}
    return [
        (names.get(path, path), path, commit)
        for path, commit in commits.items()
        if settings.get(f"{names.get(path)}.update") != "none"
    ]


def _clones_of_submodule(source: Path, name: str, path: str) -> list[Path]:
    """The user's local clones of a submodule.

    Git keeps one after the submodule is moved or removed, and one for each work tree.
    """
    kept = (_git_path(source, "modules") / name, _git_path(source, "objects").with_name("modules") / name)
    checked_out = [source / path] if (source / path / ".git").exists() else []
    return checked_out + [folder for folder in kept if (folder / "objects").is_dir()]


def _fill_submodules(source: Path, commit: str, folder: Path, needed: Path) -> None:
    """Checks out the submodules of `folder`, which is a temporary checkout of `commit` from the repository `source`.

    A submodule comes from the user's local clone of it, if that has the commit. Otherwise it is fetched, but only if it
    contains or is inside the path `needed`.
    """
    staged = run_git(folder, "diff-index", "--cached", "--name-only", commit, "--")
    if lacking := staged or run_git(folder, "ls-files", "--deleted"):
        raise GitFailed(folder, f"{lacking.splitlines()[0]} is missing")
    for name, path, pinned in _submodules(folder):
        target, clones = folder / path, _clones_of_submodule(source, name, path)
        holders = [clone for clone in clones if ask_git(clone, "--work-tree=.", "cat-file", "-t", pinned)]
        if not (target / ".git").exists():
            if holders:
                _check_out(holders[0], pinned, target)
            elif overlap(target, needed):
                run_git(
                    folder, *_SETTINGS, "--literal-pathspecs", "submodule", "update", "--init", "--", path
                )
            else:
                continue
        _fill_submodules([*holders, target][0], pinned, target, needed)


@functools.cache
def _checked_out(revision: Revision) -> Path:
    """A temporary checkout of the revision, which is removed when this process ends."""
    with ExitStack() as stack:
        folder = stack.enter_context(scratch_folder()) / (revision.top.name or "checkout")
        _check_out(revision.top, revision.commit, folder)
        atexit.register(stack.pop_all().close)
    return folder


@functools.cache
def _located(revision: Revision, relative: Path) -> Path:
    folder = _checked_out(revision)
    _fill_submodules(revision.top, revision.commit, folder, folder / relative)
    return folder / relative
