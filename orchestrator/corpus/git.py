"""Corpora pinned by commit. The user's git configuration applies to fetching, and to nothing after it."""

from __future__ import annotations

import contextlib
import os
import subprocess
import tarfile
from collections.abc import Mapping
from pathlib import Path

from orchestrator.cache import remembered_folder, scratch_folder
from orchestrator.checkout import origin_of, web_address
from orchestrator.corpus.archives import add_member, tar_members
from orchestrator.errors import InputError
from orchestrator.parcels import ParcelWriter
from orchestrator.redact import public_source, without_credentials
from orchestrator.text import last_lines
from orchestrator.worker.parcel import FOLDER

_FETCH_SECONDS = 1800
# Set inside a git hook, where they would point every command at the user's own repository.
_REPOSITORY_VARIABLES = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_COMMON_DIR",
)


class _GitFailed(Exception):
    pass


def _user_environment() -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if name not in _REPOSITORY_VARIABLES}
    return {"GIT_TERMINAL_PROMPT": "0", **inherited}


def _neutral_environment() -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    return {
        **inherited,
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_ATTR_NOSYSTEM": "1",
    }


def _git(*arguments: str | Path, env: Mapping[str, str] | None = None) -> str:
    try:
        done = subprocess.run(
            ["git", *arguments],
            env=env or _neutral_environment(),
            input=b"",
            capture_output=True,
            timeout=_FETCH_SECONDS,
            check=False,
        )
    except FileNotFoundError as error:
        raise InputError("git is needed to fetch this suite, and was not found.", "Install git.") from error
    except subprocess.TimeoutExpired as error:
        raise _GitFailed(f"no answer in {_FETCH_SECONDS} s") from error
    if done.returncode != 0:
        said = [line for line in done.stderr.splitlines() if line.startswith((b"fatal:", b"error:"))]
        raise _GitFailed(without_credentials(last_lines(said[0] if said else done.stderr)))
    return done.stdout.decode(errors="replace").strip()


def _unreachable(url: str, error: _GitFailed) -> InputError:
    return InputError(
        f"{without_credentials(url)} cannot be fetched ({error}).",
        "Check `url`, and that `git clone` works for it.",
    )


def default_head(url: str) -> str:
    try:
        listed = _git("ls-remote", "--", url, "HEAD", env=_user_environment())
    except _GitFailed as error:
        raise _unreachable(url, error) from error
    if not listed:
        raise InputError(
            f"{without_credentials(url)} has no default branch.", "Give the repository a `commit`."
        )
    return listed.split()[0]


def _init(folder: Path, commit: str) -> None:
    object_format = ["--object-format=sha256"] if len(commit) == 64 else []
    _git("init", "--quiet", "--bare", "--template=", *object_format, folder)


def _check_commit(folder: Path, url: str, pin: str) -> None:
    source = without_credentials(url)
    try:
        kind = _git("--git-dir", folder, "cat-file", "-t", pin)
    except _GitFailed as error:
        problem = f"The commit {pin} is not in {source}."
        raise InputError(problem, "Correct `commit`, or push that commit.") from error
    if kind != "commit":
        remedy = "Write the id that `git rev-parse HEAD` prints."
        with contextlib.suppress(_GitFailed):
            commit = _git("--git-dir", folder, "rev-parse", f"{pin}^{{commit}}")
            kind, remedy = "annotated tag", f"Set `commit` to {commit}, the commit that it points to."
        article = "an" if kind == "annotated tag" else "a"
        raise InputError(f"{pin} is the id of {article} {kind} in {source}, not of a commit.", remedy)
    if not _git("--git-dir", folder, "ls-tree", pin):
        raise InputError(
            f"The commit {pin} in {source} holds no files.",
            "Set `commit` to one that has the code to search.",
        )


def _as_the_user_reaches(url: str) -> str:
    """A suite names the project's own repository by HTTPS, for runners. Its maintainer may have only an SSH key."""
    origin = origin_of(Path.cwd())
    return origin if web_address(origin) == url else url


def _fetch(folder: Path, url: str, commit: str) -> None:
    url = _as_the_user_reaches(url)
    _init(folder, commit)
    fetch: list[str | Path] = [
        "--git-dir",
        folder,
        "-c",
        "maintenance.auto=false",
        "fetch",
        "--quiet",
        "--no-tags",
    ]
    try:
        _git(*fetch, "--depth=1", "--", url, commit, env=_user_environment())
    except _GitFailed:
        # Some servers give out only what a branch or tag names.
        try:
            refs = ("+refs/heads/*:refs/fetched/*", "+refs/tags/*:refs/tags/*")
            _git(*fetch, "--", url, *refs, env=_user_environment())
        except _GitFailed as error:
            raise _unreachable(url, error) from error
    _check_commit(folder, url, commit)
    _git("--git-dir", folder, "update-ref", "refs/heads/pin", commit)
    # An export leaves files out and rewrites others; a checkout, which this stands in for, does not.
    (folder / "info").mkdir(exist_ok=True)
    (folder / "info" / "attributes").write_bytes(b"* -export-ignore -export-subst\n")


def _add_work_tree(writer: ParcelWriter, mirror: Path, commit: str, autocrlf: str) -> None:
    settings = [f"core.autocrlf={autocrlf}", "core.eol=lf", f"core.attributesFile={os.devnull}"]
    settings += ["core.protectNTFS=false", "core.protectHFS=false"]
    command = ["git", "--git-dir", str(mirror), *(f for s in settings for f in ("-c", s)), "archive", commit]
    with subprocess.Popen(
        command, env=_neutral_environment(), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as git:
        try:
            with tarfile.open(fileobj=git.stdout, mode="r|", encoding="utf-8") as archive:
                for member in tar_members(archive):
                    add_member(writer, member)
        except tarfile.TarError as error:
            raise _GitFailed(f"git archive: {error}") from error
        git.communicate()
    if git.returncode != 0:
        raise _GitFailed(f"git archive ended with code {git.returncode}")


def _add_git_folder(writer: ParcelWriter, mirror: Path, url: str, commit: str, autocrlf: str) -> None:
    with scratch_folder() as scratch:
        folder = scratch / ".git"
        _init(folder, commit)
        git: list[str | Path] = [
            "--git-dir",
            folder,
            "-c",
            "maintenance.auto=false",
            "-c",
            "core.protectNTFS=false",
        ]
        _git(*git, "-c", "fetch.unpackLimit=1", "fetch", "--quiet", "--depth=1", mirror.as_uri(), "pin")
        _git(*git, "read-tree", commit)
        settings = {
            "core.bare": "false",
            "core.filemode": "false",
            "core.autocrlf": autocrlf,
            "remote.origin.url": public_source(url),
            "remote.origin.fetch": "+refs/heads/*:refs/remotes/origin/*",
        }
        for name, value in settings.items():
            _git("config", "--file", folder / "config", "--", name, value)
        (folder / "HEAD").write_bytes(f"{commit}\n".encode())
        (folder / "shallow").write_bytes(f"{commit}\n".encode())
        (folder / "FETCH_HEAD").unlink(missing_ok=True)
        writer.add(".git", FOLDER)
        writer.add_files(scratch, folder.rglob("*"))


def add_checkout(writer: ParcelWriter, url: str, commit: str, line_endings: str) -> None:
    """What a depth-1 clone would hold. Git itself converts line ends, so that .gitattributes applies."""
    autocrlf = "true" if line_endings == "crlf" else "false"
    try:
        mirror = remembered_folder("git", [url, commit], lambda folder: _fetch(folder, url, commit))
        _add_work_tree(writer, mirror, commit, autocrlf)
        _add_git_folder(writer, mirror, url, commit, autocrlf)
    except _GitFailed as error:
        raise InputError(
            f"{without_credentials(url)} could not be checked out ({error}).",
            "Check the free space, and that `git archive` works for that commit.",
        ) from error
