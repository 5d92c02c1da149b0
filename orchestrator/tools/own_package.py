"""Telling a tool's own package from those that it only depends on."""

from __future__ import annotations

import re

from orchestrator.tools.model import Tool


def package_name(requirement: str) -> str:
    return re.sub(r"[-_.]+", "-", re.split(r"[^\w.-]", requirement, maxsplit=1)[0]).lower()


def npm_name(package: str) -> str:
    return package[0] + package[1:].partition("@")[0]


def is_local(requirement: str) -> bool:
    """Whether a requirement in a tool's `install` list is the path of a local project or wheel."""
    path = without_extras(requirement)
    return "://" not in path and bool(re.search(r"^[.~]|\.whl$|[/\\]", path))


def without_extras(requirement: str) -> str:
    return re.sub(r"\[[\w,. -]*\]$", "", requirement)


def own_entry(tool: Tool) -> str | None:
    """The requirement in the definition's `install` or `npm` list that installs the tool itself, not a dependency.

    None if there is none, as for a script that only uses packages.
    """
    names = {
        **{entry: package_name(entry) for entry in tool.install if not is_local(entry)},
        **{entry: package_name(npm_name(entry).rpartition("/")[2]) for entry in tool.npm},
    }
    if tool.package is not None:
        wanted = (tool.package, package_name(tool.package))
        return next((entry for entry in names if npm_name(entry) in wanted or names[entry] in wanted), None)
    own, command = package_name(tool.name), tool.program or []
    started = [package_name(word) for word in command[:1]]
    if command[1:2] == ["-m"]:
        started += [package_name(word.partition(".")[0]) for word in command[2:3]]
    candidates = (
        *(entry for entry, name in names.items() if name == own),
        *(entry for entry, name in names.items() if name in started),
        *(entry for entry in tool.npm if any(f"{{node_modules}}/{npm_name(entry)}/" in w for w in command)),
        *filter(is_local, tool.install),
        *(entry for entry, name in names.items() if name.startswith(f"{own}-")),
    )
    return next(iter(candidates), None)


def released_entry(tool: Tool) -> str | None:
    """The requirement whose version `--tool NAME@RELEASE` sets.

    It is the one in the definition's `install` or `npm` list that installs the tool itself, or else the first.
    """
    return own_entry(tool) or next(iter([*tool.install, *tool.npm]), None)
