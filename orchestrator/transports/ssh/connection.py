"""One verified and authenticated SSH connection, through any jump hosts."""

from __future__ import annotations

import contextlib
import ipaddress
import logging
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence

import paramiko

from orchestrator.errors import PlatformError
from orchestrator.platforms.ssh import SshPlatform
from orchestrator.transports.ssh.faults import ConnectionLost, NoAnswer
from orchestrator.transports.ssh.host_keys import KnownKeys
from orchestrator.transports.ssh.login import log_in
from orchestrator.transports.ssh.route import Hop
from orchestrator.transports.ssh.watchdog import Watchdog

# Without a handler, paramiko's thread prints a traceback for every broken connection.
logging.getLogger("paramiko").addHandler(logging.NullHandler())

BROKEN = (OSError, EOFError, paramiko.SSHException)
_CHECK_THE_HOST = "Check that it is up and runs sshd, and check `host` and `port` in the platform file."


class _Transport(paramiko.Transport):
    def run(self) -> None:
        # The thread ends by closing its socket. Behind a jump host that is a write, which may fail too.
        with contextlib.suppress(*BROKEN):
            super().run()


class Connection:
    def __init__(self, platform: SshPlatform, route: Sequence[Hop]) -> None:
        self._platform = platform
        self._socket: socket.socket | None = None
        self._proxy: subprocess.Popen[bytes] | None = None
        self._transports: list[paramiko.Transport] = []
        self.is_loopback = False
        self.watchdog = Watchdog(self._cut)
        try:
            for hop in route:
                self._reach(hop, platform.timeout / 2)
        except BaseException:
            self.close()
            raise

    @property
    def is_open(self) -> bool:
        return self._transports[-1].is_active()

    @property
    def is_to_windows(self) -> bool:
        return "windows" in self._transports[-1].remote_version.lower()

    def _dial(self, hop: Hop, seconds: float) -> socket.socket | paramiko.Channel:
        if self._transports:
            self.is_loopback = False
            return self._transports[-1].open_channel("direct-tcpip", (hop.hostname, hop.port), ("", 0))
        if hop.proxy_command:
            return self._start_proxy(hop.proxy_command)
        self._socket = socket.create_connection((hop.hostname, hop.port), seconds)
        # Nagle's algorithm would hold each small request back for 40 ms or more.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.is_loopback = ipaddress.ip_address(self._socket.getpeername()[0]).is_loopback
        return self._socket

    def _start_proxy(self, command: str) -> socket.socket:
        if sys.platform == "win32":
            raise PlatformError("ProxyCommand is not supported on a Windows controller.", "Use ProxyJump.")
        self._socket, theirs = socket.socketpair()
        with theirs:
            self._proxy = subprocess.Popen(
                command, shell=True, stdin=theirs.fileno(), stdout=theirs.fileno(), start_new_session=True
            )
        return self._socket

    def _reach(self, hop: Hop, seconds: float) -> None:
        known = KnownKeys(hop)
        try:
            with self.watchdog.limit(seconds):
                transport = _Transport(self._dial(hop, seconds))
                self._transports.append(transport)
                transport.banner_timeout = transport.handshake_timeout = transport.auth_timeout = 4 * seconds
                transport.use_compression(hop.compress)
                offer = transport.get_security_options()
                offer.key_types = known.known_first(offer.key_types)
                transport.start_client()
            known.verify(transport.get_remote_server_key())
            with self.watchdog.limit(2 * seconds):
                log_in(transport, hop, self._platform.passphrase_env, seconds)
        except paramiko.ssh_exception.IncompatiblePeer as error:
            raise PlatformError(
                f"The {hop.title} offers no algorithm that samerun has ({error}).", "Update its sshd."
            ) from error
        except (*BROKEN, UnicodeError) as error:
            if self.watchdog.expired or isinstance(error, TimeoutError):
                raise NoAnswer(
                    f"The {hop.title} did not answer within {seconds:g} s.",
                    f"{_CHECK_THE_HOST} If it is only slow, raise `timeout`.",
                ) from error
            reason = getattr(error, "strerror", None) or getattr(error, "text", None)
            raise ConnectionLost(
                f"The {hop.title} cannot be reached ({reason or 'no SSH handshake'}).", _CHECK_THE_HOST
            ) from error

    def lost(self) -> ConnectionLost:
        """The error to raise for a connection that broke or went silent."""
        if self.watchdog.expired:
            return ConnectionLost(
                f"The host was silent for {self._platform.timeout:g} s.",
                "Check the host and its network, or raise `timeout` in the platform file. "
                "Then repeat the run with --resume.",
            )
        return ConnectionLost(
            "The SSH connection was lost.",
            "Check the host and its network, then repeat the run with --resume.",
        )

    @contextlib.contextmanager
    def waiting(self) -> Iterator[None]:
        """Wraps a wait for the host: applies the timeout, and turns a broken connection into `ConnectionLost`."""
        try:
            with self.watchdog.limit(self._platform.timeout):
                yield
        except BROKEN as error:
            raise self.lost() from error

    def _open_session(self) -> paramiko.Channel:
        # Under `MaxSessions 1` the last session still counts for a moment after it was closed.
        for pause in (0.05, 0.2, 1):
            with contextlib.suppress(paramiko.ChannelException):
                return self._transports[-1].open_session()
            time.sleep(pause)
        raise PlatformError("The host refuses to open a session.", "Check `MaxSessions` in its sshd_config.")

    def execute(self, command: str) -> paramiko.Channel:
        with self.waiting():
            channel = self._open_session()
            channel.exec_command(command)
        return channel

    def _cut(self) -> None:
        if self._socket is not None:
            with contextlib.suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self.watchdog.stop()
        self._cut()
        for transport in self._transports:
            with contextlib.suppress(*BROKEN):
                transport.close()
        if self._socket is not None:
            self._socket.close()
        if self._proxy is not None and sys.platform != "win32":
            with contextlib.suppress(OSError):
                os.killpg(self._proxy.pid, signal.SIGTERM)
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._proxy.wait(1)
