"""Running programs, waiting for servers and caching what is slow to build."""

from __future__ import annotations

import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path

import filelock
import platformdirs

START_SECONDS = 60


class LabError(Exception):
    """The lab cannot start; the message says what to do."""


def say(message: str) -> None:
    print(f"lab: {message}", file=sys.stderr, flush=True)


def run(*command: str | Path, env: Mapping[str, str] | None = None) -> str:
    """Run a program and return its output, which is shown only if it fails."""
    try:
        done = subprocess.run(
            command, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace"
        )
    except FileNotFoundError:
        raise LabError(f"{command[0]} is not installed. Run `python -m lab --install`.") from None
    if done.returncode:
        raise LabError(f"{command[0]} exited with {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout


def wait_until_ready(server: subprocess.Popen[bytes], ready: Callable[[], bool], log: Path) -> None:
    deadline = time.monotonic() + START_SECONDS
    while not ready():
        if server.poll() is not None or time.monotonic() > deadline:
            raise LabError(f"{log.stem} did not start:\n{log.read_text(errors='replace')[-4000:]}")
        time.sleep(0.05)


def cached(name: str, build: Callable[[Path], None]) -> Path:
    """The cache's folder `name`, which `build` fills the first time."""
    cache = platformdirs.user_cache_path("samerun-lab", ensure_exists=True)
    folder, unfinished = cache / name, cache / f"{name}.unfinished"
    with filelock.FileLock(cache / f"{name}.lock"):
        if not folder.exists():
            say(f"building {folder}")
            shutil.rmtree(unfinished, ignore_errors=True)
            unfinished.mkdir()
            build(unfinished)
            unfinished.rename(folder)
    return folder
