"""Checks a host's key against known_hosts.

Paramiko's own reader is not used: it has no wildcards, and fails on @revoked and @cert-authority.
"""

from __future__ import annotations

import contextlib
import re
import shlex
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import paramiko

from orchestrator.errors import PlatformError
from orchestrator.text import decode
from orchestrator.transports.ssh.faults import tell_privately
from orchestrator.transports.ssh.route import Hop


class _Entry(NamedTuple):
    marker: str
    kind: str
    key: str


def _fits(pattern: str, name: str) -> bool:
    if pattern.startswith("|1|"):
        try:
            return paramiko.HostKeys.hash_host(name, pattern) == pattern
        except (ValueError, AssertionError):
            return False
    return re.fullmatch(re.escape(pattern.lower()).replace(r"\*", ".*").replace(r"\?", "."), name) is not None


def _applies(patterns: str, name: str) -> bool:
    fitting = [pattern for pattern in patterns.split(",") if _fits(pattern.removeprefix("!"), name)]
    return bool(fitting) and not any(pattern.startswith("!") for pattern in fitting)


def _entries(hop: Hop) -> Iterator[_Entry]:
    for path in hop.known_hosts:
        with contextlib.suppress(OSError):
            text = decode(path.read_bytes(), str(path), "replace")
            for fields in map(str.split, text.splitlines()):
                marker = fields.pop(0) if fields and fields[0].startswith(("@", "#")) else ""
                if len(fields) >= 3 and _applies(fields[0], hop.key_name.lower()):
                    yield _Entry(marker, fields[1], fields[2])


class KnownKeys:
    def __init__(self, hop: Hop) -> None:
        self._hop = hop
        self._entries = list(_entries(hop))

    def _marked(self, marker: str) -> list[_Entry]:
        return [entry for entry in self._entries if entry.marker == marker]

    def known_first(self, algorithms: Sequence[str]) -> list[str]:
        """Sorts host key algorithms so that those with a key in known_hosts come first.

        A host has keys of several kinds, and must be asked for one that can be verified.
        """
        known = {entry.kind for entry in self._marked("")}
        return sorted(
            algorithms, key=lambda name: ("ssh-rsa" if name.startswith("rsa-") else name) not in known
        )

    def verify(self, key: paramiko.PKey) -> None:
        hop, shown = self._hop, key.get_base64()
        if any(entry.key == shown for entry in self._marked("@revoked")):
            raise PlatformError(
                f"The {hop.title}'s host key is revoked in known_hosts.", "Give the host a new key."
            )
        if any(entry.key == shown for entry in self._marked("")):
            return
        file = shlex.quote(str(hop.known_hosts[0]))
        advice = [f"{hop.key_name} showed the {key.get_name()} key {key.fingerprint}. If that is right:"]
        if self._marked(""):
            advice.append(f"  ssh-keygen -R {shlex.quote(hop.key_name)} -f {file}")
            problem = f"The {hop.title}'s host key has changed: it is not the one in known_hosts."
            remedy = (
                "Find out why. If the new key is right, remove the old one with `ssh-keygen -R` and add it"
            )
        else:
            problem = f"The {hop.title}'s host key is unknown: it is not in known_hosts."
            if self._marked("@cert-authority"):
                problem += " Host certificates (@cert-authority) are not supported."
            remedy = "Check its fingerprint, then add it"
        line = f"{hop.key_name} {key.get_name()} {shown}"
        advice.append(f"  echo {shlex.quote(line)} >> {file}")
        tell_privately(*advice)
        raise PlatformError(problem, f"{remedy} with `ssh-keyscan`, or with the command that went to stderr.")
