"""Faults, each caused for real. The `dock` fixture checks after every test that no container is left."""

import contextlib
import os
import re
import signal
import subprocess
import sys
import threading

import psutil
import pytest

from orchestrator.errors import PlatformError
from orchestrator.platforms.load import load_platform
from orchestrator.transports.docker import DockerTransport, streams
from tests.support import wait_until
from tests.transports.docker_support import IN_CONTAINER
from tests.transports.matrix_support import (
    failure_beside_local,
    first_error,
    matrix_arguments,
    wait_for_local,
)

pytestmark = pytest.mark.lab

HANG = IN_CONTAINER + "time.sleep(600)"


def start_matrix(project, platform, tool, **options):
    return project.start(
        *matrix_arguments(project, tool, "local", platform, **options), start_new_session=True
    )


def test_a_killed_container_keeps_what_it_had_measured(dock, project):
    suite = project.suite(project.repository("early"), project.repository("late"))
    tool = project.tool(before=IN_CONTAINER + "time.sleep(600 * sys.argv[1].endswith('late'))")
    with start_matrix(project, dock.platform(), tool, suite=suite) as process:
        container = dock.container_running("late")
        wait_until((project.folder / "out/box.json").exists)
        dock.api.kill(container)
        process.communicate()

    assert process.returncode == 3
    assert "The container was killed" in failure_beside_local(project)
    early, late = project.read_json("out/box.json")["repositories"]
    assert early["error"] is None and early["queries"][0]["hits"]
    assert late["error"]


def test_a_full_disk(dock, project):
    suite = project.suite(project.repository(files={"alpha.py": "handle unique_name\n" * 200_000}))
    platform = dock.platform(workdir="/tmpfs", tmpfs_size="1m")

    project.samerun(*matrix_arguments(project, project.tool(), "local", platform, suite=suite), code=3)

    assert "No space left on device" in failure_beside_local(project)


def test_a_tool_that_outgrows_the_memory_limit(dock, project):
    tool = project.tool(before=IN_CONTAINER + "hoard = b'x' * (512 << 20)")

    project.samerun(*matrix_arguments(project, tool, "local", dock.platform(memory="96m")), code=3)

    assert re.search("killed|code -9", failure_beside_local(project))


def test_a_tool_that_floods_stderr_is_still_measured(dock, project):
    tool = project.tool(before=IN_CONTAINER + "sys.stderr.write('noise\\n' * 3_000_000)")

    project.samerun(*matrix_arguments(project, tool, "local", dock.platform()))

    assert failure_beside_local(project) is None
    assert (project.folder / "out/box.json").stat().st_size < 100_000


def test_a_flood_on_the_containers_own_stderr_does_not_stall_it(dock, project):
    project.write("images/0/noisy", '#!/bin/sh\nyes noise | head -c 20000000 >&2\nexec python3 "$@"\n')
    image = dock.image("amd64", "COPY noisy /noisy", "RUN chmod +x /noisy")

    project.samerun(
        *matrix_arguments(project, project.tool(), "local", dock.platform(image=image, python="/noisy"))
    )

    assert failure_beside_local(project) is None


def test_an_engine_that_is_down(dock, project):
    platform = dock.platform(engine=f"unix://{project.folder}/s")

    project.samerun(*matrix_arguments(project, project.tool(), "local", platform), code=3)

    assert "could not be reached" in failure_beside_local(project)


@pytest.mark.parametrize("stop", ["SIGINT", "SIGTERM"])
def test_ctrl_c_and_a_cancelled_job(dock, project, stop):
    with start_matrix(project, dock.platform(), project.tool(before=HANG)) as process:
        dock.container_running("counter.py")
        wait_for_local(process)
        os.killpg(process.pid, getattr(signal, stop))
        process.communicate()

    assert process.returncode == 130
    assert "interrupted" in failure_beside_local(project)


def test_a_controller_that_is_killed_with_its_janitor_leaves_no_running_container(dock, project):
    with start_matrix(project, dock.platform(), project.tool(before=HANG)) as process:
        dock.container_running("counter.py")
        wait_for_local(process)
        (janitor,) = psutil.Process(process.pid).children()
        janitor.kill()
        process.kill()

    wait_until(lambda: not dock.containers())
    assert first_error(project.read_json("out/local.json")) is None


def test_a_controller_that_is_killed_while_copying_leaves_no_container(dock, project):
    # Opening a pipe blocks, which holds the container between its creation and its start.
    os.mkfifo(project.folder / "parcel")
    script = f"""
import pathlib, threading
from orchestrator.platforms.load import load_platform
from orchestrator.transports.docker import DockerTransport
transport = DockerTransport(load_platform({dock.platform()!r}))
transport.connect()
print(flush=True)
transport.run({{"tool": {{"pass_env": []}}}}, [pathlib.Path("parcel")], print, threading.Event())
"""
    with subprocess.Popen(
        [sys.executable, "-c", script], stdout=subprocess.PIPE, start_new_session=True
    ) as process:
        process.stdout.readline()
        (container,) = wait_until(dock.containers)
        os.killpg(process.pid, signal.SIGKILL)

    assert container["State"] == "created"
    wait_until(lambda: not dock.containers())


@pytest.fixture
def connected(dock):
    """A transport whose "Python" answers the probe, and then runs a shell script in place of the worker."""
    with contextlib.ExitStack() as transports:

        def connect(script):
            wrapper = f'#!/bin/sh\\ncase "$*" in *probe) exec python3 "$@";; esac\\n{script}\\n'
            image = dock.image("amd64", f"RUN printf '{wrapper}' > /wrapper && chmod +x /wrapper")
            transport = DockerTransport(load_platform(dock.platform(image=image, python="/wrapper")))
            transports.callback(transport.close)
            transport.connect()
            return transport

        yield connect


JOB = {"tool": {"pass_env": []}}


def test_a_container_that_goes_silent_is_given_up(connected, monkeypatch):
    transport = connected("sleep 600")
    monkeypatch.setattr(streams, "SILENCE_SECONDS", 1)

    with pytest.raises(PlatformError, match="silent"):
        transport.run(JOB, [], print, threading.Event())


def test_a_crash_is_reported_with_its_code_and_last_words(connected):
    with pytest.raises(PlatformError, match="ended with code 7: last words"):
        connected("echo last words >&2; exit 7").run(JOB, [], print, threading.Event())


def test_output_that_the_controller_refuses_ends_the_container(connected):
    def refuse(_chunk):
        raise PlatformError("Too much.")

    with pytest.raises(PlatformError, match="Too much"):
        connected("yes").run(JOB, [], refuse, threading.Event())


def test_a_cancel_during_the_copy_starts_nothing(connected):
    cancelled, received = threading.Event(), []
    cancelled.set()

    connected("echo started").run(JOB, [], received.append, cancelled)

    assert received == []
