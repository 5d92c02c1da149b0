"""Which of a target's own names can be taken out of a tool's answers without changing what was found."""

from __future__ import annotations

import mmap

from orchestrator.parcels import Parcel
from orchestrator.run.events import RepositoryRecord, Started


def own_names(started: Started) -> dict[str, str]:
    return {"~": started.home, "<host>": started.host}


def _holds(corpus: Parcel, name: str) -> bool:
    with corpus.path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return content.find(name.encode()) >= 0


def names_to_hide(started: Started, record: RepositoryRecord, corpus: Parcel) -> dict[str, str]:
    """A name that is in the corpus, or is a plain word, stays: hiding it would make platforms differ."""
    answers = [record.description or ""]
    answers += [text for row in record.queries for text in (row.answer or "", *row.fetched)]

    def is_printed(name: str) -> bool:
        last_part = name.replace("\\", "/").rpartition("/")[2]
        return any(last_part in answer for answer in answers)

    return {
        placeholder: name
        for placeholder, name in own_names(started).items()
        if name and not (name.isalpha() and name.islower()) and is_printed(name) and not _holds(corpus, name)
    }
