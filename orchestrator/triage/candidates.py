"""What --replay tries, the likeliest first."""

import re
from contextlib import suppress

from packaging.version import Version

from orchestrator.conditions.base import Change
from orchestrator.conditions.registry import RELEASE, change, guesses
from orchestrator.errors import InputError
from orchestrator.tools.model import ToolFile
from orchestrator.tools.published import published_releases
from orchestrator.tools.revisions import commit_stated, work_tree_of
from orchestrator.triage.finding import JudgedRun

_USUAL_ON = {
    "windows": [("line-endings", "crlf"), ("git", "absent"), ("walk-order", "ntfs")],
    "macos": [("walk-order", "apfs")],
}


def candidates_for(
    judged_run: JudgedRun, tool: ToolFile, control_version: str
) -> tuple[list[Change], list[str]]:
    """The changes, and a note if a release could not be among them."""
    stated = judged_run.run.stated
    suspects = {cause.name for judged in judged_run.rows for cause in judged.row.causes}
    indicated = [pair for pair in _USUAL_ON["windows"][:2] if pair[0] in suspects]
    versions = [version for version in stated.versions if version != control_version]
    notes: list[str] = []
    try:
        stated_releases = [change(tool, RELEASE, commit_stated(tool, each) or each) for each in versions]
        neighbours = [change(tool, RELEASE, each) for each in _neighbours(tool, [*versions, control_version])]
    except InputError:
        stated_releases, neighbours = [], []
        notes += ["Other releases were not tried: the tool's definition cannot choose one."] * bool(versions)
    changes = [
        *stated_releases,
        *(change(tool, *pair) for pair in indicated),
        *neighbours,
        *(change(tool, *pair) for pair in _USUAL_ON.get(stated.os, ())),
        *guesses(tool),
    ]
    # A counter is allowed for already. As a change it could pass off one altered row as its doing.
    return [each for each in changes if each.cause != "counter"], notes


def _neighbours(tool: ToolFile, versions: list[str]) -> list[str]:
    """The release before and the one after each of `versions`."""
    if work_tree_of(tool):  # A checkout has commits in place of releases.
        return []
    known = [version for version in versions if re.fullmatch(r"\d+(\.\d+)*", version)]
    published = []
    with suppress(InputError):  # Where the package index does not say, the numbers are guessed.
        published = [each for each in published_releases(tool) if not each.is_prerelease] if known else []
    found = []
    for version in known:
        if published:
            found += [str(each) for each in published if each < Version(version)][-1:]
            found += [str(each) for each in published if each > Version(version)][:1]
        else:
            head, dot, last = version.rpartition(".")
            found += [f"{head}{dot}{number}" for number in (int(last) - 1, int(last) + 1) if number >= 0]
    return [version for version in dict.fromkeys(found) if version not in versions]
