"""The recorded conditions that differ between two results. They are suspects; only an experiment confirms one."""

from __future__ import annotations

from orchestrator.compare.fields import LINE_ORDER
from orchestrator.compare.model import Cause, Row
from orchestrator.results.model import RepositoryResult, Result
from orchestrator.results.payloads import pinned
from orchestrator.results.scores import equal_scores

# Scores this close, on another CPU or system, may be the same sum rounded another way.
_FLOAT_NOISE = 1e-4


def _tool_difference(base: Result, other: Result) -> str | None:
    ours, theirs = base.tool, other.tool
    if ours.name != theirs.name or (ours.version and theirs.version and ours.version != theirs.version):
        return f"{ours.name} {ours.version or ''} -> {theirs.name} {theirs.version or ''}".replace(
            "  ", " "
        ).strip()
    machines = [
        (r.environment.os, r.environment.arch, r.environment.libc, r.environment.python)
        for r in (base, other)
    ]
    # Compiled files differ between systems even when they come from one release.
    same_build = machines[0] == machines[1]
    packages = {package.name: package for package in ours.packages}
    for package in theirs.packages:
        before = packages.get(package.name, package)
        if before.version != package.version or (same_build and before.sha256 != package.sha256):
            return f"{package.name} {before.version} -> {package.version}"
    hashes = [(ours.files_sha256, theirs.files_sha256)]
    hashes += [(ours.executable_sha256, theirs.executable_sha256)] if same_build else []
    return "its files differ" if any(a and b and a != b for a, b in hashes) else None


def _changed(name: str, before: object, after: object) -> list[Cause]:
    return (
        []
        if before is None or after is None or before == after
        else [Cause(name, detail=f"{before} -> {after}")]
    )


def recorded_differences(
    base: Result, other: Result, ours: RepositoryResult, theirs: RepositoryResult
) -> list[Cause]:
    found = []
    if ours.walk and theirs.walk and ours.walk.digest != theirs.walk.digest:
        orders = (
            r.walk.order if r.walk.order != "other" else r.file_system or "other"
            for r in (ours, theirs)
            if r.walk
        )
        found.append(Cause("walk-order", detail=" -> ".join(orders)))
    if difference := _tool_difference(base, other):
        found.append(Cause("tool-version", detail=difference))
    options = [
        f"{name}: {value} -> {other.tool.options[name]}"
        for name, value in base.tool.options.items()
        if other.tool.options.get(name, value) != value
    ]
    found += [Cause("tool-options", detail=", ".join(options))] if options else []
    before, after = base.environment, other.environment
    presence = {True: "present", False: "absent", None: None}
    found += _changed("line-endings", before.line_endings, after.line_endings)
    found += _changed("git", presence[before.git], presence[after.git])
    found += _changed("hash-seed", before.hash_seed, after.hash_seed)
    found += _changed("encoding", before.encoding, after.encoding)
    found += _changed("symlinks", ours.symlinks, theirs.symlinks)
    if ours.indexed.files is not None and theirs.indexed.files is not None:
        if differing := set(ours.indexed.files) ^ set(theirs.indexed.files):
            found.append(
                Cause("file-set", detail=f"{len(differing):,} files differ, such as {min(differing)}")
            )
    else:
        found += _changed("file-set", ours.indexed.file_count, theirs.indexed.file_count)
    return found


def _differs_by_separators(row: Row) -> bool:
    assert row.base is not None and row.other is not None
    first, second = (
        [pinned(payload).replace("\\\\", "/").replace("\\", "/") for payload in query.payloads]
        for query in (row.base, row.other)
    )
    return bool(first) and first == second


def _differs_by_rounding(row: Row) -> bool:
    assert row.base is not None and row.other is not None
    scores = [(a.score, b.score) for a, b in zip(row.base.hits, row.other.hits, strict=False)]
    return any(a != b for a, b in scores) and all(equal_scores(a, b, _FLOAT_NOISE) for a, b in scores)


def fitting_causes(row: Row, differences: list[Cause]) -> list[Cause]:
    """Those of the differences that could have made this row what it is, and what the row itself shows."""
    could_be_order = (
        row.verdict in ("tie-break", "undetermined")
        or any(name.endswith(LINE_ORDER) for name in row.fields)
        or any(cause.name == "file-set" for cause in differences)
    )
    causes = [
        Cause(each.name, each.proof, each.detail, each.command)
        for each in differences
        if could_be_order or each.name != "walk-order"
    ]
    if row.verdict == "same-hits" and "score" not in row.fields and _differs_by_separators(row):
        causes.append(Cause("paths", detail="path separators"))
    if _differs_by_rounding(row):
        causes.append(Cause("float", detail=f"scores agree within {_FLOAT_NOISE:g}"))
    return causes
