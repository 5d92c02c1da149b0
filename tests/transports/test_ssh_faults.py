"""Faults, each caused for real. The other platform's result and the summary survive, and no process does."""

import os
import shutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from lab.sshd import make_key
from orchestrator.errors import PlatformError
from orchestrator.platforms.load import load_platform
from orchestrator.transports.ssh import SshTransport
from tests.lab_fixtures import unavailable
from tests.support import TIED_FILES, wait_until
from tests.transports.matrix_support import failure_beside_local, matrix_arguments, wait_for_local
from tests.transports.ssh_support import connect, private_home, relayed, script, ssh_platform, store_of  # noqa: F401

ON_HOST = "import os, subprocess, sys, time\nif 'sshd-0' in sys.argv[1]:\n    "
# On the host it logs each repository, and in `late` hangs with a detached child until `go` exists.
HANG = (
    ON_HOST
    + """print(os.path.basename(sys.argv[1]), file=open({folder!r} + "/seen", "a"), flush=True)
    if sys.argv[1].endswith("late") and not os.path.exists({folder!r} + "/go"):
        subprocess.Popen(["sleep", "600"], start_new_session=True)
        open({folder!r} + "/hanging", "w")
        time.sleep(600)
"""
)


@pytest.fixture
def sshd(start_sshd):
    server = start_sshd()
    yield server
    wait_until(lambda: not server.commands())
    assert not list(Path(server.host.home).glob("samerun-*")), "a run's folder was left behind"


def fails(project, platform, tool=None, suite=None):
    done = project.samerun(
        *matrix_arguments(project, tool or project.tool(), "local", platform, suite=suite), code=3
    )
    return failure_beside_local(project, "far"), done.stderr


def names_nothing(project, sshd):
    published = "".join(path.read_text(encoding="utf-8") for path in (project.folder / "out").iterdir())
    return not any(name in published for name in (sshd.host.host, f":{sshd.host.port}", str(sshd.folder)))


def start_hanging(project, platform, *more):
    """Returns once the host's `early` is saved and its `late` hangs."""
    suite = project.suite(project.repository("early"), project.repository("late"))
    arguments = matrix_arguments(
        project, project.tool(HANG.format(folder=str(project.folder))), "local", platform, suite=suite
    )
    process = project.start(*arguments, *more, start_new_session=True)
    wait_until(lambda: all((project.folder / name).exists() for name in ("hanging", "out/far.json")))
    return process


def finish(process):
    with process:
        assert "Traceback" not in process.communicate()[1]
    return process.returncode


def left_running(sshd):
    return [each for each in sshd.commands() if not each.name().startswith("sshd")]


def errors_on_host(project):
    return [each["error"] is not None for each in project.read_json("out/far.json")["repositories"]]


def test_a_host_that_is_down(project, sshd):
    sshd.kill()

    error, _ = fails(project, ssh_platform(project, sshd, reconnects=1))

    assert "cannot be reached (Connection refused)" in error and "2 attempts" in error
    assert names_nothing(project, sshd)


@pytest.mark.parametrize(
    ("has_other", "parts"), [(False, ["unknown", "ssh-keyscan"]), (True, ["changed", "ssh-keygen -R"])]
)
def test_an_unknown_or_wrong_host_key(project, sshd, tmp_path, has_other, parts):
    other = Path(f"{make_key(tmp_path / 'other')}.pub").read_text()
    Path(sshd.host.known_hosts).write_text(f"[127.0.0.1]:{sshd.host.port} {other}" * has_other)

    error, stderr = fails(project, ssh_platform(project, sshd))

    assert all(part in error for part in parts) and "SHA256:" in stderr
    assert names_nothing(project, sshd) and "Accepted" not in sshd.log.read_text()


def test_sshd_killed_in_mid_run_and_then_resumed(project, sshd):
    process = start_hanging(project, ssh_platform(project, sshd, reconnects=1))
    sshd.kill()

    assert finish(process) == 3
    assert "connection was lost" in failure_beside_local(project, "far")
    assert errors_on_host(project) == [False, True]
    wait_until(lambda: not sshd.commands())
    sshd.start()
    project.write("go", "")
    project.samerun(*process.args[3:], "--resume")
    assert errors_on_host(project) == [False, False]


def test_a_new_connection_takes_over_what_is_left(project, sshd):
    with relayed(sshd) as relay:
        process = start_hanging(project, relay.platform(project, timeout=6), "--profile", "quick")
        project.write("go", "")
        project.write("seen", "")
        relay.cut()
        assert finish(process) == 0

    assert failure_beside_local(project, "far") is None
    assert set((project.folder / "seen").read_text().split()) == {"late"}
    assert relay.connections == 2


def test_reconnects_are_bounded_and_leave_no_half_upload(project, sshd):
    suite = project.suite(project.repository(files={**TIED_FILES, "large.bin": bytes(8 << 20)}))
    with relayed(sshd, cut_after=1 << 20) as relay:
        error, _ = fails(project, relay.platform(project), suite=suite)

    assert "connection was lost" in error and "3 attempts" in error
    assert relay.connections == 3
    wait_until(lambda: not sshd.commands())
    assert not list(store_of(sshd).glob("*.partial"))
    uploads = [path for path in store_of(sshd).iterdir() if path.suffix != ".pyz"]  # All but the worker.
    assert all(path.stat().st_size < 100_000 for path in uploads)


def test_a_host_that_goes_silent(project, sshd):
    process = start_hanging(project, ssh_platform(project, sshd, timeout=6))
    sshd.freeze()

    assert finish(process) == 3
    assert "silent for 6 s" in failure_beside_local(project, "far")
    assert errors_on_host(project) == [False, True]
    # It is still frozen, so only the end of its lease can tell the worker.
    wait_until(lambda: not left_running(sshd))


def test_a_host_that_never_answers(project, sshd):
    sshd.freeze()

    with pytest.raises(PlatformError, match=r"did not answer within 1\.5 s"):
        connect(ssh_platform(project, sshd, timeout=3))


@pytest.mark.parametrize(("megabytes", "step"), [(1, "cannot store"), (4, "could not be staged")])
def test_a_full_disk(project, sshd, tmp_path, megabytes, step):
    (disk := tmp_path / "disk").mkdir()
    mount = f"mount -t tmpfs -o size={megabytes}m tmpfs {disk}"
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rm", "sh", "-c", mount]).returncode:
        unavailable("a small disk needs Linux's user namespaces")
    python = script(
        tmp_path / "python", f"""exec unshare -rm sh -c '{mount}; exec "$@"' - {sys.executable} "$@" """
    )
    suite = project.suite(project.repository(files={**TIED_FILES, "large.bin": bytes(3 << 20)}))

    error, _ = fails(project, ssh_platform(project, sshd, python=python, workdir=str(disk)), suite=suite)

    assert step in error and "No space left on device" in error and "`workdir`" in error
    assert names_nothing(project, sshd)


def test_a_tool_that_floods_stderr(project, sshd):
    tool = project.tool(ON_HOST + "sys.stderr.write('noise\\n' * 3_000_000)")

    project.samerun(*matrix_arguments(project, tool, "local", ssh_platform(project, sshd)))

    assert failure_beside_local(project, "far") is None
    assert (project.folder / "out/far.json").stat().st_size < 100_000


def test_a_worker_that_is_killed(project, sshd):
    tool = project.tool(ON_HOST + "os.kill(os.getppid(), 9); sys.exit()")

    error, _ = fails(project, ssh_platform(project, sshd, workdir="~/work"), tool)

    assert "The worker" in error and "memory" in error
    assert sshd.log.read_text().count("Accepted publickey") == 1


@pytest.mark.parametrize("stop", ["SIGINT", "SIGKILL"])
def test_ctrl_c_and_a_killed_controller(project, sshd, stop):
    process = start_hanging(project, ssh_platform(project, sshd))
    wait_for_local(process)
    os.killpg(process.pid, getattr(signal, stop))
    code = finish(process)

    assert errors_on_host(project) == [False, True]
    if stop == "SIGINT":
        assert code == 130 and "interrupted" in failure_beside_local(project, "far")
        assert not left_running(sshd)


def test_a_worker_whose_record_nobody_reads_still_leaves(project, sshd):
    after = f"""
        import time
        open({str(project.folder / "waiting")!r}, "w")
        while not os.path.exists({str(project.folder / "go")!r}):
            time.sleep(0.02)
        answer["padding"] = "x" * 500_000
    """
    arguments = ["--suite", project.suite(), "--tool", project.tool(after=after), "--profile", "untimed"]
    process = project.start(
        "run", *arguments, "--platform", ssh_platform(project, sshd, timeout=6, reconnects=0)
    )
    wait_until((project.folder / "waiting").exists)
    sshd.freeze()
    project.write("go", "")

    assert finish(process) == 3
    wait_until(lambda: not left_running(sshd))


def test_a_quiet_tool_and_the_wait_for_a_turn_may_outlast_the_timeout(project, sshd):
    tool = project.tool(index=["{python}", "-c", "import time; time.sleep(6)"])
    platforms = [f"--platform={ssh_platform(project, sshd, name, timeout=5, reconnects=0)}" for name in "ab"]

    rows = project.json(
        "matrix", "--suite", project.suite(), "--tool", tool, "--profile", "quick", *platforms
    )["rows"]

    assert [row["verdict"] for row in rows] == ["same", "same"]


def test_a_cancel_during_an_upload_leaves_no_half_file(project, sshd):
    with (parcel := project.folder / "0.parcel").open("wb") as file:
        file.truncate(1 << 30)
    cancelled, job = threading.Event(), {"repositories": [], "profile": {"timed": False}}

    with (
        closing(SshTransport(load_platform(ssh_platform(project, sshd)))) as transport,
        ThreadPoolExecutor() as pool,
    ):
        transport.connect()
        running = pool.submit(transport.run, job, [parcel], pytest.fail, cancelled)
        wait_until(lambda: list(store_of(sshd).glob("*.partial")))
        cancelled.set()
        running.result()

        assert [path.suffix for path in store_of(sshd).glob("*.*")] == [".pyz"]
        parcel = project.write("0.parcel", "not what its name says")
        with pytest.raises(PlatformError, match="arrived damaged"):
            transport.run(job, [parcel], pytest.fail, threading.Event())
