"""The workflows that `init` copies into a project, and how a project's copies compare with them."""

from __future__ import annotations

import re
from pathlib import Path

from orchestrator.catalog import builtin_folder
from orchestrator.checkout import top_of
from orchestrator.run.doctor import Diagnosis

# Not the bare name: on a package index, that could be anybody's.
UNKNOWN_SOURCE = "git+https://example.invalid/set-this-to-where-you-get/samerun.git"

_VERSION = re.compile(r"^# samerun workflow version ([0-9]{1,4})\b", re.MULTILINE)
_SOURCE = re.compile(r"""^\s+SAMERUN:[ \t]*["']?([^"'\s#]*)""", re.MULTILINE)


def release_workflow() -> Path:
    return builtin_folder(".github/workflows") / "matrix.yml"


def pull_request_workflow() -> Path:
    return builtin_folder("templates") / "starter" / "pull-request.yml"


def _version(text: str) -> int:
    """The N of a workflow file's comment `# samerun workflow version N`, or 1 for the first ones, which had none."""
    found = _VERSION.search(text)
    return int(found[1]) if found else 1


def _check_copy(name: str, text: str, source: str, *, is_sameruns_own: bool) -> Diagnosis:
    shipped = pull_request_workflow() if "samerun diff" in text else release_workflow()
    version, current = _version(text), _version(shipped.read_text("utf-8"))
    findings, remedies = [], []
    if source in ("", UNKNOWN_SOURCE) or (source == "." and not is_sameruns_own):
        findings.append("SAMERUN still holds a placeholder, so its jobs cannot install samerun.")
        remedies.append("Set SAMERUN to a URL from which pip can install samerun.")
    if version < current:
        findings.append(f"It is out of date: version {version}, where samerun has {current}. It still works.")
        remedies.append(f"Copy {shipped} over it, and put back SAMERUN, DEFAULT_SUITE and your own edits.")
    if not findings:
        return Diagnosis("workflow", name, "ok", "It is up to date.")
    return Diagnosis("workflow", name, "warning", " ".join(findings), " ".join(remedies))


def check_workflows(project: Path) -> list[Diagnosis]:
    """Checks whether the GitHub workflows that `samerun init` copied into the project are up to date and filled in.

    They may have been renamed, so they are recognized by their variables SAMERUN and DEFAULT_SUITE.
    """
    top = top_of(project) or project
    is_sameruns_own = (top / "samerun" / "sessions.py").is_file()
    checks = []
    for path in sorted((top / ".github" / "workflows").glob("*.y*ml")):
        text = path.read_text("utf-8-sig", errors="replace") if path.is_file() else ""
        if (source := _SOURCE.search(text)) and "DEFAULT_SUITE:" in text:
            checks.append(_check_copy(path.name, text, source[1], is_sameruns_own=is_sameruns_own))
    return checks
