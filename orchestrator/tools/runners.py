"""Describes the release workflow's five GitHub runners, as far as needed to choose packages for them."""

from __future__ import annotations

from orchestrator.results.model import Environment

RUNNER_PYTHON = "3.12"
# The last 3.12 with installers for macOS and Windows, and so the oldest that a runner gets.
_PYTHON = f"{RUNNER_PYTHON}.10"

RUNNERS = {
    "linux-x86_64": Environment(os="linux", arch="x86_64", libc="glibc 2.39", python=_PYTHON),
    "linux-arm64": Environment(os="linux", arch="arm64", libc="glibc 2.39", python=_PYTHON),
    "macos-arm64": Environment(os="macos", arch="arm64", os_version="15.0", python=_PYTHON),
    "windows-x86_64": Environment(os="windows", arch="x86_64", python=_PYTHON),
    "windows-arm64": Environment(os="windows", arch="arm64", python=_PYTHON),
}
