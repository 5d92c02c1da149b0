"""The standard streams of a container, which the engine carries over one connection."""

from __future__ import annotations

import contextlib
import struct
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

from docker.utils.socket import STDOUT

from orchestrator.errors import PlatformError

# How long either side waits for the other's heartbeat.
SILENCE_SECONDS = 120

_HEADER = struct.Struct(">BxxxL")
_POLL_SECONDS = 0.25
_READ_BYTES = 1 << 18
_RENEW_SECONDS = 1.0
_KEPT_ERROR_BYTES = 8192


class Streams:
    """A container's stdin, stdout and stderr.

    One thread both reads and writes, because a TLS socket cannot be shared between threads.
    """

    def __init__(self, attachment: Any) -> None:
        self._attachment = attachment
        # The SDK returns a socket, a named pipe or an SSH channel, or else a file that wraps a socket.
        self._socket = getattr(attachment, "_sock", attachment)
        self._is_pipe = type(self._socket).__name__ == "NpipeSocket"
        self._unread = bytearray()
        self.errors = b""

    def close(self) -> None:
        for end in (self._attachment, self._socket):
            with contextlib.suppress(OSError, EOFError):
                end.close()

    def follow(self, job: bytes, receive: Callable[[bytes], None], cancelled: threading.Event) -> None:
        """Writes `job` to the container's stdin, and passes its stdout to `receive` until that ends.

        If there is a job, it also sends a newline every second, because the worker gives up when stdin stays silent.
        """
        self._send(job)
        heard = renewed = time.monotonic()
        while not cancelled.is_set() and (chunk := self._read()) != b"":
            for stream, content in self._frames(chunk or b""):
                if stream == STDOUT:
                    receive(content)
                else:
                    self.errors = (self.errors + content)[-_KEPT_ERROR_BYTES:]
            now = time.monotonic()
            if chunk:
                heard = now
            elif now - heard > SILENCE_SECONDS:
                raise PlatformError(
                    f"The container was silent for {SILENCE_SECONDS} seconds.",
                    "Check that it was not paused and that the engine is up, then repeat the run with --resume.",
                )
            if job and now - renewed > _RENEW_SECONDS:
                self._send(b"\n")
                renewed = now

    def _send(self, data: bytes) -> None:
        # A worker that has ended takes no input, and its exit code says more than this error would.
        with contextlib.suppress(OSError), _ended_pipe_as_os_error():
            if data:
                self._socket.settimeout(SILENCE_SECONDS)
                self._socket.sendall(data)

    def _read(self) -> bytes | None:
        """The next bytes from the engine: None if nothing has arrived yet, and empty at the end of the stream."""
        try:
            with _ended_pipe_as_os_error():
                if self._is_pipe:
                    return self._read_pipe()
                self._socket.settimeout(_POLL_SECONDS)
                return bytes(self._socket.recv(_READ_BYTES))
        except TimeoutError:
            return None
        except OSError:
            return b""

    def _read_pipe(self) -> bytes:
        """Returns the next bytes of the container's output when the connection to Docker is a Windows named pipe.

        Only `recv_into` can time out there, and it may lose data when it does. So this uses one long timeout, and does
        not poll.
        """
        buffer = bytearray(_READ_BYTES)
        self._socket.settimeout(SILENCE_SECONDS + _POLL_SECONDS)
        size = self._socket.recv_into(buffer)
        return bytes(buffer[:size])

    def _frames(self, chunk: bytes) -> Iterator[tuple[int, bytes]]:
        self._unread += chunk
        while len(self._unread) >= _HEADER.size:
            stream, size = _HEADER.unpack_from(self._unread)
            end = _HEADER.size + size
            if len(self._unread) < end:
                return
            content = bytes(self._unread[_HEADER.size : end])
            del self._unread[:end]
            yield stream, content


@contextlib.contextmanager
def _ended_pipe_as_os_error() -> Iterator[None]:
    """Turns the errors of a Windows named pipe into `BrokenPipeError`.

    pywin32 raises its own error type, which is not an OSError and exists only on Windows.
    """
    try:
        yield
    except Exception as error:
        if type(error).__module__ == "pywintypes":
            raise BrokenPipeError from error
        raise
