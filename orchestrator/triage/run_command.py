"""The command that a reply asks the reporter to run. It is built from the maintainer's own names only."""

import shlex
from pathlib import Path

from orchestrator.tools.load import split_release
from orchestrator.triage.runs import ReportedRun


def run_command(reference: ReportedRun, suite: str | None, tool: str | None) -> str:
    stated = reference.stated
    words = ["samerun", "run"]
    if suite := _shareable(suite) or stated.suite_id:
        words += ["--suite", suite]
    if name := _shareable(split_release(tool or "")[0]) or stated.tool:
        release = reference.result.tool.release if reference.result else reference.version
        words += ["--tool", f"{name}@{release}" if release else name]
    return shlex.join([*words, "--profile", "untimed", "--out", "result.json"])


def _shareable(name_or_path: str | None) -> str:
    """An absolute path means nothing on the reporter's machine, and shows the maintainer's."""
    path = Path(name_or_path or "")
    return path.name if path.is_absolute() else name_or_path or ""
