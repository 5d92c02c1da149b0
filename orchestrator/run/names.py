"""Which names and credentials can be taken out of a tool's answers without changing what was found."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar, cast

import msgspec

from orchestrator.corpus.contents import texts_found_in
from orchestrator.parcels import Parcel
from orchestrator.redact import without_credentials
from orchestrator.run.events import RepositoryRecord, Started

T = TypeVar("T")


def own_names(started: Started) -> dict[str, str]:
    return {"~": started.home, "<host>": started.host}


def names_to_hide(started: Started, record: RepositoryRecord, corpus: Parcel) -> dict[str, str]:
    """The private names to replace in the tool's answers, such as `{"~": "/home/ann", "<host>": "ann-laptop"}`.

    They are the platform's home folder and host name, if the tool printed them. A name that occurs in the corpus, or is
    a plain word, is left out: replacing it on this platform alone would make the answers differ between platforms.
    """
    answers = [record.description or ""]
    answers += [text for row in record.queries for text in (row.answer or "", *row.fetched)]

    def is_printed(name: str) -> bool:
        last_part = name.replace("\\", "/").rpartition("/")[2]
        return any(last_part in answer for answer in answers)

    printed = {
        placeholder: name
        for placeholder, name in own_names(started).items()
        if name and not (name.isalpha() and name.islower()) and is_printed(name)
    }
    in_corpus = texts_found_in(corpus, printed.values())
    return {placeholder: name for placeholder, name in printed.items() if name not in in_corpus}


def _rewritten(value: T, change: Callable[[str], str]) -> T:
    """A copy of the worker's data for a repository, with `change` applied to every text that the tool printed."""
    if isinstance(value, msgspec.Struct):
        fields = (name for name in value.__struct_fields__ if name not in ("id", "places", "walk"))
        return msgspec.structs.replace(
            value, **{name: _rewritten(getattr(value, name), change) for name in fields}
        )
    if isinstance(value, list):
        return cast(T, [_rewritten(item, change) for item in value])
    return cast(T, change(value)) if isinstance(value, str) else value


def without_printed_credentials(record: RepositoryRecord, corpus: Parcel) -> RepositoryRecord:
    """A copy of the worker's data for a repository, without the credentials in URLs that the tool printed.

    Those that occur in the corpus are kept, because they are part of what the tool found.
    """
    printed: set[str] = set()

    def note(credential: str) -> bool:
        printed.add(credential)
        return True

    _rewritten(record, lambda text: without_credentials(text, note))
    if not printed:
        return record
    in_corpus = texts_found_in(corpus, printed)
    return _rewritten(record, lambda text: without_credentials(text, in_corpus.__contains__))
