"""The SSH transport. One connection and one Python on the host serve the probe, the uploads and the run."""

from __future__ import annotations

import contextlib
import itertools
import json
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from orchestrator.cache import cache_limit
from orchestrator.errors import PlatformError
from orchestrator.platforms.ssh import SshPlatform
from orchestrator.transports.base import Target, parse_probe
from orchestrator.transports.ssh.connection import Connection
from orchestrator.transports.ssh.faults import ConnectionLost, ProgramEnded, RunCancelled, tell_privately
from orchestrator.transports.ssh.launch import Launcher
from orchestrator.transports.ssh.remaining import Remaining
from orchestrator.transports.ssh.route import Hop, route_to
from orchestrator.transports.ssh.session import Session
from orchestrator.transports.worker_archive import worker_archive

T = TypeVar("T")

_LONGEST_PAUSE_SECONDS = 15
# Platforms that share a cache upload in turn, so that only the first has to.
_upload_locks: dict[object, threading.Lock] = {}


class SshTransport:
    def __init__(self, platform: SshPlatform) -> None:
        self._platform = platform
        self._launcher = Launcher(platform)
        self._worker = worker_archive()
        self._route: list[Hop] = []
        self._connection: Connection | None = None
        self._session: Session | None = None
        self._lease_ends = 0.0
        self._details = {"uploaded_bytes": "0"}

    def connect(self) -> Target:
        self._route = route_to(self._platform)
        return self._with_reconnects(self._probe, threading.Event())

    def run(
        self,
        job: Mapping[str, Any],
        parcels: Sequence[Path],
        receive: Callable[[bytes], None],
        cancelled: threading.Event,
    ) -> None:
        remaining = Remaining(job, receive)
        try:
            with contextlib.suppress(RunCancelled):
                self._with_reconnects(lambda: self._run_once(remaining, parcels, cancelled), cancelled)
        finally:
            self._end_session()

    def close(self) -> None:
        self._end_session()
        self._disconnect()

    def _end_session(self) -> None:
        session, self._session = self._session, None
        if session is not None:
            session.close()

    def _disconnect(self) -> None:
        connection, self._connection, self._session = self._connection, None, None
        if connection is not None:
            connection.close()

    def _with_reconnects(self, work: Callable[[], T], cancelled: threading.Event) -> T:
        first: ConnectionLost | None = None
        for attempt in itertools.count():
            try:
                return work()
            except ProgramEnded as end:
                tell_privately(f"[{self._platform.name}] the worker {end}: {end.last_words}")
                raise PlatformError(
                    f"The worker {end}; its last words went to stderr.",
                    "Check the host's free memory and disk, then repeat the run with --resume.",
                ) from end
            except ConnectionLost as error:
                self._disconnect()
                first = first or error
                if attempt == self._platform.reconnects or not error.is_retryable:
                    break
            if cancelled.wait(min(2**attempt, _LONGEST_PAUSE_SECONDS)):
                raise RunCancelled
        assert first is not None
        again = f" Connecting again did not help ({attempt + 1} attempts in all)." if attempt else ""
        raise PlatformError(first.problem + again, first.remedy) from first

    def _open(self, cancelled: threading.Event) -> Session:
        if self._session is not None and not self._session.is_usable:
            self._end_session()
        if self._connection is not None and not self._connection.is_open:
            self._disconnect()
        if self._connection is None:
            self._connection = Connection(self._platform, self._route)
        if self._session is None:
            self._session = self._launcher.start(self._connection)
        self._session.cancelled = cancelled
        return self._session

    def _upload(self, session: Session, files: Sequence[Path]) -> None:
        if not (missing := session.missing(files)):
            return
        cache = (*((hop.hostname, hop.port, hop.user) for hop in self._route), self._platform.workdir)
        lock = _upload_locks.setdefault(cache, threading.Lock())
        while not lock.acquire(timeout=1):
            session.send(b"\n")
        try:
            session.put(missing := session.missing(missing))
        finally:
            lock.release()
        sent = int(self._details["uploaded_bytes"]) + sum(file.stat().st_size for file in missing)
        self._details["uploaded_bytes"] = str(sent)

    def _probe(self) -> Target:
        session = self._open(threading.Event())
        self._upload(session, [self._worker])
        session.ask(probe=self._worker.name)
        assert self._connection is not None
        return Target(parse_probe(session.printed), self._connection.is_loopback, self._details)

    def _run_once(self, remaining: Remaining, parcels: Sequence[Path], cancelled: threading.Event) -> None:
        job = remaining.restart()
        session = self._open(cancelled)
        # A worker that has not noticed the loss of its connection would disturb the new one's timings.
        while job["profile"]["timed"] and time.monotonic() < self._lease_ends:
            cancelled.wait(1)
            session.send(b"\n")
        self._upload(session, [self._worker, *parcels])
        store = session.ask(run=self._worker.name).store
        target = {"store": store, "workdir": self._platform.workdir, "lease_seconds": self._platform.timeout}
        target |= {"cache": store, "cache_bytes": cache_limit()}
        try:
            session.send(json.dumps({**job, "target": target}, separators=(",", ":")).encode() + b"\n")
            with session.beating():
                while chunk := session.read():
                    remaining.receive(chunk)
        except ConnectionLost:
            self._lease_ends = time.monotonic() + self._platform.timeout
            raise
        if (end := session.ending()).code != 0:
            raise end
