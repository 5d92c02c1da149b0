"""The supported Python API of samerun. See docs/api.md.

comparison = samerun.compare(samerun.load("linux.json"), samerun.load("windows.json"))
print(samerun.render(comparison, "markdown"))
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING

from orchestrator import __version__

if TYPE_CHECKING:
    from orchestrator.api import (
        Cause,
        Comparison,
        Finding,
        Result,
        Row,
        SamerunError,
        compare,
        exit_code,
        load,
        lock_tool,
        render,
        triage,
    )

__all__ = [
    "Cause", "Comparison", "Finding", "Result", "Row", "SamerunError", "__version__", "compare", "exit_code",
    "load", "lock_tool", "render", "triage",
]  # fmt: skip

if not TYPE_CHECKING:
    # On demand, so that a noxfile can import `samerun.sessions` before samerun's dependencies are installed.
    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'samerun' has no attribute {name!r}")
        return getattr(importlib.import_module("orchestrator.api"), name)
