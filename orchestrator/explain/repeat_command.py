"""The command line that repeats an experiment."""

from __future__ import annotations

import os
import shlex
import subprocess
from pathlib import Path

from orchestrator.catalog import Section, available
from orchestrator.conditions.base import Setup
from orchestrator.redact import shown_path
from orchestrator.run.plan import Plan
from orchestrator.tools.load import load_tool
from orchestrator.tools.shipment import shown_options


def _spec(section: Section, path: Path) -> str:
    known = available(section).get(path.stem)
    return path.stem if known is not None and known.absolute() == path.absolute() else shown_path(path)


def repeat_command(plan: Plan, setup: Setup, platform_spec: str | None, *, is_traced: bool = False) -> str:
    varied = plan.under(setup)
    release = varied.tool.revision.commit if varied.tool.revision else varied.tool.tool.release
    defined = load_tool(str(plan.tool.path))
    tool = _spec("tools", plan.tool.path) + (
        f"@{release}" if release not in (None, defined.tool.release) else ""
    )
    words = ["samerun", "run", "--suite", _spec("suites", plan.suite.path), "--tool", tool]
    for name, value in varied.tool.options.items():
        if value != defined.options.get(name) or value != plan.tool.options.get(name):
            words += ["--tool-option", f"{name}={shown_options(varied.tool)[name]}"]
    if platform_spec is not None:
        words += ["--platform", platform_spec]
    for name, value in varied.conditions.items():
        words += ["--vary", f"{name}={value}"]
    words += ["--profile", "untimed"]
    words += ["--trace", "--out", "traced.json"] if is_traced else ["--out", "experiment.json"]
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)
