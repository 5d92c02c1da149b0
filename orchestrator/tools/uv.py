"""Runs uv, and builds the flags that make it install packages for another platform."""

from __future__ import annotations

import functools
import os
import re
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from orchestrator.redact import without_credentials
from orchestrator.results.model import Environment
from orchestrator.text import last_lines

_UV_SECONDS = 1800
_MANYLINUX_MINORS = (17, 28, *range(31, 41))


class UvFailed(Exception):
    pass


class WheelTarget(NamedTuple):
    """The properties of a machine, such as its system and Python version, that decide which wheels it can install."""

    triple: str
    python: str
    macos: str | None

    @property
    def arguments(self) -> list[str]:
        return [f"--python-platform={self.triple}", f"--python-version={self.python}"]

    @property
    def variables(self) -> dict[str, str]:
        # Without it uv takes every Mac for macOS 13.
        return {"MACOSX_DEPLOYMENT_TARGET": self.macos} if self.macos else {}

    def __str__(self) -> str:
        return f"Python {self.python} on {self.triple}" + (f", macOS {self.macos}" if self.macos else "")


def _triple(environment: Environment) -> str:
    arch = {"arm64": "aarch64", "win32": "i686"}.get(environment.arch or "", environment.arch)
    if environment.os != "linux":
        return f"{arch}-pc-windows-msvc" if environment.os == "windows" else f"{arch}-apple-darwin"
    if environment.libc == "musl":
        return f"{arch}-unknown-linux-musl"
    glibc = re.search(r"2\.(\d+)", environment.libc or "")
    supported = [minor for minor in _MANYLINUX_MINORS if glibc and minor <= int(glibc[1])]
    return f"{arch}-manylinux_2_{max(supported, default=17)}"


def wheel_target(environment: Environment) -> WheelTarget:
    release = re.match(r"\d+\.\d+", environment.os_version or "") if environment.os == "macos" else None
    # Every later macOS reports itself as 10.16 to a Python that was built for macOS 10.
    macos = release[0] if release and release[0] != "10.16" else None
    # uv takes 3.12 for 3.12.0, so the patch number matters. A suffix such as `rc1` or `+` does not.
    python = re.match(r"\d+(\.\d+){1,2}", environment.python or "")
    return WheelTarget(_triple(environment), python[0] if python else "", macos)


@functools.cache
def _pip_mirror() -> str | None:
    command = [sys.executable, "-m", "pip", "config", "list"]
    settings = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    return next(iter(re.findall(r"\.index-url='(.+)'", settings)), None)


def _index_settings() -> dict[str, str]:
    """The variables that point uv at pip's mirror. uv does not read pip's configuration itself."""
    if {"UV_DEFAULT_INDEX", "UV_INDEX_URL"} & os.environ.keys():
        return {}
    mirror = os.environ.get("PIP_INDEX_URL") or _pip_mirror()
    return {"UV_DEFAULT_INDEX": mirror} if mirror else {}


def refresh_flags() -> list[str]:
    """`["--refresh"]`, which makes uv query the package index and not its cache; `[]` if UV_OFFLINE is on."""
    is_offline = os.environ.get("UV_OFFLINE", "").lower() in {"1", "true", "t", "yes", "y", "on"}
    return [] if is_offline else ["--refresh"]


def run_uv(*arguments: str | Path, cwd: Path, variables: Mapping[str, str] | None = None) -> None:
    from uv import find_uv_bin

    command = [find_uv_bin(), *arguments, "--quiet", "--color=never", "--python", sys.executable]
    env = {**os.environ, **_index_settings(), **(variables or {})}
    try:
        subprocess.run(
            command, cwd=cwd, env=env, input=b"", capture_output=True, timeout=_UV_SECONDS, check=True
        )
    except subprocess.TimeoutExpired as error:
        raise UvFailed(f"no answer in {_UV_SECONDS} s") from error
    except subprocess.CalledProcessError as error:
        raise UvFailed(without_credentials(last_lines(error.stderr, 6))) from error
