"""The releases of a tool that its package index lists."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress

from packaging.version import InvalidVersion, Version

from orchestrator.errors import InputError
from orchestrator.redact import without_credentials
from orchestrator.text import last_lines
from orchestrator.tools.model import RELEASE, ToolFile
from orchestrator.tools.own_package import is_local, npm_name, package_name, released_entry

_INDEX_SECONDS = 120


def _ask(command: Sequence[str]) -> str:
    try:
        done = subprocess.run(command, input=b"", capture_output=True, timeout=_INDEX_SECONDS)
        problem = last_lines(done.stderr)
        if not done.returncode:
            return done.stdout.decode(errors="replace")
    except (OSError, subprocess.TimeoutExpired) as error:
        problem = str(error)
    raise InputError(f"The tool's releases cannot be listed ({without_credentials(problem)}).")


def published_releases(file: ToolFile) -> dict[Version, str]:
    """The tool's releases on its package index, oldest first, each with the index's spelling."""
    tool = file.tool
    entry = next(
        (requirement for requirement in (*tool.install, *tool.npm) if "{release}" in requirement),
        released_entry(tool),
    )
    if entry is None or "://" in entry or (entry not in tool.npm and is_local(entry)):
        raise InputError(f"{file.path}: names no package whose releases could be listed.")
    if entry in tool.npm:
        listing = _ask([shutil.which("npm") or "npm", "view", "--json", "--", npm_name(entry), "versions"])
    else:
        index = os.environ.get("UV_DEFAULT_INDEX") or os.environ.get("UV_INDEX_URL")
        flags = ["--pre", "--retries=1", *([f"--index-url={index}"] if index else [])]
        answer = _ask([sys.executable, "-m", "pip", "index", "versions", *flags, package_name(entry)])
        listing = answer.partition("Available versions:")[2].partition("\n")[0]
    releases = {}
    for text in RELEASE.findall(listing):
        with suppress(InvalidVersion):
            releases[Version(text)] = text
    return dict(sorted(releases.items()))


def neighbouring_releases(file: ToolFile, versions: Sequence[str]) -> list[str]:
    """The release before and the one after each of `versions`."""
    known = [version for version in versions if re.fullmatch(r"\d+(\.\d+)*", version)]
    published = []
    with suppress(InputError):  # Where the package index does not say, the numbers are guessed.
        published = [one for one in published_releases(file) if not one.is_prerelease] if known else []
    found = []
    for version in known:
        if published:
            found += [str(release) for release in published if release < Version(version)][-1:]
            found += [str(release) for release in published if release > Version(version)][:1]
        else:
            head, dot, last = version.rpartition(".")
            found += [f"{head}{dot}{number}" for number in (int(last) - 1, int(last) + 1) if number >= 0]
    return [version for version in dict.fromkeys(found) if version not in versions]
