"""Finding the user's own definitions of the suite and the tool that a result names."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TypeVar

from orchestrator.catalog import Section, available
from orchestrator.config import find_project
from orchestrator.errors import InputError
from orchestrator.results.model import Result, SuiteInfo
from orchestrator.suites.load import load_suite
from orchestrator.suites.model import SuiteFile
from orchestrator.tools.load import load_tool

T = TypeVar("T")


def _definitions(section: Section, configured: str, load: Callable[[str], T]) -> Iterator[tuple[str, T]]:
    """Yields (name, loaded file) for each valid suite or tool definition that the user has, the configured one first.

    `section` says which of the two kinds. Callers look among these for the name that a result gives: a result is
    untrusted, so that name is never opened as a path.
    """
    for spec in dict.fromkeys([configured, *available(section)]):
        try:
            yield spec, load(spec)
        except InputError:
            continue


def _is_as_measured(file: SuiteFile, measured: SuiteInfo) -> bool:
    suite = file.suite
    if (suite.suite_id, suite.suite_version) != (measured.id, measured.version):
        return False
    if measured.revision is not None:
        return suite.revision == measured.revision
    return measured.file_sha256 in (None, file.sha256)


def suite_of(result: Result, spec: str | None) -> SuiteFile:
    measured = result.suite
    if spec is not None:
        files = [load_suite(spec)]
    else:
        everything = _definitions("suites", find_project().config.suite, load_suite)
        files = [file for _, file in everything if file.suite.suite_id == measured.id]
    if not files:
        raise InputError(f"No suite here has the id {measured.id[:80]!r}.", "Name its file with --suite.")
    for file in files:
        if _is_as_measured(file, measured):
            return file
    suite = files[0].suite
    raise InputError(
        f"{files[0].path}: is {suite.suite_id} v{suite.suite_version} at revision {suite.revision[:12]}, but "
        f"{measured.id[:80]} v{measured.version} at revision {(measured.revision or 'unknown')[:12]} was measured.",
        "Name the suite file as it was then with --suite.",
    )


def tool_of(result: Result, spec: str | None) -> str:
    """Finds the user's definition of the tool that `result` measured, and returns the --tool value that selects it.

    If the user gave --tool (`spec`), that is returned as it is.
    """
    if spec is not None:
        return spec
    for found, file in _definitions("tools", find_project().config.tool, load_tool):
        if file.tool.name == result.tool.name:
            return found
    raise InputError(f"No tool here is named {result.tool.name[:80]!r}.", "Name its definition with --tool.")
