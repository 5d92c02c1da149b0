"""The controller's side of the conversation with one `receiver` on the host."""

from __future__ import annotations

import base64
import contextlib
import functools
import json
import threading
import time
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec

from orchestrator.errors import PlatformError
from orchestrator.platforms.ssh import SshPlatform
from orchestrator.text import last_lines
from orchestrator.transports.ssh.connection import BROKEN, Connection
from orchestrator.transports.ssh.faults import ConnectionLost, ProgramEnded, RunCancelled

_BLOCK_BYTES = 32_000  # One SSH packet.
_KEPT_BYTES = 1 << 16
_REPLY_BYTES = 4 << 20
_POLL_SECONDS = 0.2
_BEAT_SECONDS = 1.0
_CLEAN_UP_SECONDS = 20


class Reply(msgspec.Struct):
    missing: list[str] = []
    store: str = ""
    damaged: str | None = None
    error: str | None = None


@functools.cache
def _receiver() -> bytes:
    return base64.b64encode(zlib.compress(Path(__file__).with_name("receiver.py").read_bytes(), 9))


def _first_line(platform: SshPlatform) -> bytes:
    statements = [
        "import base64, sys, zlib",
        "sys.version_info < (3, 9) and sys.exit('Python %d.%d is too old' % sys.version_info[:2])",
        f"exec(zlib.decompress(base64.b64decode({_receiver()!r})))",
        f"Receiver({platform.workdir!a}, {platform.timeout}).serve()",
    ]
    return "; ".join(statements).encode() + b"\n"


def _sizes(files: Sequence[Path]) -> dict[str, int]:
    return {file.name: file.stat().st_size for file in files}


class Session:
    """Talks to the receiver: a small program on the SSH host that stores uploaded files and then runs the worker.

    `command` is a shell command that starts Python on the host and executes the first line of stdin, because that is
    how the receiver's code is sent.
    """

    def __init__(self, connection: Connection, command: str, platform: SshPlatform) -> None:
        self.cancelled = threading.Event()
        self.printed = b""
        self._connection = connection
        self._lease = platform.timeout
        self._spoke_at = time.monotonic()
        self._unread = self._stderr = b""
        self._channel = connection.execute(command)
        self._channel.settimeout(_POLL_SECONDS)
        self._stderr_reader = threading.Thread(target=self._read_stderr, daemon=True)
        self._stderr_reader.start()
        with connection.waiting():
            self.send(_first_line(platform))
            self._reply()

    @property
    def is_usable(self) -> bool:
        """Whether the program on the host is surely still listening.

        It exits if it hears nothing for the platform's `timeout`.
        """
        return not self._channel.closed and time.monotonic() - self._spoke_at < self._lease / 2

    def _read_stderr(self) -> None:
        # stderr must be read, or it would fill the SSH window that it shares with stdout, and stall both.
        with contextlib.suppress(*BROKEN):
            while True:
                with contextlib.suppress(TimeoutError):
                    if not (chunk := self._channel.recv_stderr(1 << 20)):
                        return
                    self._stderr = (self._stderr + chunk)[-_KEPT_BYTES:]

    def _check_cancelled(self) -> None:
        if self.cancelled.is_set():
            raise RunCancelled

    def send(self, data: bytes) -> bool:
        """Writes to the stdin of the program on the host. Returns False if it has gone; the next `read` says why."""
        sent = 0
        while sent < len(data):
            before = sent
            with self._connection.waiting():
                while sent == before:
                    self._check_cancelled()
                    if self._channel.closed or self._channel.eof_received:
                        return False
                    try:
                        sent += self._channel.send(data[sent : sent + _BLOCK_BYTES])
                    except TimeoutError:
                        continue
                    except BROKEN:
                        return False
            self._spoke_at = time.monotonic()
        return True

    def read(self) -> bytes:
        """The next piece of stdout; empty at its end."""
        with self._connection.waiting():
            while True:
                self._check_cancelled()
                with contextlib.suppress(TimeoutError):
                    chunk, self._unread = self._unread or self._channel.recv(1 << 20), b""
                    if not chunk and not self._channel.eof_received:
                        raise self._connection.lost()
                    return chunk

    def ending(self) -> ProgramEnded:
        with self._connection.waiting():
            code = self._channel.recv_exit_status()
            self._stderr_reader.join()
            self._channel.close()
        return ProgramEnded(code, last_lines(self._stderr) or last_lines(self.printed) or "no message")

    def _reply(self) -> Reply:
        text = b""
        while True:
            if not (chunk := self.read()):
                self.printed = text
                raise self.ending()
            text = (text + chunk)[-_REPLY_BYTES:]
            before, start, rest = text.partition(b'{"samerun":')
            line, complete, self._unread = rest.partition(b"\n")
            if complete:
                self.printed = before[-_KEPT_BYTES:]
                return _accepted(start + line)

    def ask(self, **request: Any) -> Reply:
        self.send(json.dumps(request).encode() + b"\n")
        return self._reply()

    def missing(self, files: Sequence[Path]) -> list[Path]:
        names = set(self.ask(offer=_sizes(files)).missing)
        return [file for file in files if file.name in names]

    def put(self, files: Sequence[Path]) -> None:
        self.send(json.dumps({"put": _sizes(files)}).encode() + b"\n")
        for file in files:
            with file.open("rb") as content:
                while (block := content.read(32 * _BLOCK_BYTES)) and self.send(block):
                    pass
        self._reply()

    @contextlib.contextmanager
    def beating(self) -> Iterator[None]:
        """Within this block, sends a newline every second, because the worker gives up when stdin stays silent.

        A thread sends them, because the caller may be busy with a repository's large output.
        """
        stopped = threading.Event()

        def beat() -> None:
            while not stopped.wait(_BEAT_SECONDS):
                with contextlib.suppress(*BROKEN):
                    self._channel.send(b"\n")

        threading.Thread(target=beat, daemon=True).start()
        try:
            yield
        finally:
            stopped.set()

    def close(self) -> None:
        """Closes the remote program's stdin, which cancels any run, and waits for it to clean up and exit."""
        self.cancelled = threading.Event()
        limit = self._connection.watchdog.limit(_CLEAN_UP_SECONDS)
        with contextlib.suppress(ConnectionLost), self._connection.waiting(), limit:
            self._channel.shutdown_write()
            while self.read():
                pass
            self.ending()


def _accepted(line: bytes) -> Reply:
    try:
        reply = msgspec.json.decode(line, type=Reply)
    except (ValueError, RecursionError) as error:
        raise PlatformError(
            f"The host sent a malformed reply ({error}).", "Check that its login scripts print nothing."
        ) from error
    if reply.error is not None:
        raise PlatformError(
            f"The host cannot store the run's files ({reply.error[:200]}).",
            "Free some space there, or set `workdir` in the platform file to a writable folder.",
        )
    if reply.damaged is not None:
        raise PlatformError(
            f"The file {reply.damaged[:80]} arrived damaged.",
            "Repeat the run with --resume. If it happens again, check that the host's shell leaves stdin alone.",
        )
    return reply
