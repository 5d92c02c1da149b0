"""Runs one container from start to end: create, copy files in, attach, start, wait, remove.

The steps are the same on Windows. Nothing is copied or executed in a running container, because a Hyper-V
container refuses copies and an exec cannot be stopped.
"""

from __future__ import annotations

import contextlib
import secrets
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import requests
from docker.errors import APIError, NotFound
from docker.types import LogConfig

from orchestrator.errors import PlatformError
from orchestrator.platforms.docker import DockerPlatform
from orchestrator.transports.docker.engine import (
    ANSWER_SECONDS,
    ENGINE_ERRORS,
    Engine,
    engine_errors,
    refusal,
)
from orchestrator.transports.docker.image import Image
from orchestrator.transports.docker.shipment import Abandoned, shipment
from orchestrator.transports.docker.streams import Streams

TMPFS = "/tmpfs"
_REMOVAL_SECONDS = 30


@dataclass(frozen=True)
class Ending:
    """How a container ended: its exit code and the end of its stderr.

    `code` is None if the program never started, or if the engine did not report it.
    """

    code: int | None
    errors: bytes


class Containers:
    """Runs programs in new containers of one image. `remaining` holds the names of those that may still exist."""

    def __init__(
        self, engine: Engine, image: Image, platform: DockerPlatform, labels: dict[str, str]
    ) -> None:
        self._engine, self._api = engine, engine.api
        self._image = image
        self._platform = platform
        self._labels = labels
        self.remaining: set[str] = set()

    def run(
        self,
        command: list[str],
        files: Sequence[Path],
        receive: Callable[[bytes], None],
        cancelled: threading.Event,
        *,
        job: bytes = b"",
        environment: Mapping[str, str] | None = None,
    ) -> Ending | None:
        """Runs `command` in a new container, after copying `files` into it. Returns how it ended, or None if cancelled.

        `job` is written to its stdin, and its stdout is passed to `receive` in chunks.
        """
        with contextlib.ExitStack() as cleanup, contextlib.suppress(Abandoned):
            # Named in advance, so that it can be removed even if the answer to its creation is lost.
            container = f"samerun-{secrets.token_hex(8)}"
            self.remaining.add(container)
            cleanup.callback(self._remove, container)
            self._create(container, command, environment or {}, takes_job=bool(job))
            self._check_limits(container)
            with engine_errors("copy the files into the container"):
                self._api.put_archive(container, "/", shipment(files, cancelled))
            with engine_errors("start the container"):
                attached = {"stdin": int(bool(job)), "stdout": 1, "stderr": 1, "stream": 1}
                streams = Streams(self._api.attach_socket(container, params=attached))
                cleanup.callback(streams.close)
                waiting = cleanup.enter_context(self._begin_waiting(container))
                try:
                    self._api.start(container)
                except APIError as error:
                    if command[0] not in refusal(error):
                        raise
                    return Ending(None, refusal(error).encode())
            streams.follow(job, receive, cancelled)
            if not cancelled.is_set():
                with engine_errors("report how the container ended"):
                    return Ending(waiting.json().get("StatusCode"), streams.errors)
        return None

    def _create(
        self, name: str, command: list[str], environment: Mapping[str, str], *, takes_job: bool
    ) -> None:
        platform = self._platform
        limits: dict[str, Any] = {
            "mem_limit": platform.memory,
            "nano_cpus": platform.cpus and round(platform.cpus * 1e9),
        }
        if self._engine.os == "linux":
            # Walk order is set by creating files on a tmpfs, and /dev/shm holds only 64 MB.
            size = f",size={platform.tmpfs_size}" if platform.tmpfs_size else ""
            limits.update(tmpfs={TMPFS: f"rw,exec,mode=1777{size}"}, memswap_limit=platform.memory)
            environment = {**environment, "SAMERUN_TMPFS": TMPFS}
        with engine_errors("create the container"):
            host_config = self._api.create_host_config(
                # If the controller dies, stdin closes and the worker exits. The engine then removes the container.
                auto_remove=True,
                # An init process reaps the tool's orphans, but would hide why a probe's Python did not start.
                init=takes_job and self._engine.has_init,
                # Payloads and secrets stay out of the engine's logs.
                log_config=LogConfig(type="none"),
                network_mode=platform.network,
                **limits,
            )
            self._api.create_container(
                self._image.id,
                name=name,
                entrypoint=command[:1],
                command=command[1:],
                # Without this, glib's allocator can deadlock qemu when the emulated worker forks.
                environment={"G_SLICE": "always-malloc", **environment},
                healthcheck={"test": ["NONE"]},
                host_config=host_config,
                labels=self._labels,
                platform=self._image.variant,
                stdin_open=takes_job,
            )

    def _check_limits(self, container: str) -> None:
        """Fails if the memory limit was not applied.

        An engine whose kernel cannot limit memory drops the limit with only a warning.
        """
        if self._platform.memory:
            with engine_errors("inspect the container"):
                applied = self._api.inspect_container(container)["HostConfig"].get("Memory")
            if not applied:
                raise PlatformError(
                    "This engine cannot limit memory.", "Remove `memory` from the platform file."
                )

    def _begin_waiting(self, container: str) -> requests.Response:
        """Sends the engine's "wait" request, and returns the open response that will hold the container's exit code.

        Call it before starting the container, because an auto-removed container's exit code is gone once it ends. The
        Docker SDK's own `wait` cannot be used, because it blocks.
        """
        url = f"{self._api.base_url}/v{self._api.api_version}/containers/{container}/wait"
        return self._api.post(url, params={"condition": "removed"}, stream=True, timeout=ANSWER_SECONDS)

    def _remove(self, container: str) -> None:
        deadline = time.monotonic() + _REMOVAL_SECONDS
        while time.monotonic() < deadline:
            try:
                self._api.remove_container(container, force=True, v=True)
            except NotFound:
                self.remaining.discard(container)
                return
            except APIError:
                time.sleep(0.05)  # The engine is removing it already.
            except ENGINE_ERRORS:
                return
