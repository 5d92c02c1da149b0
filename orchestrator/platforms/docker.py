"""The keys of a container platform. See docs/docker.md."""

from __future__ import annotations

from orchestrator.platforms.model import Platform


class DockerPlatform(Platform, frozen=True, kw_only=True, tag="docker"):
    image: str | None = None
    dockerfile: str | None = None
