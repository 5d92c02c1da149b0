"""The transport for `kind = "docker"`."""

from __future__ import annotations

import json
import os
import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from orchestrator.errors import PlatformError
from orchestrator.platforms.docker import DockerPlatform
from orchestrator.text import last_lines
from orchestrator.transports.base import Probe, Target, parse_probe
from orchestrator.transports.docker.container import Containers, Ending
from orchestrator.transports.docker.engine import Engine, open_engine
from orchestrator.transports.docker.image import EMULATION_REMEDY, Image, provide_image, without_registry
from orchestrator.transports.docker.janitor import Janitor
from orchestrator.transports.docker.shipment import STORE
from orchestrator.transports.docker.streams import SILENCE_SECONDS
from orchestrator.transports.worker_archive import worker_archive
from orchestrator.worker.machine import canonical_arch

_KILLED = 128 + 9
_PROBE_BYTES = 1 << 16


class DockerTransport:
    def __init__(self, platform: DockerPlatform) -> None:
        self._platform = platform
        self._worker = worker_archive()
        self._engine: Engine | None = None
        self._janitor: Janitor | None = None
        self._containers: Containers | None = None
        self._store = f"/{STORE}"
        self._python = ""

    def connect(self) -> Target:
        platform = self._platform
        engine = self._engine = open_engine(platform.engine, platform.context)
        if platform.os and platform.os != engine.os:
            raise PlatformError(
                f"The platform asks for {platform.os}, but the engine runs {engine.os} containers.",
                "Switch the engine, or name another with `engine` or `context` in the platform file.",
            )
        if engine.os == "windows":
            self._store = f"C:/{STORE}"
        image = provide_image(engine, platform)
        self._janitor = Janitor(platform.engine, platform.context)
        self._containers = Containers(engine, image, platform, self._janitor.labels)
        probe = self._probe(self._containers, engine, image)
        self._check_architecture(probe, engine)
        return Target(probe, engine.on_controller, self._details(engine, image))

    def _command(self, action: str) -> list[str]:
        return [self._python, "-E", "-s", f"{self._store}/{self._worker.name}", action]

    def _probe(self, containers: Containers, engine: Engine, image: Image) -> Probe:
        usual = ["python"] if engine.os == "windows" else ["python3", "python"]
        failures = []
        output = bytearray()

        def keep(chunk: bytes) -> None:
            output[:] = (output + chunk)[-_PROBE_BYTES:]

        for python in [self._platform.python] if self._platform.python else usual:
            self._python = python
            ending = containers.run(self._command("probe"), [self._worker], keep, threading.Event())
            assert ending is not None
            if ending.code == 0:
                return parse_probe(bytes(output))
            failures.append(last_lines(ending.errors).rstrip(".") or f"exit code {ending.code}")
        if "exec format error" in failures[0].lower():
            raise PlatformError(
                f"The image's programs are for {image.arch}, which this {engine.arch} engine cannot run.",
                EMULATION_REMEDY,
            )
        raise PlatformError(
            f"Python did not start in the container ({failures[0]}).",
            "Use an image with Python 3.9 or newer, or give its path as `python` in the platform file.",
        )

    def _check_architecture(self, probe: Probe, engine: Engine) -> None:
        """Fails if the container's architecture is not the platform's, and records emulation.

        It trusts what Python reports, because a tag may hold another architecture and an image's label may be
        wrong.
        """
        found = probe.environment
        if self._platform.arch and canonical_arch(self._platform.arch) != found.arch:
            raise PlatformError(
                f"The platform asks for {canonical_arch(self._platform.arch)}, but the image is {found.arch}.",
                "Use an image of that architecture, or correct `arch` in the platform file.",
            )
        if found.arch != engine.arch and not found.emulation:
            found.emulation = f"{found.arch} on {engine.arch}"

    def _details(self, engine: Engine, image: Image) -> dict[str, str]:
        platform = self._platform
        details = {
            "engine": engine.name,
            "image": platform.image and without_registry(platform.image),
            "dockerfile": platform.dockerfile and Path(platform.dockerfile).name,
            "image_id": image.id,
            "network": "none" if platform.network == "none" else "enabled",
            "cpus": platform.cpus and f"{platform.cpus:g}",
            "memory": platform.memory,
        }
        return {name: value for name, value in details.items() if value}

    def run(
        self,
        job: Mapping[str, Any],
        parcels: Sequence[Path],
        receive: Callable[[bytes], None],
        cancelled: threading.Event,
    ) -> None:
        assert self._containers is not None, "connect comes first"
        target = {"store": self._store, "workdir": self._platform.workdir, "lease_seconds": SILENCE_SECONDS}
        ending = self._containers.run(
            self._command("run"),
            [self._worker, *parcels],
            receive,
            cancelled,
            job=json.dumps({**job, "target": target}).encode() + b"\n",
            # A new container has none of the `pass_env` variables, so the controller's values are used.
            environment={name: os.environ[name] for name in job["tool"]["pass_env"] if name in os.environ},
        )
        if ending is not None and ending.code != 0:
            raise self._failure(ending)

    def _failure(self, ending: Ending) -> PlatformError:
        if ending.code == _KILLED:
            limit = "`memory` in the platform file" if self._platform.memory else "the engine's memory"
            return PlatformError(
                "The container was killed.",
                f"If nobody stopped it, raise {limit}. Repeat the run with --resume.",
            )
        code = "" if ending.code is None else f" with code {ending.code}"
        return PlatformError(
            f"The container ended{code}: {last_lines(ending.errors).rstrip('.') or 'no message'}.",
            "Check the engine's free memory and disk, then repeat the run with --resume.",
        )

    def close(self) -> None:
        if self._janitor:
            self._janitor.release(work_left=bool(self._containers and self._containers.remaining))
        if self._engine:
            self._engine.api.close()
