"""The keys of an SSH platform. See docs/ssh.md."""

from __future__ import annotations

from orchestrator.platforms.model import Platform


class SshPlatform(Platform, frozen=True, kw_only=True, tag="ssh"):
    host: str
    port: int | None = None
    user: str | None = None
    identity_file: str | None = None
    known_hosts: str | None = None
