"""The keys of a container platform. See docs/docker.md."""

from __future__ import annotations

import re
from typing import Annotated

import msgspec

from orchestrator.platforms.model import Platform


class DockerPlatform(Platform, frozen=True, kw_only=True, tag="docker"):
    image: str | None = None
    dockerfile: str | None = None
    build_context: str | None = None
    build_args: dict[str, str] = msgspec.field(default_factory=dict)
    pull: bool = True
    engine: str | None = None
    context: str | None = None
    network: Annotated[str, msgspec.Meta(min_length=1)] = "none"
    cpus: Annotated[float, msgspec.Meta(ge=0.01, le=4096)] | None = None
    memory: str | None = None
    tmpfs_size: str | None = None

    def __post_init__(self) -> None:
        if bool(self.image) == bool(self.dockerfile):
            raise ValueError("a container needs either `image` or `dockerfile`, and not both")
        if self.image and (self.build_context or self.build_args):
            raise ValueError("`build_context` and `build_args` go with `dockerfile`, not with `image`")
        if self.engine and self.context:
            raise ValueError("`engine` and `context` both name the engine, so give only one")
        for key, size in (("memory", self.memory), ("tmpfs_size", self.tmpfs_size)):
            if size is not None and not re.fullmatch("[1-9][0-9]*[kmg]", size, re.IGNORECASE):
                raise ValueError(f'`{key}` must be a size such as "512m" or "2g"')
