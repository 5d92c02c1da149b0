"""Where a reference came from: the platform, the tool's hashes, the project's commit and the CI run."""

from __future__ import annotations

import os
from collections.abc import Mapping
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

import msgspec

from orchestrator.checkout import ask_git, run_git
from orchestrator.redact import without_credentials
from orchestrator.results.model import Result

# GitLab, CircleCI, Buildkite and Jenkins.
_RUN_URL_VARIABLES = ("CI_PIPELINE_URL", "CIRCLE_BUILD_URL", "BUILDKITE_BUILD_URL", "BUILD_URL")


def _commit(project: Path) -> dict[str, Any]:
    if not (head := ask_git(project, "rev-parse", "--verify", "HEAD")):
        return {"commit": os.environ.get("GITHUB_SHA"), "uncommitted_changes": None}
    changes = run_git(project, "status", "--porcelain", "--untracked-files=no")
    return {"commit": head, "uncommitted_changes": bool(changes)}


def _ci_run(env: Mapping[str, str]) -> str | None:
    if env.get("GITHUB_RUN_ID"):
        server = env.get("GITHUB_SERVER_URL", "https://github.com")
        attempt = f"/attempts/{env['GITHUB_RUN_ATTEMPT']}" if env.get("GITHUB_RUN_ATTEMPT") else ""
        return f"{server}/{env.get('GITHUB_REPOSITORY')}/actions/runs/{env['GITHUB_RUN_ID']}{attempt}"
    return next((without_credentials(env[name]) for name in _RUN_URL_VARIABLES if env.get(name)), None)


def provenance_of(result: Result, project: Path, *, from_stored_result: bool) -> dict[str, Any]:
    """The record of where a reference came from: date, platform, the tool's hashes, project commit and CI run.

    The commit and the CI run are those of this process, even for a stored result that was measured elsewhere.
    """
    tool = result.tool
    return {
        "published_at": datetime.now(timezone.utc).isoformat(timespec="seconds"),
        "from_stored_result": from_stored_result,
        "platform": result.platform.label,
        "os": result.environment.os,
        "arch": result.environment.arch,
        "tool": tool.name,
        "tool_version": tool.version,
        "definition_sha256": tool.definition_sha256,
        "files_sha256": tool.files_sha256,
        "executable_sha256": tool.executable_sha256,
        "packages": msgspec.to_builtins(tool.packages),
        **_commit(project),
        "ci_run": _ci_run(os.environ),
    }
