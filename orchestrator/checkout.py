"""Asking git about the user's own checkout. Corpora are fetched by `corpus.git`."""

from __future__ import annotations

import subprocess
from pathlib import Path


def ask_git(folder: Path, *arguments: str, seconds: float | None = None) -> bytes | None:
    """What git printed; None if it failed, outlasted `seconds` or is not there."""
    command = ["git", "-C", str(folder), *arguments]
    try:
        return subprocess.run(command, capture_output=True, timeout=seconds, check=True).stdout
    except (OSError, subprocess.SubprocessError):
        return None
