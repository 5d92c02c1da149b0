"""Parcels: the one format in which corpora and tools travel.

A parcel is the contents of its files end to end, then a JSON table of them, then that table's offset.
Unlike a tar archive it can be unpacked in any order, and at the speed of a copy.
"""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import BinaryIO, NamedTuple

SUFFIX = ".parcel"
OFFSET_DIGITS = 20

FILE, EXECUTABLE, LINK, FOLDER = "f", "x", "l", "d"


class Entry(NamedTuple):
    path: str
    kind: str
    offset: int
    size: int


def read_entries(parcel: Path) -> list[Entry]:
    with parcel.open("rb") as file:
        file.seek(-OFFSET_DIGITS, os.SEEK_END)
        file.seek(int(file.read()))
        return [Entry(*row) for row in json.loads(file.read()[:-OFFSET_DIGITS])]


def read_content(file: BinaryIO, entry: Entry) -> bytes:
    file.seek(entry.offset)
    return file.read(entry.size)
