"""What a maintainer can do about a condition that moves their rows."""

from __future__ import annotations

from collections.abc import Sequence

from orchestrator.compare.model import Row
from orchestrator.explain.changes import WALK, Change
from orchestrator.tools.model import ToolFile

_HINTS = {
    WALK: "Sort the hits by score, then by id or path.",
    "line-endings": "Read files with universal newlines, and count lines or characters rather than bytes.",
    "git": "Choose files and build answers in the same way with and without git, or stop when it is absent.",
    "hash-seed": "Sort sets before iterating over them, and rank by nothing that comes from hash().",
    "encoding": "Name the encoding wherever a file is opened or text is printed.",
    "root-path": "Keep the root's path out of scores and answers: use relative paths.",
    "symlinks": "Skip symlinks, and the one-line files that git leaves in their place on Windows.",
}
_CAP_HINT = "Sort the files before any cap or fusion of ranks, and report when a cap was reached."


def hint_for(change: Change, rows: Sequence[Row], tool: ToolFile) -> str:
    if declared := tool.tool.conditions.get(change.key):
        return declared.hint or f"Publish the value of {change.key} with the figures."
    is_capped = change.key == WALK and any(row.verdict == "real-change" for row in rows)
    return _CAP_HINT if is_capped else _HINTS[change.key]
