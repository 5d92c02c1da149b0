"""Tracks which repositories' records have arrived, so that a new connection runs only the rest of the job."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from typing import Any

import msgspec

from orchestrator import limits

_RECORD = re.compile(rb'\{"event": ?"repository".*')


class _Record(msgspec.Struct):
    id: str


class Remaining:
    """Passes the worker's output to `receive`, and notes which repositories are done, so a new connection skips them.

    Only whole lines are passed on, because half a line from a lost connection would corrupt the next one.
    """

    def __init__(self, job: Mapping[str, Any], receive: Callable[[bytes], None]) -> None:
        self._job = job
        self._receive = receive
        self._arrived: set[str] = set()
        self._held = bytearray()

    def restart(self) -> dict[str, Any]:
        """Returns the job for a new connection, with only the unfinished repositories.

        Any half-received line is dropped.
        """
        self._held.clear()
        left = [
            repository for repository in self._job["repositories"] if repository["id"] not in self._arrived
        ]
        return {**self._job, "repositories": left}

    def receive(self, chunk: bytes) -> None:
        self._held += chunk
        if len(self._held) > limits.WORKER_MESSAGE_BYTES:
            self._receive(bytes(self._held))  # The reader raises the error for an oversized message.
        elif b"\n" in chunk:
            end = self._held.rindex(b"\n") + 1
            lines, self._held = bytes(self._held[:end]), self._held[end:]
            self._receive(lines)
            self._arrived.update(
                msgspec.json.decode(line, type=_Record).id for line in _RECORD.findall(lines)
            )
