"""What `summarize` hands to GitHub Actions: the step's summary page and its outputs."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from orchestrator.errors import SamerunError


def _append(variable: str, content: bytes) -> None:
    if path := os.environ.get(variable):
        with Path(path).open("ab") as file:
            file.write(content)


def set_outputs(finding: str, exit_code: int) -> None:
    """Sets the GitHub Actions step's outputs `finding` and `exit-code`.

    A workflow cannot read the exit code itself, since nox turns every failure into 1.
    """
    # A line break in a query's name would start another output.
    one_line = " ".join(finding.split())
    _append("GITHUB_OUTPUT", f"finding={one_line}\nexit-code={exit_code}\n".encode(errors="replace"))


@contextmanager
def reporting_to_github(summary: Path) -> Iterator[None]:
    """Puts the command's summary on the GitHub Actions run's page, however it ends. An error also sets the outputs."""
    earlier = summary.stat().st_mtime_ns if summary.is_file() else None
    try:
        yield
    except SamerunError as error:
        from orchestrator.redact import public

        set_outputs(f"There are no verdicts. {public(error.problem)}", error.exit_code)
        raise
    finally:
        if summary.is_file() and summary.stat().st_mtime_ns != earlier:
            _append("GITHUB_STEP_SUMMARY", summary.read_bytes())
