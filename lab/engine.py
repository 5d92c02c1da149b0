"""Container engines of the lab's own, and the emulator that lets them run arm64 programs."""

from __future__ import annotations

import contextlib
import os
import signal
import socket
import subprocess
from collections.abc import Iterator
from pathlib import Path

import docker

from lab.description import Engine
from lab.images import IMAGES, image_archive
from lab.system import run, wait_until_ready

QEMU_RULE = Path("/usr/lib/binfmt.d/qemu-aarch64.conf")
# In namespaces of its own an engine reaches no registry, and its mounts and processes end with it.
ISOLATED = "setpriv --pdeathsig KILL unshare --mount --net --pid --fork --kill-child --mount-proc tini --"
STOP_SECONDS = 30


@contextlib.contextmanager
def arm64_emulation(folder: Path) -> Iterator[None]:
    """Register qemu under a name of this lab's own, so that other registrations stay as they are."""
    name = f"samerun-lab-{os.getpid()}"
    rule = QEMU_RULE.read_text().strip().replace(":qemu-aarch64:", f":{name}:", 1)
    folder.mkdir()
    with contextlib.ExitStack() as undo:
        run("mount", "-t", "binfmt_misc", "binfmt_misc", folder)
        undo.callback(run, "umount", folder)
        (folder / "register").write_text(rule)
        undo.callback((folder / name).write_text, "-1")
        yield


def docker_engine(folder: Path) -> contextlib.AbstractContextManager[Engine]:
    folder.mkdir()
    address, config = folder / "docker.sock", folder / "daemon.json"
    config.write_text("{}")
    command = [
        "dockerd",
        f"--config-file={config}",
        f"--data-root={folder / 'data'}",
        f"--exec-root={folder / 'exec'}",
        f"--pidfile={folder / 'pid'}",
        f"--host=unix://{address}",
        "--iptables=false",
        "--ip6tables=false",
        "--shutdown-timeout=1",
    ]
    return _serve(command, address, IMAGES)


def podman_engine(folder: Path) -> contextlib.AbstractContextManager[Engine]:
    """Starts a private Podman service with a Docker-compatible socket."""
    folder.mkdir()
    address = folder / "podman.sock"
    command = [
        "podman",
        f"--root={folder / 'data'}",
        f"--runroot={folder / 'run'}",
        f"--tmpdir={folder / 'tmp'}",
        "--cgroup-manager=cgroupfs",
        "--events-backend=file",
        *("system", "service", "--time=0", f"unix://{address}"),
    ]
    return _serve(command, address, {"amd64": IMAGES["amd64"]})


@contextlib.contextmanager
def _serve(command: list[str], address: Path, images: dict[str, str]) -> Iterator[Engine]:
    engine, log = Engine(f"unix://{address}", images), address.with_suffix(".log")
    with log.open("wb") as output:
        server = subprocess.Popen(
            ISOLATED.split() + command,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        wait_until_ready(server, lambda: _listens(address), log)
        with contextlib.closing(docker.DockerClient(engine.host, timeout=300)) as client:
            for arch in images:
                with image_archive(arch).open("rb") as archive:
                    client.images.load(archive)
        yield engine
    finally:
        _stop(server)


def _listens(address: Path) -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        return probe.connect_ex(str(address)) == 0


def _stop(server: subprocess.Popen[bytes]) -> None:
    with contextlib.suppress(ProcessLookupError, subprocess.TimeoutExpired):
        os.killpg(server.pid, signal.SIGTERM)
        server.wait(STOP_SECONDS)
    server.kill()
    server.wait()
