"""Running git on the controller. Every call goes through `run_git`."""

from __future__ import annotations

import os
import re
import subprocess
from pathlib import Path
from typing import IO

from orchestrator.errors import InputError
from orchestrator.redact import without_credentials
from orchestrator.text import last_lines

COMMIT = re.compile("[0-9a-f]{40}|[0-9a-f]{64}")
_GIT_SECONDS = 1800
# A git hook sets these, and they would point every command at the repository that ran the hook.
_HOOK_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR")
_NO_CONFIGURATION = {"GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": os.devnull, "GIT_ATTR_NOSYSTEM": "1"}
_SSH_ADDRESS = re.compile(
    r"(?:git\+)?ssh://(?:[^/@]+@)?([^/:]+)(?::\d+)?/(.+)|(?:[^/@:]+@)?([^/\\:]{2,}):(?!//)(.+)"
)


class GitFailed(InputError):
    """A git command failed. `reason` is git's own message, for a caller that words the problem itself."""

    def __init__(self, folder: Path, reason: str) -> None:
        super().__init__(f"{folder}: git failed ({reason}).", "Check that `git status` works there.")
        self.reason = reason


def run_git(
    folder: Path, *arguments: str | Path, configured: bool = True, output: IO[bytes] | None = None
) -> str:
    """Runs git in `folder`, and returns its output without the last newline.

    With `configured` off, the user's git settings do not apply. If the file `output` is given, git writes to it
    instead, and "" is returned.
    """
    dropped = _HOOK_VARIABLES if configured else "GIT_"
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(dropped)}
    env = {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0", **inherited}
    try:
        done = subprocess.run(
            ["git", "-C", folder, "-c", "maintenance.auto=false", *arguments],
            env=env if configured else env | _NO_CONFIGURATION,
            input=b"",
            stdout=output or subprocess.PIPE,
            stderr=subprocess.PIPE,
            timeout=_GIT_SECONDS,
        )
    except OSError as error:
        raise InputError(f"git is needed, and cannot be run ({error.strerror}).", "Install git.") from error
    except subprocess.TimeoutExpired as error:
        raise GitFailed(folder, f"no answer in {_GIT_SECONDS} s") from error
    if done.returncode != 0:
        said = [line for line in done.stderr.splitlines() if line.startswith((b"fatal:", b"error:"))]
        raise GitFailed(folder, without_credentials(last_lines(said[0] if said else done.stderr)))
    return (done.stdout or b"").decode("utf-8", "surrogateescape").removesuffix("\n")


def ask_git(folder: Path, *arguments: str | Path) -> str:
    """Like `run_git`, but returns "" if git fails or is not installed. For commands that say "no" by failing."""
    try:
        return run_git(folder, *arguments)
    except InputError:
        return ""


def git_records(folder: Path, *arguments: str | Path) -> list[str]:
    """Runs a git command that has `-z` among its arguments, and returns its NUL-separated records."""
    return run_git(folder, *arguments).split("\0")[:-1]


def init_repository(folder: Path, commit: str, *flags: str) -> None:
    """Creates an empty repository with the hash format (SHA-1 or SHA-256) of `commit`."""
    object_format = ["--object-format=sha256"] if len(commit) == 64 else []
    run_git(Path(), "init", "--quiet", "--template=", *object_format, *flags, folder, configured=False)


def top_of(folder: Path) -> Path | None:
    """The top of the work tree that `folder` is in."""
    top = ask_git(folder, "rev-parse", "--show-toplevel")
    return Path(top).resolve() if top else None


def web_address(url: str) -> str | None:
    """Converts a git remote's `url` to one that needs no SSH key: `git@host.org:a/b` gives `https://host.org/a/b`.

    An HTTP or git:// URL is returned as it is. None if there is no such form, as for a local path.
    """
    found = _SSH_ADDRESS.fullmatch(url)
    if found is None:
        return url if url.startswith(("https://", "http://", "git://")) else None
    host, path = filter(None, found.groups())
    # ssh.github.com, and ssh_config aliases such as github.com-work, all mean github.com.
    host = re.sub(r"^(?:ssh\.)?github\.com(?:[-_].*)?$", "github.com", host)
    return f"https://{host}/{path.lstrip('/')}" if "." in host else None


def origin_of(folder: Path) -> str:
    return ask_git(folder, "--work-tree=.", "config", "remote.origin.url")


def published_address(folder: Path, commit: str) -> str | None:
    """The web address of `origin`, if the commit has been pushed there, so that others can fetch it."""
    is_pushed = ask_git(folder, "branch", "--remotes", "--list", "origin/*", "--contains", commit)
    return web_address(without_credentials(origin_of(folder))) if is_pushed else None


def place_in_history(folder: Path, commit: str | None) -> tuple[int | None, int | None]:
    """The commit's time, and the number of commits up to it. The number is None in a shallow clone."""
    if commit is None or not COMMIT.fullmatch(commit):
        return None, None
    if not (made := ask_git(folder, "log", "-1", "--no-show-signature", "--format=%ct", commit, "--")):
        return None, None
    if run_git(folder, "rev-parse", "--is-shallow-repository") == "true":
        return int(made), None
    return int(made), int(run_git(folder, "rev-list", "--count", commit, "--"))
