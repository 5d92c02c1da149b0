"""Finds the reference to compare results with, and warns if the project has one that was not used."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence

from orchestrator.checkout import ask_git
from orchestrator.commands.options import PathName, Scoring, Settings
from orchestrator.compare.checks import Check
from orchestrator.compare.labels import listed
from orchestrator.compare.model import Comparison
from orchestrator.results.model import Result
from orchestrator.results.opening import open_result
from orchestrator.results.store import load_own_result


def _is_optional_and_absent(settings: Settings) -> bool:
    """Whether the configured reference is marked as optional, and does not exist yet."""
    path = settings.reference_or_configured(None)
    return path is not None and settings.config.reference_optional and not os.path.lexists(path)


def gating_reference(settings: Scoring, given: PathName | None) -> Result | None:
    """The reference that --reference or the configuration names."""
    path = settings.reference_or_configured(given)
    if path is None or (not given and _is_optional_and_absent(settings)):
        return None
    return open_result(path, metrics=settings.metrics)


def versions_since_reference(comparison: Comparison) -> list[str]:
    """The reference's version of the tool and the one just measured, as `samerun bisect` takes them.

    Empty unless they are two different commits or releases.
    """
    if not comparison.against_reference:
        return []
    tools = comparison.base.tool, comparison.results[-1].tool
    versions = [tool.release or tool.short_commit for tool in tools if not tool.dirty]
    known = [version for version in dict.fromkeys(versions) if version]
    return known if len(known) == 2 else []


def _references_of(results: Sequence[Result], settings: Settings) -> Iterator[str]:
    """Yields the names of the project's reference files that have the same suite and tool as these results.

    The candidates are the configured reference, the JSON files in the project's top folder, and every other JSON file
    that git does not ignore.
    """
    root = settings.project.root
    in_git = ask_git(root, "ls-files", "-z", "--cached", "--others", "--exclude-standard", "*.json")
    names = {*in_git.split("\0"), *(path.name for path in root.glob("*.json")), settings.config.reference}
    compared = {file.resolve() for result in results for file in result.files}
    measured = {(result.suite.id, result.tool.name) for result in results}
    for name in sorted(filter(None, names)):
        found = None if (root / name).resolve() in compared else load_own_result(root / name)
        if found is not None and found.provenance and (found.suite.id, found.tool.name) in measured:
            yield name


def reference_checks(comparison: Comparison, settings: Settings) -> list[Check]:
    """Returns a "not checked" warning, as a list of one `Check`, if the results lack a comparison with a reference.

    It warns only if the project has a reference for them, or configures one that does not exist yet. Otherwise the list
    is empty.
    """
    if comparison.against_reference:
        return []
    if unused := list(_references_of(comparison.results, settings)):
        is_configured = settings.config.reference in unused
        remedy = "pass --reference" if is_configured else "set `reference` in the configuration"
        text = f"the results were not compared with the reference in {listed(unused)} ({remedy})"
    elif _is_optional_and_absent(settings):
        text = f"the reference {settings.config.reference} does not exist yet (run `samerun reference`)"
    else:
        return []
    return [Check("reference", "unchecked", text, "no reference")]
