"""Corpora pinned by commit. The user's git configuration applies to fetching, and to nothing after it."""

from __future__ import annotations

import contextlib
import os
import tarfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from orchestrator.cache import remembered_folder, scratch_folder
from orchestrator.checkout import GitFailed, ask_git, init_repository, origin_of, run_git, web_address
from orchestrator.corpus.archives import add_member, tar_members
from orchestrator.errors import InputError
from orchestrator.parcels import ParcelWriter
from orchestrator.redact import public_source, without_credentials
from orchestrator.worker.parcel import FOLDER

# As many commit ids as fit on a Windows command line, with room to spare.
_COMMITS_IN_ONE_FETCH = 400
# `git init` writes these on macOS and Windows, to describe the disk that it ran on.
_DISK_SETTINGS = ("core.ignorecase", "core.symlinks", "core.precomposeunicode")


def _git(repository: Path, *arguments: str | Path, configured: bool = False) -> str:
    return run_git(Path(), "--git-dir", repository, *arguments, configured=configured)


def unreachable(url: str, error: GitFailed) -> InputError:
    return InputError(
        f"{without_credentials(url)} cannot be fetched ({error.reason}).",
        "Check `url`, and that `git clone` works for it.",
    )


def default_head(url: str) -> str:
    try:
        listed = run_git(Path(), "ls-remote", "--", url, "HEAD")
    except GitFailed as error:
        raise unreachable(url, error) from error
    if not listed:
        raise InputError(
            f"{without_credentials(url)} has no default branch.", "Give the repository a `commit`."
        )
    return listed.split()[0]


def _check_commit(folder: Path, url: str, pin: str) -> None:
    source = without_credentials(url)
    try:
        kind = _git(folder, "cat-file", "-t", pin)
    except GitFailed as error:
        problem = f"The commit {pin} is not in {source}."
        raise InputError(problem, "Correct `commit`, or push that commit.") from error
    if kind != "commit":
        remedy = "Write the id that `git rev-parse HEAD` prints."
        with contextlib.suppress(GitFailed):
            commit = _git(folder, "rev-parse", f"{pin}^{{commit}}")
            kind, remedy = "annotated tag", f"Set `commit` to {commit}, the commit that it points to."
        article = "an" if kind == "annotated tag" else "a"
        raise InputError(f"{pin} is the id of {article} {kind} in {source}, not of a commit.", remedy)
    if not _git(folder, "ls-tree", pin):
        raise InputError(
            f"The commit {pin} in {source} holds no files.",
            "Set `commit` to one that has the code to search.",
        )


def as_the_user_reaches(url: str) -> str:
    """The URL to fetch from: the checkout's `origin` if that is the same repository, or else `url`.

    A suite names the project's own repository by HTTPS, for CI runners, but its maintainer may have only an SSH
    key.
    """
    origin = origin_of(Path.cwd())
    return origin if web_address(origin) == url else url


def _fetch(folder: Path, url: str, commits: Sequence[str]) -> None:
    url = as_the_user_reaches(url)
    init_repository(folder, commits[0], "--bare")
    fetch = ["fetch", "--quiet", "--no-tags"]
    try:
        _git(folder, *fetch, "--depth=1", "--", url, *commits, configured=True)
    except GitFailed:
        # Some servers give out only what a branch or tag names.
        try:
            refs = ("+refs/heads/*:refs/fetched/*", "+refs/tags/*:refs/tags/*")
            _git(folder, *fetch, "--", url, *refs, configured=True)
        except GitFailed as error:
            raise unreachable(url, error) from error
    for commit in commits:
        # A missing commit is reported when its own corpus is built, and must not fail the others.
        with contextlib.suppress(GitFailed):
            _git(folder, "update-ref", f"refs/heads/pin-{commit}", commit)
    # `git archive` obeys these attributes and a checkout does not. The corpus must equal a checkout.
    (folder / "info").mkdir(exist_ok=True)
    (folder / "info" / "attributes").write_bytes(b"* -export-ignore -export-subst\n")


def _add_work_tree(writer: ParcelWriter, mirror: Path, commit: str, autocrlf: str) -> None:
    settings = [f"core.autocrlf={autocrlf}", "core.eol=lf", f"core.attributesFile={os.devnull}"]
    # With ignorecase, the patterns of .gitattributes would match more files on a Mac than on Linux.
    settings += ["core.protectNTFS=false", "core.protectHFS=false", "core.ignorecase=false"]
    flags = [flag for setting in settings for flag in ("-c", setting)]
    with scratch_folder() as scratch, (scratch / "tree.tar").open("w+b") as file:
        run_git(Path(), "--git-dir", mirror, *flags, "archive", commit, configured=False, output=file)
        file.seek(0)
        with tarfile.open(fileobj=file, mode="r|", encoding="utf-8") as archive:
            for member in tar_members(archive):
                add_member(writer, member)


def _add_git_folder(
    writer: ParcelWriter, mirror: Path, origin: str | None, commit: str, autocrlf: str
) -> None:
    """Writes a `.git` folder to the corpus's archive. It holds only this commit, and is the same on any machine."""
    with scratch_folder() as scratch:
        folder = scratch / ".git"
        init_repository(folder, commit, "--bare")
        for name in _DISK_SETTINGS:
            with contextlib.suppress(GitFailed):  # It was not set.
                _git(folder, "config", "--unset", name)
        fetch = ["fetch", "--quiet", "--no-tags", "--depth=1", mirror.as_uri(), f"pin-{commit}"]
        _git(folder, "-c", "fetch.unpackLimit=1", *fetch)
        _git(folder, "-c", "core.protectNTFS=false", "read-tree", commit)
        settings = {
            "core.bare": "false",
            "core.filemode": "false",
            "core.autocrlf": autocrlf,
        }
        if origin is not None:
            settings["remote.origin.url"] = public_source(origin)
            settings["remote.origin.fetch"] = "+refs/heads/*:refs/remotes/origin/*"
        for name, value in settings.items():
            _git(folder, "config", "--", name, value)
        (folder / "HEAD").write_bytes(f"{commit}\n".encode())
        (folder / "shallow").write_bytes(f"{commit}\n".encode())
        (folder / "FETCH_HEAD").unlink(missing_ok=True)
        writer.add(".git", FOLDER)
        writer.add_files(scratch, folder.rglob("*"))


def _mirror_with(url: str, commit: str, others: Iterable[str]) -> Path:
    """A cached bare repository that holds `commit`.

    `others`, the suite's other commits of that repository, are fetched with it, because they share most files.
    """
    commits = sorted({commit, *others})
    start = commits.index(commit) // _COMMITS_IN_ONE_FETCH * _COMMITS_IN_ONE_FETCH
    together = commits[start : start + _COMMITS_IN_ONE_FETCH]

    def fetch(folder: Path) -> None:
        _fetch(folder, url, together)
        if len(together) == 1:
            _check_commit(folder, url, commit)

    mirror = remembered_folder("git", [url, together], fetch)
    if ask_git(Path(), "--git-dir", mirror, "rev-parse", "--verify", f"refs/heads/pin-{commit}") == commit:
        _check_commit(mirror, url, commit)
        return mirror
    # It was not there when the others were fetched, but may have been pushed since.
    return _mirror_with(url, commit, ()) if len(together) > 1 else mirror


def add_checkout(
    writer: ParcelWriter,
    url: str,
    commit: str,
    line_endings: str,
    fetched_with: Iterable[str] = (),
    *,
    hide_origin: bool = False,
) -> None:
    """Writes what a depth-1 clone of `commit` would hold to the corpus's archive, `writer`.

    Git itself converts line ends, so that .gitattributes applies. `fetched_with` are other commits to fetch at the
    same time. With `hide_origin`, the clone has no remote.
    """
    autocrlf = "true" if line_endings == "crlf" else "false"
    try:
        mirror = _mirror_with(url, commit, fetched_with)
        _add_work_tree(writer, mirror, commit, autocrlf)
        _add_git_folder(writer, mirror, None if hide_origin else url, commit, autocrlf)
    except GitFailed as error:
        raise InputError(
            f"{without_credentials(url)} could not be checked out ({error.reason}).",
            "Check the free space, and that `git archive` works for that commit.",
        ) from error
