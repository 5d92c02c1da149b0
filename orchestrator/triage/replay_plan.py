"""What --replay runs: the maintainer's own suite and tool, as the reference measured them."""

from contextlib import suppress

from orchestrator.catalog import available
from orchestrator.errors import InputError
from orchestrator.explain.definitions import suite_of, tool_of
from orchestrator.run.plan import PROFILES, Plan
from orchestrator.suites.load import load_suite
from orchestrator.tools.load import with_release
from orchestrator.tools.model import ToolFile
from orchestrator.triage.runs import ReportedRun


def tool_for(reference: ReportedRun, spec: str | None) -> str | None:
    """What to pass as --tool; None for the configured tool."""
    if reference.result is not None:
        return tool_of(reference.result, spec)
    return spec or (reference.stated.tool if reference.stated.tool in available("tools") else None)


def plan_for(reference: ReportedRun, suite: str | None, tool: ToolFile) -> Plan:
    if reference.result is not None:
        file = suite_of(reference.result, suite)
    elif suite is not None:
        file = load_suite(suite)
    else:
        raise InputError(
            "No suite here has the reference's repositories and queries.", "Name it with --suite."
        )
    release = reference.result.tool.release if reference.result else None
    if release := release or reference.version:
        # A definition that installs a checkout has no releases; the control shows whether that matters.
        with suppress(InputError):
            tool = with_release(tool, release)
    return Plan(file, tool, PROFILES["untimed"])
