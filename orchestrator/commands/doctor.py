"""`samerun doctor`: checks that everything a run needs is in place, and says what to fix."""

from __future__ import annotations

from orchestrator.catalog import builtin_folder, defined_in_project
from orchestrator.commands.inputs import choose_tool, platform_names
from orchestrator.commands.settings import DoctorSettings
from orchestrator.commands.workflow_copies import check_workflows
from orchestrator.errors import SamerunError
from orchestrator.platforms.load import load_platform
from orchestrator.platforms.model import Platform
from orchestrator.run.doctor import Diagnosis, check_controller, check_platforms
from orchestrator.run.plan import PROFILES, Plan
from orchestrator.suites.load import load_suite
from orchestrator.suites.model import SuiteFile
from orchestrator.text import count_of
from orchestrator.tools.load import load_tool
from orchestrator.tools.model import ToolFile
from orchestrator.tools.shipment import Resolved, resolve_tool


def _open_suite(name: str) -> tuple[Diagnosis, SuiteFile | None]:
    try:
        file = load_suite(name)
    except SamerunError as error:
        return Diagnosis.failed("suite", name, error), None
    repositories = file.suite.repositories
    if unpinned := [repository.id for repository in repositories if repository.pin is None]:
        remedy = "Add `commit`, or fix a tag with `samerun suite lock`."
        return Diagnosis("suite", name, "warning", f"Not pinned: {', '.join(unpinned)}.", remedy), file
    queries = count_of(sum(len(repository.queries) for repository in repositories), "query", "queries")
    return Diagnosis(
        "suite", name, "ok", f"{count_of(len(repositories), 'repository', 'repositories')}, {queries}."
    ), file


def _open_tool(settings: DoctorSettings) -> tuple[Diagnosis, tuple[ToolFile, Resolved] | None]:
    name = settings.tool or settings.config.tool
    try:
        file = choose_tool(settings)
        return Diagnosis("tool", name, "ok", "Its files and packages resolve."), (file, resolve_tool(file))
    except SamerunError as error:
        return Diagnosis.failed("tool", name, error), None


def _open_platforms(settings: DoctorSettings) -> tuple[list[Diagnosis], list[Platform]]:
    """Returns a diagnosis for each platform file that fails to load or is skipped, and the platforms to check.

    Without --platform, the project's platform files that are not configured are read as well, but not contacted.
    """
    chosen = platform_names(settings)
    unconfigured = [] if settings.platforms else defined_in_project("platforms")
    checks, platforms = [], []
    for name in dict.fromkeys([*chosen, *unconfigured]):
        try:
            platform = load_platform(name)
        except SamerunError as error:
            checks.append(Diagnosis.failed("platform-file", name, error))
            continue
        if name in chosen:
            platforms.append(platform)
        elif platform not in platforms:
            finding = "The file is valid, but not in use. Add --platform NAME to check its machine."
            checks.append(Diagnosis("platform-file", name, "skipped", finding))
    return checks, platforms


def doctor(settings: DoctorSettings) -> list[Diagnosis]:
    """Checks this machine, the suite, the workflows, the tool and every platform."""
    suite_check, suite_file = _open_suite(settings.suite or settings.config.suite)
    needs_git = suite_file is not None and not all(repo.sha256 for repo in suite_file.suite.repositories)
    checks = [*check_controller(needs_git=needs_git), suite_check, *check_workflows(settings.project.root)]
    file_checks, platforms = _open_platforms(settings)
    if any(check.name == "cache" and check.status == "failed" for check in checks):
        skipped = [
            Diagnosis("platform", platform.name, "skipped", "It needs the cache.") for platform in platforms
        ]
        return [*checks, *file_checks, *skipped]
    tool_check, opened = _open_tool(settings)
    # A built-in tool or suite replaces a broken one, so that the platforms are still checked.
    if opened is None:
        embedded = load_tool(str(builtin_folder("tools") / "embedded.toml"))
        opened = embedded, resolve_tool(embedded)
    suite_file = suite_file or load_suite(str(builtin_folder("suites") / "demo.toml"))
    plan = Plan(suite_file, opened[0], PROFILES["untimed"])
    reached = check_platforms(plan, opened[1], platforms, settings.progress)
    return [*checks, tool_check, *file_checks, *reached]
