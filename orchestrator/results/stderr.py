"""What a tool printed on standard error, as a result stores it. See docs/results.md."""

from __future__ import annotations

from typing import Literal

import msgspec


class Messages(msgspec.Struct, omit_defaults=True, gc=False):
    """The distinct lines that a tool printed on standard error, warnings first.

    `kept` says how complete they are: `all` lines, all `warnings`, or only `some`.
    """

    lines: list[str] = []
    kept: Literal["all", "warnings", "some"] = "all"


class Stderr(msgspec.Struct, omit_defaults=True, gc=False):
    """What a tool printed on standard error for one repository.

    `queries` holds, by query id, what each search printed, if anything. `shared` holds what belongs to no single query:
    the output of indexing, of a server, or of one call that answers all queries.
    """

    shared: Messages = msgspec.field(default_factory=Messages)
    queries: dict[str, Messages] = {}
