"""The interface that every transport implements, and its protocol with the worker.

The worker is one file (`worker_archive`), and has two commands:

    python WORKER probe   prints one line of JSON: a `Probe`
    python WORKER run     prints one JSON event a line, with a heartbeat every second

The job is the first line of stdin, and the end of stdin cancels the run. A transport adds the key `target`:

    store           the folder that holds the parcels, under their own file names (required)
    cache           the cache that the store is, or is in, if it outlives the run
    cache_bytes     the size to which the worker trims that cache
    workdir         where runs are staged, instead of the system's temporary folder
    lease_seconds   cancel when no line has arrived on stdin for this long
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import msgspec

from orchestrator.errors import PlatformError
from orchestrator.results.model import Environment
from orchestrator.text import last_lines


class Probe(msgspec.Struct):
    """What the worker reports about a platform before a run, such as its operating system and Python version.

    `tmpfs` says whether it has a RAM-backed folder, with which the walk order can be set. `machine` is an id that is
    equal for platforms that share a kernel. Only `environment` goes into results.
    """

    environment: Environment
    machine: str
    tmpfs: bool


@dataclass(frozen=True)
class Target:
    """A platform that samerun has connected to. `probe` is what the worker reported about it.

    `on_controller`: it uses the CPUs of the machine where `samerun` was started, even if through a virtual machine.

    `details`: facts for the result that are safe to publish, such as an image's id. `Transport.run` may add to it.
    """

    probe: Probe
    on_controller: bool = False
    details: dict[str, str] = field(default_factory=dict)


class Transport(Protocol):
    """A way to run the worker on a platform: locally, in a container or over SSH.

    Methods raise `PlatformError`, whose text is published: it must name no host, user or secret.
    """

    def connect(self) -> Target:
        """Connects to the platform, and returns what the worker reports about it, such as its system and Python."""

    def run(
        self,
        job: Mapping[str, Any],
        parcels: Sequence[Path],
        receive: Callable[[bytes], None],
        cancelled: threading.Event,
    ) -> None:
        """Copies `parcels` to the platform, runs the worker on `job`, and passes its output to `receive` in chunks.

        Parcels are the archives of the tool and the corpora, each named by the hash of its content.

        Returns promptly once `cancelled` is set, leaving no process behind, and likewise if `receive` raises. It may
        be called several times.
        """

    def close(self) -> None:
        """Releases whatever the transport holds, such as connections. Called even if `connect` failed."""


def parse_probe(output: bytes) -> Probe:
    # A login script may print before the worker does.
    line = next((line for line in output.splitlines() if line.startswith(b'{"environment"')), b"")
    try:
        return msgspec.json.decode(line, type=Probe)
    except ValueError as error:
        raise PlatformError(
            f"The worker did not answer: {last_lines(output) or 'it printed nothing'}.",
            "Set `python` in the platform file to a Python 3.9 or newer.",
        ) from error
