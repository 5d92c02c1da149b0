"""The worker's link to the controller: it sends events and heartbeats on stdout, and watches stdin for a cancel."""

from __future__ import annotations

import json
import os
import threading
import time
from collections.abc import Callable
from typing import Any

from .redaction import Redactor

_HEARTBEAT_SECONDS = 1.0
_LEAVE_SECONDS = 3.0


def read_job_line() -> bytes:
    """Reads the first line of stdin: the job, a JSON document that tells the worker what to measure.

    It uses no buffer, because a thread reads the same descriptor later.
    """
    data = bytearray()
    while chunk := os.read(0, 1 << 16):
        data += chunk
        if b"\n" in chunk:
            break
    return bytes(data.partition(b"\n")[0])


def _in_background(work: Callable[[], None]) -> None:
    threading.Thread(target=work, daemon=True).start()


class Channel:
    def __init__(self, cancel: Callable[[], None], redactor: Redactor) -> None:
        self._cancel = cancel
        self._lock = threading.Lock()
        self._heard = time.monotonic()
        self._redactor = redactor
        _in_background(self._beat)

    def send(self, event: str, **fields: Any) -> None:
        message = {"event": event, **self._redactor.value(fields)}
        # JSON cannot hold a file name that is not valid Unicode, so its bad characters are sent as "?".
        line = json.dumps(message, ensure_ascii=False).encode("utf-8", "replace") + b"\n"
        with self._lock:
            try:
                unsent = memoryview(line)
                while unsent:
                    unsent = unsent[os.write(1, unsent) :]
            except OSError:
                self._cancel()

    def _beat(self) -> None:
        while True:
            time.sleep(_HEARTBEAT_SECONDS)
            self.send("heartbeat")

    def watch_controller(self, lease_seconds: float | None, clean_up: Callable[[], None]) -> None:
        """Starts threads that cancel the run when stdin ends, or when it has been silent for `lease_seconds`.

        After such a silence, a worker that has not ended by itself soon calls `clean_up` and exits.
        """

        def listen() -> None:
            try:
                while os.read(0, 1 << 16):
                    self._heard = time.monotonic()
            finally:
                self._cancel()

        def expire(seconds: float) -> None:
            while (left := self._heard + seconds - time.monotonic()) > 0:
                time.sleep(left)
            self._cancel()
            # If the controller has stopped reading, a large write would block the worker for ever.
            time.sleep(_LEAVE_SECONDS)
            try:
                clean_up()
            finally:
                os._exit(1)

        _in_background(listen)
        if lease_seconds:
            _in_background(lambda: expire(lease_seconds))
