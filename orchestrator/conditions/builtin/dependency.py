from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from orchestrator.conditions.base import Condition, Observation
from orchestrator.results.model import Result
from orchestrator.results.tool_differences import dependency_differences
from orchestrator.tools.model import RELEASE, ToolFile

_PREFIX = "dependency:"


class Dependency(Condition):
    """The installed version of one package that the tool depends on. The condition is named `dependency:PACKAGE`."""

    cause, tried, rank, is_intrusive, changes_installation = "dependency", "dependency", 11, True, True
    pattern, accepted = RELEASE.pattern, "a version such as 1.2.3"
    hint = "Fix the tool's packages with `samerun tool lock`, and bound this one in its requirements."
    advice = (
        "To get the published figures, install the versions of the packages that they were measured with."
    )

    def __init__(self, package: str = "PACKAGE") -> None:
        self._package = package
        self.name, self.noun = _PREFIX + package, f"version of {package}"

    def expand(self, results: Sequence[Result], names: Iterable[str]) -> Iterable[Condition]:
        packages = [name.removeprefix(_PREFIX) for name in names if name.startswith(_PREFIX)]
        packages += [name for other in results[1:] for name in dependency_differences(results[0], other)]
        return map(Dependency, packages)

    def observe(self, seen: Observation) -> str | None:
        versions = {package.version for package in seen.result.tool.packages if package.name == self._package}
        can_be_pinned = len(versions) == 1 and re.fullmatch(r"[A-Za-z0-9][\w.-]*", self._package)
        return versions.pop() if can_be_pinned else None

    def values(self, base: Observation, other: Observation) -> tuple[str | None, str | None]:
        """The package's version in the base and in the other result, as a pair.

        If the two measured different releases of the tool, the base's is given as None (unknown). That keeps
        experiments from swapping the versions, since one release of the tool may not work with the other's packages.
        """
        is_one_release = base.result.tool.version == other.result.tool.version
        return self.observe(base) if is_one_release else None, self.observe(other)

    def difference(self, base: Observation, other: Observation) -> str | None:
        return dependency_differences(base.result, other.result).get(self._package)

    def apply(self, tool: ToolFile, value: str) -> ToolFile:
        from orchestrator.tools.load import with_package_versions

        return with_package_versions(tool, {self._package: value})
