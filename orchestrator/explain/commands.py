"""The command line that repeats an experiment."""

from __future__ import annotations

import os
import shlex
import subprocess
from pathlib import Path

from orchestrator.catalog import Section, available
from orchestrator.explain.changes import RELEASE, Setup, plan_under, values_of
from orchestrator.redact import public
from orchestrator.run.plan import Plan
from orchestrator.tools.load import load_tool
from orchestrator.tools.model import ToolFile
from orchestrator.tools.shipment import Resolved, tool_info


def shown_path(path: Path) -> str:
    """From the current folder if it is inside that, because summaries get posted."""
    path = path.absolute()
    inside = path.is_relative_to(Path.cwd())
    return path.relative_to(Path.cwd()).as_posix() if inside else _around_home(path)


def _around_home(path: Path) -> str:
    # Not `~`, which a shell leaves alone after `recorded:`.
    names_the_user = public(str(path)) != str(path) and path.anchor == Path.cwd().anchor
    return Path(os.path.relpath(path)).as_posix() if names_the_user else path.as_posix()


def _spec(section: Section, path: Path) -> str:
    known = available(section).get(path.stem)
    return path.stem if known is not None and known.absolute() == path.absolute() else shown_path(path)


def shown_options(tool: ToolFile) -> dict[str, str]:
    """As a result records them: without secrets or the home folder."""
    return tool_info(tool, Resolved(None, None, None)).options


def repeat_command(plan: Plan, setup: Setup, platform_spec: str | None) -> str:
    varied = plan_under(plan, setup)
    release = values_of(setup).get(RELEASE) or plan.tool.tool.release
    defined = load_tool(str(plan.tool.path))
    tool = _spec("tools", plan.tool.path) + (
        f"@{release}" if release not in (None, defined.tool.release) else ""
    )
    words = ["samerun", "run", "--suite", _spec("suites", plan.suite.path), "--tool", tool]
    for name, value in varied.tool.options.items():
        if value != defined.options[name] or value != plan.tool.options[name]:
            words += ["--tool-option", f"{name}={shown_options(varied.tool)[name]}"]
    if platform_spec is not None:
        words += ["--platform", platform_spec]
    for name, value in varied.conditions.items():
        words += ["--vary", f"{name}={value}"]
    words += ["--profile", "untimed", "--out", "experiment.json"]
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)
