"""The supported Python API of samerun. See docs/api.md.

comparison = samerun.compare(samerun.load("linux.json"), samerun.load("windows.json"))
print(samerun.render(comparison, "markdown"))
"""

# ruff: noqa: F405
from __future__ import annotations

import importlib
from typing import TYPE_CHECKING

from orchestrator import __version__

if TYPE_CHECKING:
    from orchestrator.api import *  # noqa: F403

__all__ = [
    "Assessment",
    "Bisection",
    "Cause",
    "Comparison",
    "Finding",
    "Result",
    "Row",
    "SamerunError",
    "Verification",
    "__version__",
    "assess",
    "bisect",
    "compare",
    "diff",
    "exit_code",
    "explain",
    "load",
    "lock_tool",
    "matrix",
    "measure",
    "render",
    "summarize",
    "triage",
    "verify",
]

if not TYPE_CHECKING:
    # On demand, so that a noxfile can import `samerun.sessions` before samerun's dependencies are installed.
    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'samerun' has no attribute {name!r}")
        return getattr(importlib.import_module("orchestrator.api"), name)
