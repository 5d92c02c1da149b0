"""Finding a Python on the host, and starting it from sh, cmd.exe or PowerShell alike."""

from __future__ import annotations

import re

from orchestrator.errors import PlatformError
from orchestrator.platforms.ssh import SshPlatform
from orchestrator.transports.ssh.connection import Connection
from orchestrator.transports.ssh.faults import ProgramEnded, tell_privately
from orchestrator.transports.ssh.session import Session

# sh, cmd.exe and PowerShell all parse this the same way. Everything else is sent on stdin.
_ARGUMENTS = '-I -c "exec(input())"'

_ON_WINDOWS = ("python", "py", "python3")
# Over SSH a Mac's PATH has only Apple's folders, and the python3 there may be a stub that fails.
_ELSEWHERE = (
    *("python3", "python", "py", "/opt/homebrew/bin/python3", "/usr/local/bin/python3"),
    *(f"python3.{minor}" for minor in range(14, 8, -1)),
)


def _spellings(python: str) -> list[str]:
    """The quoted forms of the path `python` to try on an SSH host: one for sh or cmd.exe, then one for PowerShell.

    A path that needs no quotes has one form. Nothing is escaped, because `SshPlatform` already refuses any character
    that is special within quotes.
    """
    if re.fullmatch(r"[\w./~+-][\w./~:@+-]*", python):
        return [python]
    if python.startswith("~/"):
        return [f'~/"{python[2:]}"', f"& '{python}'"]
    return [f'"{python}"', f"& '{python}'"]


class Launcher:
    def __init__(self, platform: SshPlatform) -> None:
        self._platform = platform
        self._found: str | None = None

    def _candidates(self, connection: Connection) -> list[str]:
        if self._found:
            return [self._found]
        if self._platform.python:
            return _spellings(self._platform.python)
        return list(_ON_WINDOWS if connection.is_to_windows or self._platform.os == "windows" else _ELSEWHERE)

    def start(self, connection: Connection) -> Session:
        failures: dict[str, ProgramEnded] = {}
        for python in self._candidates(connection):
            try:
                session = Session(connection, f"{python} {_ARGUMENTS}", self._platform)
            except ProgramEnded as failure:
                failures[python] = failure
            else:
                self._found = python
                return session
        name = self._platform.name
        tell_privately(*(f"[{name}] {python} {end}: {end.last_words}" for python, end in failures.items()))
        raise PlatformError(
            "No working Python 3.9 or newer was found on the host; what each attempt printed went to stderr.",
            "Install one, or set `python` in the platform file to its path.",
        )
