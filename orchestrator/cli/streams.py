"""The standard streams, made safe for any text and for a reader that leaves early."""

from __future__ import annotations

import errno
import io
import os
import sys
from typing import TYPE_CHECKING, TextIO

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

# A closed pipe, as Unix and Windows report it, and a terminal that has hung up.
_NOBODY_READS = (errno.EPIPE, errno.EINVAL, errno.EIO)


class _Outlet(io.FileIO):
    """An output stream that ignores a closed pipe, so `| head` changes neither a run nor its exit code."""

    def write(self, data: ReadableBuffer, /) -> int:
        try:
            return super().write(data)
        except OSError as error:
            # Ignore every error on stderr: failing to show progress must not end a run.
            if error.errno not in _NOBODY_READS and self.fileno() != 2:
                raise
            return memoryview(data).nbytes


def _prepared(stream: TextIO | None) -> TextIO:
    if stream is None:
        return io.TextIOWrapper(io.FileIO(os.devnull, "w"), "utf-8", "backslashreplace")
    if not any(stream is own for own in (sys.__stdout__, sys.__stderr__)):
        return stream
    if sys.platform == "win32" and stream.isatty():  # A console is no file.
        return stream
    outlet = io.BufferedWriter(_Outlet(stream.fileno(), "w", closefd=False))
    # Pipes on Windows default to cp1252, which cannot hold every query.
    return io.TextIOWrapper(outlet, "utf-8", "backslashreplace", line_buffering=True)


def prepare_streams() -> None:
    sys.stdout, sys.stderr = _prepared(sys.stdout), _prepared(sys.stderr)
