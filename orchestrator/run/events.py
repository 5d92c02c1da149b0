"""What a worker sends back. It comes from another machine, so it is checked like any other input."""

from __future__ import annotations

from collections.abc import Callable
from typing import Literal

import msgspec

from orchestrator import limits
from orchestrator.errors import PlatformError
from orchestrator.results.model import Walk
from orchestrator.results.stderr import Stderr
from orchestrator.results.trace import Trace

_EVENT_START = b'{"event"'
_CHECK_THE_TARGET = "Check that nothing else on the target writes to the worker's output."


class _Event(msgspec.Struct, tag_field="event", kw_only=True):
    pass


class Heartbeat(_Event, tag="heartbeat"):
    pass


class Started(_Event, tag="started"):
    """The worker's first event, with the home folder and host name that must be kept out of the result."""

    home: str
    host: str


class Progress(_Event, tag="progress"):
    text: str


class ToolSeen(_Event, tag="tool"):
    version: str | None
    executable_sha256: str | None
    git: bool
    places: dict[str, str]
    observed: dict[str, str] = {}


class QueryRecord(msgspec.Struct):
    id: str
    search_ms: list[float]
    answer: str | None = None
    later_answers: list[str] = []
    fetched: list[str] = []
    deep_answer: str | None = None
    is_whole_list: bool = False
    deep_error: str | None = None
    error: str | None = None


class RepositoryRecord(_Event, tag="repository"):
    id: str
    places: dict[str, str]
    notes: list[str]
    error: str | None = None
    not_run: Literal["impossible"] | None = None
    walk: Walk | None = None
    file_system: str | None = None
    symlinks: Literal["links", "text"] | None = None
    root_length: int | None = None
    observed: dict[str, str] = {}
    cold_index_ms: list[float] = []
    warm_index_ms: list[float] = []
    tool_ms: float | None = None
    description: str | None = None
    stderr: Stderr | None = None
    models: dict[str, str] = {}
    queries: list[QueryRecord] = []
    batch: QueryRecord | None = None  # The answers to all queries in one, from a tool with that step.
    traced: RepositoryRecord | None = None  # The traced pass, which alone has a `trace`.
    trace: Trace | None = None


class Done(_Event, tag="done"):
    error: str | None
    places: dict[str, str]


Event = Heartbeat | Started | Progress | ToolSeen | RepositoryRecord | Done

_DECODER: msgspec.json.Decoder[Event] = msgspec.json.Decoder(Event)


class EventReader:
    def __init__(self, handle: Callable[[Event], None]) -> None:
        self._handle = handle
        self._line = bytearray()
        self._total = 0

    def receive(self, chunk: bytes) -> None:
        self._total += len(chunk)
        self._line += chunk
        if len(self._line) > limits.WORKER_MESSAGE_BYTES or self._total > limits.WORKER_TOTAL_BYTES:
            raise PlatformError(
                f"The target sent more than {limits.in_mib(limits.WORKER_MESSAGE_BYTES)} for one repository, "
                f"or {limits.in_mib(limits.WORKER_TOTAL_BYTES)} in all.",
                "Make the tool print less, or split the suite with --shard.",
            )
        if b"\n" in chunk:
            *lines, self._line = self._line.split(b"\n")
            for line in lines:
                self._read(line)

    def _read(self, line: bytearray) -> None:
        # Anything else comes from a login script.
        start = line.find(_EVENT_START)
        if start < 0:
            return
        try:
            event = _DECODER.decode(memoryview(line)[start:])
        except (ValueError, RecursionError) as error:
            raise PlatformError(
                f"The target sent a malformed record ({error}).", _CHECK_THE_TARGET
            ) from error
        self._handle(event)
