"""How the packages and model files of two results differ."""

from __future__ import annotations

from orchestrator.results.model import Package, Result


def _by_name(result: Result) -> dict[str, list[Package]]:
    """The tool's packages by name. Each name has a list, since npm may install a package at several versions."""
    packages: dict[str, list[Package]] = {}
    for package in sorted(result.tool.packages, key=lambda package: (package.name, package.version)):
        packages.setdefault(package.name, []).append(package)
    return packages


def is_same_build_target(base: Result, other: Result) -> bool:
    """Whether two results share system, architecture, libc and Python, and so should have identical packages."""
    first, second = (
        (
            machine.os,
            machine.arch,
            machine.libc,
            machine.python,
            machine.os_version if machine.os == "macos" else None,
        )
        for machine in (base.environment, other.environment)
    )
    return first == second


def package_differences(base: Result, other: Result) -> list[str]:
    """The tool's packages that differ, each as `NAME BEFORE -> AFTER`. Empty if either result lists none."""
    ours, theirs = _by_name(base), _by_name(other)
    if not ours or not theirs:
        return []
    same_target, found = is_same_build_target(base, other), []
    for name in sorted(ours.keys() | theirs.keys() if same_target else ours.keys() & theirs.keys()):
        both = ours.get(name, []), theirs.get(name, [])
        before, after = (" and ".join(dict.fromkeys(p.version for p in side)) or "absent" for side in both)
        if before != after:
            found.append(f"{name} {before} -> {after}")
        elif same_target and both[0] != both[1]:
            found.append(f"{name} {before} -> other files of {after}")
    return found


def dependency_differences(base: Result, other: Result) -> dict[str, str]:
    """The tool's dependencies that differ between two results, as `{name: "NAME BEFORE -> AFTER"}`.

    The package of the tool itself is left out.
    """
    ours, theirs = base.tool.version, other.tool.version
    own = (f"{ours} -> {theirs}", f"{ours} -> other files of {theirs}")
    found = {line.partition(" ")[0]: line for line in package_differences(base, other)}
    return {name: line for name, line in found.items() if line.partition(" ")[2] not in own}


def model_differences(base: Result, other: Result) -> list[str]:
    """The tool's model files, such as embedding weights, that differ between two results, as `BEFORE -> AFTER`.

    A cache may hold models that a run did not use. So a file that only one side has counts only if the two sides have
    no model in common.
    """
    ours, theirs = base.tool.models, other.tool.models
    if ours and theirs and not ours.keys() & theirs.keys():
        return [] if set(ours.values()) == set(theirs.values()) else [f"{min(ours)} -> {min(theirs)}"]
    return [
        f"{name} {digest[:12]} -> {theirs[name][:12]}"
        for name, digest in sorted(ours.items())
        if theirs.get(name, digest) != digest
    ]
