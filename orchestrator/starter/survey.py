"""Collects the facts that `samerun init` puts in its files: about the user's repository, and this installation."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from orchestrator.checkout import ask_git, published_address, top_of
from orchestrator.errors import InputError
from orchestrator.redact import without_credentials
from orchestrator.worker.machine import has_git

_STARTER_QUERIES = 3
_SOURCES = ("*.py", "*.go", "*.js", "*.ts", "*.rs", ":!*test*", ":!*example*", ":!docs")
_DEFINITION = r"^(export )?(async )?(pub )?(def|class|func|function|fn) +[A-Za-z][A-Za-z0-9_]{4,}"


@dataclass(frozen=True)
class Survey:
    """The facts about the user's repository that `samerun init` puts in the files that it writes.

    `definitions` maps a few function or class names to their `path:line`, for the example queries. `source` is where
    pip can install samerun from, if known.
    """

    root: Path
    name: str
    commit: str
    origin: str | None
    definitions: dict[str, str]
    source: str | None


def _definitions(root: Path) -> dict[str, str]:
    found: dict[str, str] = {}
    for match in ask_git(
        root, "grep", "-z", "-I", "-n", "-o", "-E", _DEFINITION, "HEAD", "--", *_SOURCES
    ).splitlines():
        fields = match.removeprefix("HEAD:").split("\0")
        if len(fields) == 3 and len(found) < _STARTER_QUERIES:
            found.setdefault(fields[2].split()[-1], f"{fields[0]}:{fields[1]}")
    return found


def _own_source() -> str | None:
    """The URL that pip installed this samerun from. None if it is unknown, or a local path that others cannot use."""
    try:
        origin = json.loads(metadata.distribution("samerun").read_text("direct_url.json") or "{}")
    except metadata.PackageNotFoundError:
        return None
    url = without_credentials(origin.get("url", "file:"))
    if url.startswith("file:"):
        return None
    return f"{vcs['vcs']}+{url}@{vcs['commit_id']}" if (vcs := origin.get("vcs_info")) else url


def survey(source: str | None) -> Survey:
    if not has_git():
        raise InputError("git is needed to pin the starter suite, and was not found.", "Install git.")
    root = top_of(Path.cwd())
    if root is None or not (commit := ask_git(root, "rev-parse", "--verify", "HEAD")):
        raise InputError(
            f"{Path.cwd()}: is not in a git repository with a commit, to which the starter suite is pinned.",
            "Run it in your tool's repository, or `git init` and commit first.",
        )
    name = re.sub(r"[^a-z0-9]+", "-", root.name.lower()).strip("-") or "mytool"
    return Survey(
        root, name, commit, published_address(root, commit), _definitions(root), source or _own_source()
    )
