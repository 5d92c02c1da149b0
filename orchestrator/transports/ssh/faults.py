"""The ways in which a conversation with a host ends early, and where their details go."""

from __future__ import annotations

import sys

from orchestrator.errors import PlatformError


class ConnectionLost(PlatformError):
    """The connection broke or could not be made. The next one may fare better."""

    is_retryable = True


class NoAnswer(ConnectionLost):
    """A whole deadline went by in connecting, so it is not waited out again."""

    is_retryable = False


class ProgramEnded(Exception):
    """The connection holds, but the program at its other end is gone. `code` is -1 after a signal."""

    def __init__(self, code: int, last_words: str) -> None:
        super().__init__("was killed" if code < 0 else f"ended with code {code}")
        self.code = code
        self.last_words = last_words


class RunCancelled(Exception):
    pass


def tell_privately(*lines: str) -> None:
    """For whatever may name a host or an account. Errors end up in results, which people publish."""
    sys.stderr.write("".join("".join(c if c.isprintable() else "?" for c in line) + "\n" for line in lines))
