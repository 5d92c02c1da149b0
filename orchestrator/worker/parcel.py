"""Parcels: the one format in which corpora and tools travel.

A parcel is the contents of its files end to end, then a JSON table of them, then that table's offset.
Unlike a tar archive it can be unpacked in any order, and at the speed of a copy.
"""

from __future__ import annotations

import contextlib
import json
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import BinaryIO, NamedTuple

from .failure import Failure
from .seals import has_digest

SUFFIX = ".parcel"
OFFSET_DIGITS = 20

FILE, EXECUTABLE, LINK, FOLDER = "f", "x", "l", "d"


class ParcelEntry(NamedTuple):
    path: str
    kind: str
    offset: int
    size: int


@contextlib.contextmanager
def checking(parcel: Path) -> Iterator[None]:
    """Verifies a parcel, an archive that is named by its hash, in a thread while the `with` block runs.

    Raises Failure after the block if the content does not match the name.
    """
    with ThreadPoolExecutor(1) as pool:
        is_intact = pool.submit(has_digest, parcel, parcel.stem)
        try:
            yield
        finally:
            if not is_intact.result():
                raise Failure(
                    "A cached parcel was damaged during the run. Repeat it with --resume, which rebuilds it."
                )


def read_entries(parcel: Path) -> list[ParcelEntry]:
    with parcel.open("rb") as file:
        file.seek(-OFFSET_DIGITS, os.SEEK_END)
        file.seek(int(file.read()))
        return [ParcelEntry(*row) for row in json.loads(file.read()[:-OFFSET_DIGITS])]


def read_content(file: BinaryIO, entry: ParcelEntry) -> bytes:
    file.seek(entry.offset)
    return file.read(entry.size)
