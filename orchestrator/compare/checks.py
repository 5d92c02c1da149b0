"""A check that a command planned, and the state in which it ended. See docs/verdicts.md."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from orchestrator.errors import EXIT_CHANGED, EXIT_NOT_COMPARABLE, EXIT_OK

if TYPE_CHECKING:
    from orchestrator.compare.model import Row

CheckState = Literal["failed", "broke", "unchecked", "passed"]


@dataclass(frozen=True)
class Check:
    """One thing that a command set out to check, and how that ended.

    It `failed` if it found a change, `broke` if a step crashed, and is `unchecked` if it was not made. `text` is a
    clause of the finding, `brief` fits a badge, and `rows` are the rows concerned. `blamed` has the display names of
    the results that failed it, where those are not simply the results of its rows.
    """

    name: str
    state: CheckState
    text: str
    brief: str = ""
    rows: Sequence[Row] = ()
    blamed: Sequence[str] = ()

    @property
    def exit_code(self) -> int:
        return {"failed": EXIT_CHANGED, "broke": EXIT_NOT_COMPARABLE}.get(self.state, EXIT_OK)
