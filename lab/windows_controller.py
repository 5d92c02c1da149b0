"""samerun itself on Windows CPython: this checkout, with its dependencies and those of its tests."""

from __future__ import annotations

import hashlib
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from uv import find_uv_bin

from lab.system import cached, run
from lab.wine import PYTHON_FOLDER, PYTHON_VERSION, Wine

ROOT = Path(__file__).resolve().parents[1]


def windows_path(path: Path | str) -> str:
    return "Z:" + str(path).replace("/", "\\")


def _build(folder: Path) -> None:
    site, project = folder / PYTHON_FOLDER / "site-packages", ROOT / "pyproject.toml"
    target = ["--python-platform=x86_64-pc-windows-msvc", f"--python-version={PYTHON_VERSION}"]
    wanted = [f"--requirement={project}", f"--group={project}:test", f"--target={site}"]
    run(find_uv_bin(), "pip", "install", "--python", sys.executable, "--link-mode=copy", *target, *wanted)
    (site / "bin").rename(site.with_name("Scripts"))


def controller_packages() -> Path:
    """A folder with samerun's dependencies for Windows, for PYTHONUSERBASE.

    Workers and the lab's host do not see it.
    """
    settings = (ROOT / "pyproject.toml").read_bytes().partition(b"[tool.")[0]
    return cached(f"windows-controller-{hashlib.sha256(settings).hexdigest()[:12]}", _build)


def controller_variables(wine: Wine) -> dict[str, str]:
    """The environment variables with which `wine python -m samerun` runs this checkout."""
    packages = controller_packages()
    return wine.variables | {
        "PYTHONUSERBASE": windows_path(packages),
        "PYTHONPATH": windows_path(ROOT),
        # Compiling is slow under Wine, and Linux's bytecode names other paths.
        "PYTHONDONTWRITEBYTECODE": "",
        "PYTHONPYCACHEPREFIX": windows_path(packages / "bytecode"),
    }


def run_python(wine: Wine, arguments: Sequence[str]) -> int:
    """Runs Windows Python under Wine, and returns its exit code. It needs pipes as its standard streams, not files."""
    with subprocess.Popen(
        ["wine", wine.python, *arguments],
        env=os.environ | controller_variables(wine),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    ) as python:
        assert python.stdin is not None and python.stdout is not None
        python.stdin.close()
        for line in python.stdout:
            sys.stdout.buffer.write(line)
            sys.stdout.flush()
    return python.returncode
