"""Fixtures for the real targets that `python -m lab` starts, and for private sshds."""

import contextlib
import itertools
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from lab.description import REQUIRED_VARIABLE, running_lab
from lab.engine import podman_engine
from lab.sshd import SSHD, Sshd
from lab.wine import Wine
from tests.transports.docker_support import docked


def unavailable(reason):
    """Skip, except inside the lab, where a skip would hide that nothing was tested."""
    if os.environ.get(REQUIRED_VARIABLE) == "1":
        pytest.fail(f"{reason}, and {REQUIRED_VARIABLE}=1 forbids skipping", pytrace=False)
    pytest.skip(reason)


@pytest.fixture(autouse=True)
def _marked_tests_need_the_lab(request):
    if request.node.get_closest_marker("lab"):
        request.getfixturevalue("lab")


@pytest.fixture(scope="session")
def lab():
    return running_lab() or unavailable("no lab is running: `nox -s lab` starts one")


@pytest.fixture(scope="session")
def lab_windows(lab):
    """The SSH host whose commands run in cmd.exe under Wine."""
    return lab.windows or unavailable("the lab has no Windows CPython: it needs micromamba on PATH")


@pytest.fixture(scope="session")
def lab_wine(lab, lab_windows):
    """For `start_sshd(wine=lab_wine)`."""
    return Wine(Path(lab.wine_prefix))


@pytest.fixture(scope="session")
def lab_podman(lab):
    """Podman with the amd64 image. Few tests need it, so it starts on demand."""
    # A socket's path must be short, which pytest's own folders are not.
    with tempfile.TemporaryDirectory() as folder, podman_engine(Path(folder) / "podman") as engine:
        yield engine


@pytest.fixture(scope="session")
def python39():
    """The oldest Python that a target may have."""
    python = os.environ.get("SAMERUN_PYTHON39") or shutil.which("python3.9")
    if not python or subprocess.run([python, "-V"], capture_output=True).returncode:
        unavailable("needs python3.9, or SAMERUN_PYTHON39")
    return python


@pytest.fixture
def dock(lab, project, monkeypatch):
    """Makes platforms on the lab's engine, and fails the test if one of their containers is left."""
    monkeypatch.setenv("DOCKER_CONFIG", str(project.write("docker-config/config.json", {}).parent))
    with docked(lab.docker, project) as dock:
        yield dock


@pytest.fixture
def start_sshd(tmp_path):
    """Starts private sshds, which a test may kill or freeze. It takes `Sshd`'s options and needs no lab."""
    if sys.platform == "win32" or not SSHD:
        unavailable("OpenSSH's sshd is not installed")
    numbers = itertools.count()
    with contextlib.ExitStack() as servers:
        yield lambda **options: servers.enter_context(Sshd(tmp_path / f"sshd-{next(numbers)}", **options))
