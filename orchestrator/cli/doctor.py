"""`samerun doctor`."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

import typer

from orchestrator.cli import options
from orchestrator.errors import SamerunError

if TYPE_CHECKING:
    from orchestrator.platforms.model import Platform
    from orchestrator.run.doctor import Check
    from orchestrator.suites.model import SuiteFile
    from orchestrator.tools.model import ToolFile
    from orchestrator.tools.shipment import Resolved


def _open_suite(name: str) -> tuple[Check, SuiteFile | None]:
    from orchestrator.run.doctor import Check
    from orchestrator.suites.load import load_suite
    from orchestrator.text import count_of

    try:
        file = load_suite(name)
    except SamerunError as error:
        return Check.failed("suite", name, error), None
    repositories = file.suite.repositories
    if unpinned := [repository.id for repository in repositories if repository.pin is None]:
        return Check("suite", name, "warning", f"Not pinned: {', '.join(unpinned)}.", "Add `commit`."), file
    queries = count_of(sum(len(repository.queries) for repository in repositories), "query", "queries")
    return Check(
        "suite", name, "ok", f"{count_of(len(repositories), 'repository', 'repositories')}, {queries}."
    ), file


def _open_tool(
    name: str, tool_options: Sequence[str] | None
) -> tuple[Check, tuple[ToolFile, Resolved] | None]:
    from orchestrator.commands.inputs import choose_tool
    from orchestrator.run.doctor import Check
    from orchestrator.tools.shipment import resolve_tool

    try:
        file = choose_tool(name, tool_options)
        return Check("tool", name, "ok", "Its files and packages resolve."), (file, resolve_tool(file))
    except SamerunError as error:
        return Check.failed("tool", name, error), None


def _open_platforms(given: Sequence[str] | None) -> tuple[list[Check], list[Platform]]:
    """Without --platform, the project's files that are not configured are read as well, but not contacted."""
    from orchestrator.catalog import available
    from orchestrator.config import find_project
    from orchestrator.platforms.load import load_platform
    from orchestrator.run.doctor import Check

    project = find_project()
    chosen = given or project.config.platforms or ["local"]
    own = [name for name, path in available("platforms").items() if path.parent == project.root / "platforms"]
    checks, platforms = [], []
    for name in dict.fromkeys([*chosen, *([] if given else own)]):
        try:
            platform = load_platform(name)
        except SamerunError as error:
            checks.append(Check.failed("platform-file", name, error))
            continue
        if name in chosen:
            platforms.append(platform)
        elif platform not in platforms:
            finding = "It loads, but is not a configured platform; --platform checks it."
            checks.append(Check("platform-file", name, "skipped", finding))
    return checks, platforms


def _examine(
    suite: str | None, tool: str | None, tool_options: Sequence[str] | None, names: Sequence[str] | None
) -> list[Check]:
    from orchestrator.catalog import builtin_folder
    from orchestrator.cli.progress import showing_progress
    from orchestrator.config import find_project
    from orchestrator.run.doctor import Check, check_controller, check_platforms
    from orchestrator.run.plan import PROFILES, Plan
    from orchestrator.suites.load import load_suite
    from orchestrator.tools.load import load_tool
    from orchestrator.tools.shipment import resolve_tool

    config = find_project().config
    suite_check, suite_file = _open_suite(suite or config.suite)
    needs_git = suite_file is not None and not all(each.sha256 for each in suite_file.suite.repositories)
    checks = [*check_controller(needs_git=needs_git), suite_check]
    file_checks, platforms = _open_platforms(names)
    if any(check.name == "cache" and check.status == "failed" for check in checks):
        skipped = [Check("platform", each.name, "skipped", "It needs the cache.") for each in platforms]
        return [*checks, *file_checks, *skipped]
    tool_check, opened = _open_tool(tool or config.tool, tool_options)
    # The built-in ones stand in for what is broken, so that one visit finds every problem.
    if opened is None:
        embedded = load_tool(str(builtin_folder("tools") / "embedded.toml"))
        opened = embedded, resolve_tool(embedded)
    suite_file = suite_file or load_suite(str(builtin_folder("suites") / "demo.toml"))
    with showing_progress() as report:
        reached = check_platforms(
            Plan(suite_file, opened[0], PROFILES["untimed"]), opened[1], platforms, report
        )
    return [*checks, tool_check, *file_checks, *reached]


def _render(checks: Sequence[Check], format: str) -> str:
    from orchestrator.render.engine import render_listing
    from orchestrator.render.table import NOTHING, Table
    from orchestrator.text import count_of

    counts = Counter(check.status for check in checks)
    headline = f"{count_of(counts['failed'], 'problem')} to fix" if counts["failed"] else "Ready to run"
    headline += f"; {count_of(counts['warning'], 'warning')}." if counts["warning"] else "."
    rows = [[c.area, c.name, c.status, c.finding, c.remedy or NOTHING] for c in checks]
    table = Table(["Area", "Name", "Status", "Finding", "To fix"], rows, wide=["To fix"])
    data = {"ok": not counts["failed"], "checks": checks}
    return render_listing(format, data, [headline, table.without_empty_columns()])


def doctor(
    platform: options.PlatformsOption = None,
    suite: options.SuiteOption = None,
    tool: options.ToolOption = None,
    tool_option: options.ToolOptionsOption = None,
    format: options.FormatOption = options.Format.text,
) -> None:
    """Check this machine, the suite, the tool and every platform, and say what to fix.

    \b
    It installs the tool on each platform, but fetches and measures no repository.
    Exits with 2 if a file does not load, and with 3 if a machine is not ready.
    Example:
      samerun doctor --platform mac-mini --tool mytool
    """
    from orchestrator.run.doctor import exit_code

    checks = _examine(suite, tool, tool_option, platform)
    sys.stdout.write(_render(checks, format.value))
    raise typer.Exit(exit_code(checks))
