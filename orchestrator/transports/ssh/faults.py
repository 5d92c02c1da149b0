"""The errors that end an SSH session early, and the private output for their details."""

from __future__ import annotations

import sys

from orchestrator.errors import PlatformError


class ConnectionLost(PlatformError):
    """The connection broke or could not be made. Connecting again may work."""

    is_retryable = True


class NoAnswer(ConnectionLost):
    """Connecting timed out. It is not retried, because that would cost the whole timeout again."""

    is_retryable = False


class ProgramEnded(Exception):
    """The remote program ended while the connection was still up. `code` is -1 after a signal."""

    def __init__(self, code: int, last_words: str) -> None:
        super().__init__("was killed" if code < 0 else f"ended with code {code}")
        self.code = code
        self.last_words = last_words


class RunCancelled(Exception):
    pass


def tell_privately(*lines: str) -> None:
    """Writes details that may name a host or an account to stderr.

    They must stay out of errors, because those are stored in results, which people publish.
    """
    sys.stderr.write("".join("".join(c if c.isprintable() else "?" for c in line) + "\n" for line in lines))
