"""Questions about several results together: which are compatible, and which are absent."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from orchestrator.results.model import Result


def grouped(results: Iterable[Result], differ: Callable[[Result, Result], object]) -> list[list[Result]]:
    """Groups results that are compatible: each joins the first group where `differ` is false for every member.

    Being compatible is not transitive, since an unknown value fits any other.
    """
    groups: list[list[Result]] = []
    for result in results:
        fitting = (group for group in groups if not any(differ(member, result) for member in group))
        if (group := next(fitting, None)) is None:
            groups.append([result])
        else:
            group.append(result)
    return groups


def absent_from(results: Sequence[Result], expected: Sequence[str]) -> list[str]:
    present = {result.platform.name for result in results}
    return [name for name in expected if name not in present]
