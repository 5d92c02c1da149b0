"""Writes files atomically, so that no reader sees half of one, even after a crash."""

from __future__ import annotations

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from orchestrator.errors import InputError
from orchestrator.limits import MIB


def size_setting(variable: str, default_bytes: int) -> int:
    """A size limit in bytes: the environment `variable`, which is in MiB, or else the default."""
    text = os.environ.get(variable, "").strip()
    if text and not (text.isascii() and text.isdigit() and len(text) < 13):
        raise InputError(f"{variable} is `{text}`.", "Set it to a whole number of MiB, such as 2048.")
    return int(text) * MIB if text else default_bytes


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Opens a temporary file for writing, and renames it to `path` only if the `with` block ends without error."""
    partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}.partial")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with partial.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes | str) -> None:
    data = content.encode("utf-8") if isinstance(content, str) else content
    try:
        if path.is_char_device() or path.is_fifo():
            # Renaming over /dev/null or a pipe would replace it with a file.
            path.write_bytes(data)
            return
        with replacing(path.resolve()) as file:
            file.write(data)
    except OSError as error:
        raise InputError(
            f"{path}: cannot be written ({error.strerror}).", "Free some space, or choose another place."
        ) from error
