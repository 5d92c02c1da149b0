"""What a running lab offers, as the tests read it."""

from __future__ import annotations

import os
from pathlib import Path

import msgspec

LAB_VARIABLE = "SAMERUN_LAB"
REQUIRED_VARIABLE = "SAMERUN_LAB_REQUIRED"


class Engine(msgspec.Struct, frozen=True):
    """A Docker engine on its own socket, and its images by architecture."""

    host: str
    images: dict[str, str]


class SshHost(msgspec.Struct, frozen=True):
    """An sshd on loopback. `home` is where its sessions start, as this machine spells the path."""

    host: str
    port: int
    user: str
    identity_file: str
    known_hosts: str
    python: str
    home: str

    def platform_keys(self) -> dict[str, str | int]:
        """The keys of a platform file that reaches this host."""
        keys = msgspec.structs.asdict(self)
        del keys["home"]
        return {"kind": "ssh", **keys}


class Lab(msgspec.Struct, frozen=True):
    docker: Engine
    ssh: SshHost
    # Both are absent where Windows CPython could not be fetched.
    windows: SshHost | None = None
    wine_prefix: str | None = None


def running_lab() -> Lab | None:
    path = os.environ.get(LAB_VARIABLE)
    return msgspec.json.decode(Path(path).read_bytes(), type=Lab) if path else None
