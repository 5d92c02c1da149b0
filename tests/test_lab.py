"""The lab itself: it must come down whole, and a test must not skip inside it."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from lab.description import LAB_VARIABLE, REQUIRED_VARIABLE
from tests.support import wait_until

ROOT = Path(__file__).parent.parent


def processes_of(folder):
    found = psutil.process_iter(["cmdline", "environ"], ad_value=None)
    return [each for each in found if str(folder) in f"{each.info['cmdline']} {each.info['environ']}"]


@pytest.mark.lab
def test_a_second_lab_comes_down_whole_and_leaves_the_first_alone(dock, project):
    command = [sys.executable, "-m", "lab", "--hold"]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as second:
        try:
            folder = Path(second.stdout.readline().strip().partition("=")[2]).parent
            assert {"dockerd", "sshd"} <= {process.name() for process in processes_of(folder)}
            assert str(folder) in Path("/proc/mounts").read_text()
        finally:
            second.send_signal(signal.SIGTERM)

    assert second.returncode == 0
    wait_until(lambda: not processes_of(folder))
    assert not folder.exists()
    assert str(folder) not in Path("/proc/mounts").read_text()
    dock.image("arm64", "RUN true")


@pytest.mark.lab
def test_a_windows_program_starts_wherever_linux_puts_its_heap(lab_wine):
    # Unrandomised and padded, the heap always reaches the page at 0x7ffe0000, as it otherwise does by chance.
    env = os.environ | lab_wine.variables | {"MALLOC_TOP_PAD_": str(128 << 20)}
    command = ["setarch", "--addr-no-randomize", "wine", "cmd", "/c", "echo started"]

    assert subprocess.run(command, env=env, capture_output=True, text=True).stdout == "started\n"


@pytest.mark.parametrize(("required", "code"), [("", 0), ("1", 1)])
def test_without_a_lab_its_tests_skip_unless_it_is_required(project, required, code):
    project.write("pytest.ini", "[pytest]\nmarkers = lab")
    project.write("test_marked.py", "import pytest\n@pytest.mark.lab\ndef test_it(): pass")
    env = os.environ | {LAB_VARIABLE: "", REQUIRED_VARIABLE: required, "PYTHONPATH": str(ROOT)}

    command = [sys.executable, "-m", "pytest", "-ra", "-p", "tests.lab_fixtures"]
    done = subprocess.run(command, env=env, capture_output=True, text=True)

    assert done.returncode == code
    assert "no lab is running" in done.stdout
