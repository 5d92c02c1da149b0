"""Logging in with the agent's keys and with key files."""

from __future__ import annotations

import base64
import contextlib
import functools
import os
import socket
import sys
import threading
from collections.abc import Iterator
from pathlib import Path

import paramiko
from paramiko.agent import AgentSSH

from orchestrator.errors import PlatformError
from orchestrator.transports.ssh.route import Hop

_unlocking = threading.Lock()


class _AgentAt(AgentSSH):
    """A client of the SSH agent on a given socket, for IdentityAgent. Paramiko's own reads only SSH_AUTH_SOCK."""

    def __init__(self, connection: socket.socket) -> None:
        super().__init__()
        self._connect(connection)  # type: ignore[attr-defined]


@contextlib.contextmanager
def _agent_keys(hop: Hop, seconds: float) -> Iterator[list[paramiko.PKey]]:
    with contextlib.ExitStack() as stack:
        keys: list[paramiko.PKey] = []
        with contextlib.suppress(OSError, paramiko.SSHException):
            if sys.platform == "win32":
                keys += stack.enter_context(contextlib.closing(paramiko.Agent())).get_keys()
            elif address := hop.agent_socket or os.environ.get("SSH_AUTH_SOCK"):
                connection = stack.enter_context(socket.socket(socket.AF_UNIX))
                connection.settimeout(seconds)
                connection.connect(address)
                keys += _AgentAt(connection).get_keys()
        yield keys


def _matches_key_file(key: paramiko.PKey, file: Path) -> bool:
    """Whether the agent's `key` is the one in this key file.

    No passphrase is needed: OpenSSH's format holds the public key unencrypted, and so does FILE.pub.
    """
    for path in (file, Path(f"{file}.pub")):
        with contextlib.suppress(OSError, ValueError):
            text = path.read_bytes()
            if key.get_base64().encode() in text:
                return True
            if key.asbytes() in base64.b64decode(text.partition(b"KEY-----")[2].partition(b"-----")[0]):
                return True
    return False


@functools.cache
def _decode(file: Path, passphrase: bytes | None, _changed_at: int) -> paramiko.PKey:
    # Remembered, because unlocking a key is slow by design, and many platforms may share it.
    return paramiko.PKey.from_path(file, passphrase)  # type: ignore[arg-type]  # Only bytes work.


def _load(file: Path, variable: str) -> paramiko.PKey | str:
    """Loads a private key file. Returns the key, or a sentence on why it cannot be used.

    If the key needs a passphrase, that is read from the environment variable named `variable`.
    """
    try:
        changed_at = file.stat().st_mtime_ns
        with _unlocking:
            try:
                return _decode(file, None, changed_at)
            except (TypeError, paramiko.PasswordRequiredException):
                if not (passphrase := os.environ.get(variable)):
                    return f"A key needs a passphrase: add it to the agent with `ssh-add`, or set {variable}."
            try:
                return _decode(file, os.fsencode(passphrase), changed_at)
            except (ValueError, paramiko.SSHException):
                return f"The passphrase in {variable} does not unlock a key."
    except (OSError, ValueError, paramiko.SSHException, paramiko.pkey.UnknownKeyType):
        return (
            "A key file cannot be read as an Ed25519, ECDSA or RSA private key; other kinds need the agent."
        )


def _candidates(hop: Hop, agent: list[paramiko.PKey], variable: str) -> Iterator[paramiko.PKey | str]:
    # Named keys go first: a host hangs up after a few wrong ones, and an agent may hold many.
    others = list(agent)
    for file in filter(Path.exists, dict.fromkeys(hop.identity_files)):
        held = [key for key in agent if _matches_key_file(key, file)]
        others = [key for key in others if not any(key is held_key for held_key in held)]
        yield from held
        if not held:
            yield _load(file, variable)
    if not hop.identities_only:
        yield from others


def log_in(transport: paramiko.Transport, hop: Hop, passphrase_variable: str, seconds: float) -> None:
    obstacles, refused = [], 0
    with _agent_keys(hop, seconds) as agent:
        for key in _candidates(hop, agent, passphrase_variable):
            if isinstance(key, str):
                obstacles.append(key)
                continue
            try:
                transport.auth_publickey(hop.user, key)
            except paramiko.SSHException:
                if not transport.is_active() and not refused:
                    raise
            if transport.is_authenticated():
                return
            refused += 1
    problem = (
        f"the {hop.title} accepted no key ({refused} offered)" if refused else "there is no key to offer"
    )
    raise PlatformError(
        f"SSH authentication failed: {problem}.",
        " ".join(dict.fromkeys(obstacles))
        or "Check `user` and `identity_file` in the platform file, and the account's authorized_keys. "
        "Passwords are not supported.",
    )
