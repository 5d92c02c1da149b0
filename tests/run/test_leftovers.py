"""What a tool or a killed worker leaves behind is cleared away."""

import os
import signal
import sys
from pathlib import Path

import pytest

from tests.support import wait_until
from tests.transports.ssh_support import private_home, ssh_platform  # noqa: F401

pytestmark = pytest.mark.skipif(
    sys.platform != "linux", reason="elsewhere only the environment marks a server"
)

# An orphan in a session of its own, with no environment, streams or folder in common with the tool.
SERVER = """
import os, subprocess, sys, time
quiet = dict(stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
server = subprocess.Popen(["/bin/sleep", "600"], env={{}}, cwd="/", start_new_session=True, **quiet)
print(server.pid, os.getpid(), os.getppid(), sys.argv[1], file=open({log!r}, "a"), flush=True)
"""


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def serving_tool(project, then=""):
    return project.tool(SERVER.format(log=str(project.folder / "log")) + then, name="serving")


def logged(project):
    """For each search: its server, the tool, the worker and the staged corpus."""
    log = project.folder / "log"
    lines = map(str.split, log.read_text().splitlines() if log.exists() else [])
    return [(int(server), int(tool), int(worker), Path(root)) for server, tool, worker, root in lines]


def assert_cleared(project):
    assert logged(project)
    for server, tool, _, root in logged(project):
        wait_until(lambda pids=(server, tool): not any(map(is_running, pids)), seconds=10)
        assert not [
            folder for folder in root.parents if folder.name.startswith("samerun-") and folder.exists()
        ]


def test_a_detached_server_ends_with_the_run(project):
    project.run("--suite", project.suite(), "--tool", serving_tool(project))
    assert_cleared(project)


def test_a_controller_clears_up_after_its_killed_worker(project):
    tool = serving_tool(project, "os.kill(os.getppid(), 9); time.sleep(600)")
    project.run("--suite", project.suite(), "--tool", tool, code=3)
    assert_cleared(project)


@pytest.mark.parametrize("place", ["local", "ssh"])
def test_the_next_run_clears_up_after_a_killed_run_but_not_after_a_live_one(project, place, request):
    platform = ssh_platform(project, request.getfixturevalue("start_sshd")()) if place == "ssh" else "local"
    common = ["--suite", project.suite(), "--platform", platform]
    with project.start("run", *common, "--tool", serving_tool(project, "time.sleep(600)")) as victim:
        try:
            ((server, tool, worker, root),) = wait_until(lambda: logged(project))
            project.run(*common, "--tool", project.tool())
            assert is_running(server) and is_running(tool) and root.exists()
            victim.send_signal(signal.SIGSTOP)
            os.kill(worker, signal.SIGKILL)
        finally:
            victim.kill()
    wait_until(lambda: not is_running(worker))
    assert is_running(server) and root.exists()

    project.run(*common, "--tool", project.tool())

    assert_cleared(project)
