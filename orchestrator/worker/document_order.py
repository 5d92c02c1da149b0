"""Reorders a corpus that is a set of documents: one JSON Lines file, with a document on each line."""

from __future__ import annotations

import hashlib
from itertools import accumulate
from pathlib import Path

CORPUS_FILE = "corpus.jsonl"
AS_IN_THE_FILE = "file"


def _shuffled(count: int, seed: str) -> list[int]:
    # Unlike `random`, a hash gives the same order in every version of Python.
    return sorted(range(count), key=lambda number: hashlib.sha256(f"{int(seed)} {number}".encode()).digest())


def reorder(corpus: Path, order: str) -> None:
    """Rewrites the JSON Lines file `corpus` with its lines in `order`: `reversed` or `shuffle:SEED`.

    Each line is one document to search. The last line must end with a newline too.
    """
    with corpus.open("rb") as file:
        starts = [0, *accumulate(map(len, file))]
    count, content = len(starts) - 1, memoryview(corpus.read_bytes())
    numbers = reversed(range(count)) if order == "reversed" else _shuffled(count, order.partition(":")[2])
    with corpus.open("wb") as file:
        file.writelines(content[starts[number] : starts[number + 1]] for number in numbers)
