"""Asking git about the user's own checkout. Corpora are fetched by `corpus.git`."""

from __future__ import annotations

import re
import subprocess
from pathlib import Path

_SSH_ADDRESS = re.compile(
    r"(?:git\+)?ssh://(?:[^/@]+@)?([^/:]+)(?::\d+)?/(.+)|(?:[^/@:]+@)?([^/\\:]{2,}):(?!//)(.+)"
)


def ask_git(folder: Path, *arguments: str, seconds: float | None = None) -> bytes | None:
    """What git printed; None if it failed, outlasted `seconds` or is not there."""
    command = ["git", "-C", str(folder), *arguments]
    try:
        return subprocess.run(command, capture_output=True, timeout=seconds, check=True).stdout
    except (OSError, subprocess.SubprocessError):
        return None


def web_address(url: str) -> str | None:
    """Where a machine without the user's SSH key and settings reaches the same repository, if that can be told."""
    found = _SSH_ADDRESS.fullmatch(url)
    if found is None:
        return url if url.startswith(("https://", "http://", "git://")) else None
    host, path = filter(None, found.groups())
    # GitHub's other port, and the usual way to name a second key for it.
    host = re.sub(r"^(?:ssh\.)?github\.com(?:[-_].*)?$", "github.com", host)
    return f"https://{host}/{path.lstrip('/')}" if "." in host else None


def origin_of(folder: Path) -> str:
    return (ask_git(folder, "config", "remote.origin.url") or b"").decode(errors="replace").strip()
