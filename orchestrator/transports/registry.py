"""The transport for each kind of platform. Their libraries are slow to import, so each loads when used."""

from __future__ import annotations

from orchestrator.platforms.docker import DockerPlatform
from orchestrator.platforms.model import Platform
from orchestrator.platforms.ssh import SshPlatform
from orchestrator.transports.base import Transport
from orchestrator.transports.local import LocalTransport


def transport_for(platform: Platform) -> Transport:
    if isinstance(platform, DockerPlatform):
        from orchestrator.transports.docker import DockerTransport

        return DockerTransport(platform)
    if isinstance(platform, SshPlatform):
        from orchestrator.transports.ssh import SshTransport

        return SshTransport(platform)
    return LocalTransport(platform)
