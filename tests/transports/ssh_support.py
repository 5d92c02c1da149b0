"""Reaching private sshds from tests, directly or through a relay that counts and cuts connections."""

import contextlib
import socket
import threading
from pathlib import Path

import pytest

from orchestrator.platforms.load import load_platform
from orchestrator.transports.ssh import SshTransport


@pytest.fixture(autouse=True)
def private_home(tmp_path, monkeypatch):
    """Importing this fixture keeps a module's tests away from the user's own SSH files."""
    monkeypatch.setenv("HOME", str(tmp_path / "controller home"))
    monkeypatch.setenv("USERPROFILE", str(tmp_path / "controller home"))
    ssh_folder().mkdir(parents=True)


def ssh_folder():
    return Path.home() / ".ssh"


def ssh_platform(project, sshd, name="far", **keys):
    """A key that is None is left out."""
    keys = {**sshd.host.platform_keys(), **keys}
    return project.platform(name, **{key: value for key, value in keys.items() if value is not None})


def connect(name):
    with contextlib.closing(SshTransport(load_platform(name))) as transport:
        return transport.connect()


def store_of(sshd):
    return Path(sshd.host.home, ".cache/samerun/received")


def script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return str(path)


class Relay:
    """Counts what goes towards the host. With `cut_after`, each connection is cut after so many bytes."""

    def __init__(self, sshd, cut_after):
        self.sent = self.connections = 0
        self._sshd, self._cut_after = sshd, cut_after
        self._listener = socket.create_server((sshd.host.host, 0))
        self._ends = []
        threading.Thread(target=self._accept, daemon=True).start()

    def platform(self, project, **keys):
        known = project.write("known_hosts", "* " + Path(f"{self._sshd.host_key}.pub").read_text())
        port = self._listener.getsockname()[1]
        return ssh_platform(project, self._sshd, port=port, known_hosts=str(known), **keys)

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                near = self._listener.accept()[0]
                far = socket.create_connection((self._sshd.host.host, self._sshd.host.port))
                self.connections += 1
                self._ends += [near, far]
                for ends in ((near, far, True), (far, near, False)):
                    threading.Thread(target=self._carry, args=ends, daemon=True).start()

    def _carry(self, source, sink, counts):
        carried = 0
        with contextlib.suppress(OSError):
            while carried < self._cut_after and (data := source.recv(1 << 16)):
                carried += len(data)
                self.sent += counts * len(data)
                sink.sendall(data)
        _shut(source, sink)

    def cut(self):
        _shut(*self._ends)

    def close(self):
        _shut(self._listener, *self._ends)
        for each in (self._listener, *self._ends):
            each.close()


def _shut(*sockets):
    for each in sockets:
        with contextlib.suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)


def relayed(sshd, cut_after=float("inf")):
    return contextlib.closing(Relay(sshd, cut_after))
