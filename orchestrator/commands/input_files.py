"""Which files a command reads, so that it writes over none of them."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable
from pathlib import Path

from orchestrator.catalog import Section, locate, search_path
from orchestrator.config import find_project
from orchestrator.corpus.fetch import local_archives
from orchestrator.errors import InputError
from orchestrator.run.plan import Plan
from orchestrator.suites import lock as suite_lock
from orchestrator.tools import lock as tool_lock
from orchestrator.tools.sources import files_read


def project_files() -> list[Path]:
    """The paths of the project's configuration and of the user's templates, which every command may read."""
    root = find_project().root
    return [root / "samerun.toml", root / "pyproject.toml", *search_path("templates")[0].glob("*.j2")]


def named_files(section: Section, names: Iterable[str | None]) -> list[Path]:
    """The files that define these suites, tools or platforms. An unknown name is skipped; loading it will report it."""
    files = []
    for name in filter(None, names):
        with contextlib.suppress(InputError):
            files.append(locate(section, name))
    return files


def plan_files(plan: Plan) -> list[Path]:
    kind, _, walks = plan.conditions.get("walk-order", "").partition(":")
    return [
        *project_files(),
        *(plan.suite.path, suite_lock.lock_path(plan.suite), *local_archives(plan.suite)),
        *plan.suite.data_files,
        *(plan.tool.path, tool_lock.lock_path(plan.tool), *files_read(plan.tool)),
        *([Path(walks)] if kind == "recorded" else []),
    ]


def files_at(*paths: Path | None) -> list[Path]:
    """The given files, and everything under the given folders."""
    return [file for path in paths if path for file in (path.rglob("*") if path.is_dir() else [path])]
