"""The exit code that a comparison earns."""

from __future__ import annotations

from collections.abc import Collection

from orchestrator.compare.assessment import GATES, assess, parse_gates
from orchestrator.compare.model import Comparison

__all__ = ["GATES", "exit_code", "parse_gates"]


def exit_code(comparison: Comparison, fail_on: Collection[str] = ()) -> int:
    return assess(comparison, fail_on).exit_code
