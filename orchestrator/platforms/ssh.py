"""The keys of an SSH platform. See docs/ssh.md."""

from __future__ import annotations

import re
from typing import Annotated

import msgspec

from orchestrator.platforms.model import Platform

# These reach `ssh -G`, a ProxyCommand or the host's shell, where they must not read as syntax.
_HOST = re.compile(r"([\w.][\w.@\\+-]*@)?[\w.:][\w.:%+-]*")
_USER = re.compile(r"[\w.][\w.@\\+ -]*")
_PYTHON = re.compile(r"[\w./\\~][\w./\\~:@+() -]*(?<![\\ ])")


class SshPlatform(Platform, frozen=True, kw_only=True, tag="ssh"):
    host: str
    port: Annotated[int, msgspec.Meta(ge=1, le=65535)] | None = None
    user: str | None = None
    identity_file: str | None = None
    passphrase_env: str = "SAMERUN_SSH_PASSPHRASE"
    known_hosts: str | None = None
    ssh_config: str | None = None
    timeout: Annotated[float, msgspec.Meta(ge=3, le=86400)] = 30
    reconnects: Annotated[int, msgspec.Meta(ge=0, le=100)] = 2

    def __post_init__(self) -> None:
        if not _HOST.fullmatch(self.host) or self.host.count(":") == 1:
            raise ValueError(
                "`host` must be a name, an address or an ssh_config alias; a port goes in `port`"
            )
        if self.user is not None and not _USER.fullmatch(self.user):
            raise ValueError("`user` must be an account's name: letters, digits, spaces and . _ - + @ \\")
        if self.python is not None and not _PYTHON.fullmatch(self.python):
            raise ValueError(
                "`python` must be a program's name or path: letters, digits, spaces and . _ - + @ : ~ ( ) / \\"
            )
