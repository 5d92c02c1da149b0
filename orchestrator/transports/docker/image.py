"""Getting a platform's image onto the engine, by building or pulling it."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import threading
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from docker.errors import APIError, InvalidRepository, NotFound

from orchestrator.cache import digest_of
from orchestrator.errors import PlatformError
from orchestrator.platforms.docker import DockerPlatform
from orchestrator.redact import public
from orchestrator.text import last_lines
from orchestrator.transports.docker.engine import Engine, engine_errors, refusal
from orchestrator.worker.machine import canonical_arch

# A tag holds one architecture at a time, and two platforms may want different ones of the same tag.
_TAGS = threading.Lock()
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_REGISTRY = re.compile(r"^([^/]*[.:][^/]*)/")
_URL = re.compile(r"\w+://\S+|\b\d+\.\d+\.\d+\.\d+(:\d+)?")

EMULATION_REMEDY = (
    "Install an emulator on the engine's host (qemu-user-static), or use an engine of that architecture."
)


@dataclass(frozen=True)
class Image:
    """A container image that Docker or Podman has stored: its id and its CPU architecture.

    The containerd image store keeps several platforms under one image. `variant` then names the one to use.
    """

    id: str
    arch: str
    variant: str | None


def without_registry(name: str) -> str:
    """An image's name without its registry, which may be a private host: `host.example/a/b` becomes `a/b`."""
    return _REGISTRY.sub("", name)


def provide_image(engine: Engine, platform: DockerPlatform) -> Image:
    wanted = _wanted_variant(engine, platform)
    with _TAGS:
        if platform.dockerfile:
            record = _build(engine, platform, Path(platform.dockerfile).expanduser(), wanted)
        else:
            record = _find_or_pull(engine, platform, str(platform.image), wanted)
    variant = wanted if record.get("Descriptor") else None
    return Image(record["Id"], canonical_arch(record.get("Architecture", "")), variant)


def _wanted_variant(engine: Engine, platform: DockerPlatform) -> str | None:
    if not platform.arch:
        return None
    return f"{engine.os}/{canonical_arch(platform.arch).replace('x86_64', 'amd64')}"


def _inspect(engine: Engine, name: str) -> dict[str, Any] | None:
    with engine_errors("look the image up", "Correct `image` in the platform file."):
        try:
            return dict(engine.api.inspect_image(name))  # type: ignore[no-untyped-call]
        except NotFound:
            return None


def _find_or_pull(engine: Engine, platform: DockerPlatform, name: str, wanted: str | None) -> dict[str, Any]:
    record = _inspect(engine, name)
    # A locally built image has no digest. It is never pulled: the registry's image of that name is unrelated.
    is_other_variant = (
        record
        and record.get("RepoDigests")
        and wanted
        and wanted != f"{record['Os']}/{record['Architecture']}"
    )
    failure = "`pull` is off"
    if platform.pull and (record is None or is_other_variant):
        failure = f"the pull failed: {_pull(engine, name, wanted)}"
        record = _inspect(engine, name)
    if record is None:
        raise PlatformError(
            f"The image `{without_registry(name)}` is not on the engine, and {failure}.",
            "Correct `image` in the platform file, or fetch it with `docker pull`.",
        )
    return record


def _pull(engine: Engine, name: str, wanted: str | None) -> str | None:
    """Pulls the image. Returns the reason if that failed, and otherwise None."""
    with engine_errors("pull the image"):
        try:
            failure = _failure_in(engine.api.pull(name, stream=True, decode=True, platform=wanted))
        except APIError as error:
            failure = refusal(error)
        except InvalidRepository:
            failure = "that is not the name of an image"
    if failure and (registry := _REGISTRY.match(name)):
        failure = failure.replace(registry[1].partition(":")[0], "<registry>")
    return failure and _URL.sub("<registry>", failure)


def _build(engine: Engine, platform: DockerPlatform, dockerfile: Path, wanted: str | None) -> dict[str, Any]:
    folder = Path(platform.build_context).expanduser() if platform.build_context else dockerfile.parent
    for key, path, exists in (
        ("dockerfile", dockerfile, dockerfile.is_file()),
        ("build_context", folder, folder.is_dir()),
    ):
        if not exists:
            raise PlatformError(
                f"There is no {public(str(path))}.",
                f"Correct `{key}`, which is relative to the platform file.",
            )
    # Each build takes its predecessor's tag, so that `docker image prune` can reclaim the old one.
    tag = f"samerun-build:{digest_of([str(dockerfile), str(folder), platform.build_args, wanted])[:12]}"
    if engine.has_containerd_store and platform.arch and canonical_arch(platform.arch) != engine.arch:
        failure = _build_with_buildkit(platform, dockerfile, folder, [f"--tag={tag}", f"--platform={wanted}"])
    else:
        with engine_errors("build the image", f"Correct {dockerfile.name}."):
            messages = engine.api.build(
                path=str(folder),
                dockerfile=str(dockerfile),
                tag=tag,
                buildargs=platform.build_args,
                platform=wanted,
                rm=True,
                forcerm=True,
                decode=True,
            )
            failure = _failure_in(messages)
    record = None if failure else _inspect(engine, tag)
    if record is None:
        needs_emulator = failure and "exec format error" in failure.lower()
        raise PlatformError(
            f"{dockerfile.name} did not build: {failure or 'it made no image'}.",
            EMULATION_REMEDY if needs_emulator else "Correct it; `docker build` shows the whole log.",
        )
    return record


def _build_with_buildkit(
    platform: DockerPlatform, dockerfile: Path, folder: Path, flags: list[str]
) -> str | None:
    """Builds with the `docker` command. Returns the reason if that failed, and otherwise None.

    The SDK has only the classic builder, which loses a foreign architecture in the containerd image store.
    """
    program = shutil.which("docker")
    if program is None:
        raise PlatformError(
            "This engine builds for another architecture only through the `docker` command, which was not found.",
            "Install it with buildx, or build the image elsewhere and name it as `image`.",
        )
    chosen = {"--host": platform.engine, "--context": platform.context}
    command = [program, *(f"{flag}={value}" for flag, value in chosen.items() if value), "build", *flags]
    command += [f"--build-arg={name}={value}" for name, value in platform.build_args.items()]
    command += ["--progress=plain", f"--file={dockerfile.absolute()}", str(folder.absolute())]
    # An attestation holds the time, and would give each build another id.
    env = {**os.environ, "DOCKER_BUILDKIT": "1", "BUILDX_NO_DEFAULT_ATTESTATIONS": "1"}
    done = subprocess.run(command, env=env, input=b"", capture_output=True, check=False)
    if done.returncode == 0:
        return None
    return _URL.sub("<address>", public(last_lines(done.stderr, 12))).rstrip(".") or "no message"


def _failure_in(messages: Iterable[dict[str, Any]]) -> str | None:
    """Reads the messages of a build or a pull to their end, and returns the error among them, if any."""
    log = ""
    for message in messages:
        log = (log + _COLOUR.sub("", message.get("stream", "")))[-4000:]
        if "error" in message:
            said = [line for line in log.splitlines() if not line.startswith((" --->", "Removing inter"))]
            return public(last_lines("\n".join([*said, message["error"]]))).rstrip(".")
    return None
