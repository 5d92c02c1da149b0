"""The failures that decide whether connecting again is worth a try."""

from __future__ import annotations

from orchestrator.errors import PlatformError


class ConnectionLost(PlatformError):
    """The connection broke or could not be made. The next one may fare better."""

    may_pass = True


class NoAnswer(ConnectionLost):
    """A whole deadline went by in connecting, so it is not waited out again."""

    may_pass = False


class ProgramEnded(PlatformError):
    """The connection holds, but the program at its other end is gone."""


class Cancelled(Exception):
    pass
