"""Locks on files, which the system releases when their holder dies."""

from __future__ import annotations

import contextlib
import errno
import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path

_TAKEN = (errno.EAGAIN, errno.EACCES, errno.EDEADLK)
_POLL_SECONDS = 0.01


def open_lock(path: Path) -> int:
    return os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND | getattr(os, "O_BINARY", 0), 0o666)


def try_lock(descriptor: int) -> bool | None:
    """Tries to take the lock, and returns whether it did; None on a file system without locks.

    Closing the file releases it.
    """
    try:
        if sys.platform == "win32":
            import msvcrt

            # On Windows a locked byte cannot be read, so lock one far past the end of the file.
            os.lseek(descriptor, 1 << 30, os.SEEK_SET)
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return False if error.errno in _TAKEN else None
    return True


@contextlib.contextmanager
def locked_file(path: Path) -> Iterator[None]:
    """Holds a lock on `path`, waiting until no other thread or process does."""
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor = open_lock(path)
    try:
        while try_lock(descriptor) is False:
            time.sleep(_POLL_SECONDS)
        yield
    finally:
        os.close(descriptor)
