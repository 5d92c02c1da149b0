"""From a platform file and ssh_config to the hosts that a connection passes through."""

from __future__ import annotations

import getpass
import os
import re
from dataclasses import dataclass, replace
from pathlib import Path

from orchestrator.errors import PlatformError
from orchestrator.platforms.ssh import SshPlatform
from orchestrator.transports.ssh.config import Options, options_for

_MOST_JUMPS = 8
_DEFAULT_KEYS = ["~/.ssh/id_ed25519", "~/.ssh/id_ecdsa", "~/.ssh/id_rsa"]
_JUMP = re.compile(r"(?:ssh://)?(?:(?P<user>.+)@)?(?P<host>\[.+\]|[^:]+)(?::(?P<port>\d+))?")
# `ssh -G` joins paths with spaces, and does not quote the spaces within them.
_BETWEEN_PATHS = re.compile(r"\s+(?=[/~%]|[A-Za-z]:|__PROGRAMDATA__)")


@dataclass(frozen=True)
class Hop:
    """One SSH host to connect to, a jump host or the platform's own, with its settings from ssh_config."""

    alias: str
    hostname: str
    port: int
    user: str
    key_name: str
    known_hosts: tuple[Path, ...]
    identity_files: tuple[Path, ...]
    identities_only: bool
    agent_socket: str | None
    compress: bool
    proxy_command: str | None
    is_jump: bool = False

    @property
    def title(self) -> str:
        """The words "jump host" or "host", for error messages. They may be published, so they omit the real name."""
        return "jump host" if self.is_jump else "host"


def _one(options: Options, name: str) -> str | None:
    value = options.get(name, ["none"])[0]
    return None if value.lower() == "none" else value


def _hop(alias: str, options: Options) -> Hop:
    hostname, port = _one(options, "hostname") or alias, _one(options, "port") or "22"
    user = _one(options, "user") or getpass.getuser()
    tokens = {"%": "%", "d": str(Path.home()), "h": hostname, "n": alias, "p": port, "r": user}

    def expand(text: str) -> str:
        return re.sub(r"%(.)", lambda m: getpass.getuser() if m[1] == "u" else tokens.get(m[1], m[0]), text)

    def path(text: str) -> Path:
        text = expand(text).replace("__PROGRAMDATA__", os.environ.get("PROGRAMDATA", ""))
        return Path(os.path.expanduser(os.path.expandvars(text)))

    lists = options.get("userknownhostsfile", ["~/.ssh/known_hosts"]) + options.get(
        "globalknownhostsfile", []
    )
    agent, command = options.get("identityagent", ["SSH_AUTH_SOCK"])[0], _one(options, "proxycommand")
    return Hop(
        alias=alias,
        hostname=hostname,
        port=int(port),
        user=user,
        key_name=_one(options, "hostkeyalias") or (hostname if port == "22" else f"[{hostname}]:{port}"),
        known_hosts=tuple(path(name) for line in lists for name in _BETWEEN_PATHS.split(line)),
        identity_files=tuple(map(path, options.get("identityfile", _DEFAULT_KEYS))),
        identities_only=_one(options, "identitiesonly") == "yes",
        agent_socket=None if agent == "SSH_AUTH_SOCK" else str(path(agent)),
        compress=_one(options, "compression") == "yes",
        proxy_command=command and expand(command),
    )


def _jumps(options: Options, config: Path | None, depth: int = 0) -> list[Hop]:
    hops: list[Hop] = []
    for text in filter(None, (_one(options, "proxyjump") or "").split(",")):
        jump = _JUMP.fullmatch(text.strip())
        if jump is None or depth >= _MOST_JUMPS:
            raise PlatformError(
                "ProxyJump is malformed, or leads in a circle.", "Correct it in the SSH configuration."
            )
        alias = jump["host"].strip("[]")
        own = options_for(alias, jump["user"], int(jump["port"] or 0), config)
        # As in OpenSSH, only the first host in a ProxyJump list has its own ProxyJump setting applied.
        hops += [*([] if hops else _jumps(own, config, depth + 1)), replace(_hop(alias, own), is_jump=True)]
    return hops


def _named_file(platform: SshPlatform, key: str) -> tuple[Path, ...]:
    if (name := getattr(platform, key)) is None:
        return ()
    path = Path(os.path.expanduser(name))
    # An absent known_hosts is an empty one, and gets the remedy for an unknown host.
    if path.is_dir() or not (path.exists() or key == "known_hosts"):
        raise PlatformError(f"`{key}` names no file.", "Correct it in the platform file.")
    return (path,)


def route_to(platform: SshPlatform) -> list[Hop]:
    """The hosts to connect through: the jump hosts in order, and then the platform's own."""
    config = next(iter(_named_file(platform, "ssh_config")), None)
    keys, known = _named_file(platform, "identity_file"), _named_file(platform, "known_hosts")
    user, _, alias = platform.host.rpartition("@")
    options = options_for(alias, platform.user or user, platform.port, config)
    host = _hop(alias, options)
    host = replace(
        host,
        identity_files=keys or host.identity_files,
        identities_only=bool(keys) or host.identities_only,
        known_hosts=known or host.known_hosts,
    )
    jumps = [
        replace(jump, identity_files=keys + jump.identity_files, known_hosts=known + jump.known_hosts)
        for jump in _jumps(options, config)
    ]
    return [*jumps, host]
