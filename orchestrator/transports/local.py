"""Running the worker on the controller's own machine."""

from __future__ import annotations

import contextlib
import functools
import json
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import IO, Any

from orchestrator.cache import cache_folder, cache_root
from orchestrator.errors import PlatformError
from orchestrator.platforms.model import Platform
from orchestrator.text import last_lines
from orchestrator.transports.base import Target, parse_probe
from orchestrator.transports.worker_archive import worker_archive
from orchestrator.worker.leases import clear_leftovers
from orchestrator.worker.main import probe_line

_PROBE_SECONDS = 60
_CLEAN_UP_SECONDS = 30


@functools.lru_cache(maxsize=8)
def _probe(worker: tuple[str, ...], _environment: object) -> bytes:
    """Runs the worker's `probe` command, which describes this machine, and returns its output.

    It is cached, because experiments use one platform dozens of times.
    """
    # This process can answer for its own Python, unless UTF-8 mode hides the code page that Windows gives a tool.
    if worker[0] == sys.executable and not (sys.platform == "win32" and sys.flags.utf8_mode):
        return probe_line()
    try:
        probe = subprocess.run(
            [*worker, "probe"], input=b"", capture_output=True, timeout=_PROBE_SECONDS, check=False
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise PlatformError(
            f"Python could not be started ({error}).", "Correct `python` in the platform file."
        ) from error
    return probe.stdout + probe.stderr


class LocalTransport:
    def __init__(self, platform: Platform) -> None:
        self._workdir = platform.workdir and str(Path(platform.workdir).expanduser().absolute())
        self._worker = [platform.python or sys.executable, "-E", "-s", str(worker_archive())]

    def connect(self) -> Target:
        return Target(parse_probe(_probe(tuple(self._worker), tuple(os.environ.items()))), on_controller=True)

    def run(
        self,
        job: Mapping[str, Any],
        parcels: Sequence[Path],
        receive: Callable[[bytes], None],
        cancelled: threading.Event,
    ) -> None:
        target = {"store": str(cache_folder("store")), "cache": str(cache_root()), "workdir": self._workdir}
        with tempfile.TemporaryFile() as errors:
            worker = self._start(errors)
            assert worker.stdin is not None and worker.stdout is not None
            try:
                with contextlib.suppress(OSError):
                    worker.stdin.write(json.dumps({**job, "target": target}).encode() + b"\n")
                    worker.stdin.flush()
                # The worker's heartbeat ends each read within a second, so a cancel is noticed promptly.
                while not cancelled.is_set() and (chunk := os.read(worker.stdout.fileno(), 1 << 20)):
                    receive(chunk)
            finally:
                _stop(worker)
                if worker.returncode != 0:
                    clear_leftovers(cache_root())
            if worker.returncode != 0 and not cancelled.is_set():
                errors.seek(0)
                raise PlatformError(
                    f"The worker ended with code {worker.returncode}: {last_lines(errors.read()) or 'no message'}.",
                    "Check this machine's free memory and disk, then repeat the run with --resume.",
                )

    def _start(self, errors: IO[bytes]) -> subprocess.Popen[bytes]:
        # In its own process group the worker does not get Ctrl-C. It sees its stdin close instead, and cleans up.
        return subprocess.Popen(
            [*self._worker, "run"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )

    def close(self) -> None:
        """Does nothing, because `run` leaves nothing to release."""


def _stop(worker: subprocess.Popen[bytes]) -> None:
    for stream in (worker.stdin, worker.stdout):
        if stream is not None:
            with contextlib.suppress(OSError):
                stream.close()
    killer = threading.Timer(_CLEAN_UP_SECONDS, worker.kill)
    killer.start()
    worker.wait()
    killer.cancel()
