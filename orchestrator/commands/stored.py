"""Where stored results are looked for, and which of the expected ones are not there."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from orchestrator.config import find_project
from orchestrator.results.model import Result


def default_folder() -> Path:
    project = find_project()
    return project.root / project.config.out


def absent_from(results: Sequence[Result], expected: Sequence[str] | None) -> list[str]:
    present = {result.platform.name for result in results}
    return [name for name in expected or () if name not in present]
