"""Whether two runs measured the same benchmark and corpus.

A known difference is an obstacle, which stops the comparison. An unknown is a caveat, which is only mentioned.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Literal, NamedTuple

from orchestrator.results.model import RepositoryResult, Result
from orchestrator.results.tool_differences import model_differences, package_differences
from orchestrator.results.trec import is_run_file

_DIGEST = re.compile(r"[0-9a-f]{7,64}")
_PACKAGES_NAMED = 5
_RESULTS = ("the base", "this result")


CaveatKind = Literal[
    "commit-unknown", "completeness-unknown", "one-sided-tokens", "tool-version", "totals", "partial", "other"
]


class Caveat(str):
    """A warning sentence shown with a comparison. Code tests its `kind`, so that the wording is free to change."""

    kind: CaveatKind

    def __new__(cls, text: str, kind: CaveatKind = "other") -> Caveat:
        caveat = super().__new__(cls, text)
        caveat.kind = kind
        return caveat


class Obstacle(NamedTuple):
    field: str
    reason: str


class BenchmarkIdentity(NamedTuple):
    """The suite, limit and tokenizer, which must match for two runs to be compared. "" means an unknown value."""

    suite_id: str = ""
    suite_version: str = ""
    limit: str = ""
    suite_revision: str = ""
    suite_file: str = ""
    tokenizer: str = ""

    @classmethod
    def of(cls, result: Result) -> BenchmarkIdentity:
        suite = result.suite
        limit = None if is_run_file(result) else suite.limit  # A TREC run has no limit: all its hits count.
        values = (suite.id, suite.version, limit, suite.revision, suite.file_sha256, result.tokenizer)
        return cls(*("" if value is None else str(value) for value in values))

    def obstacle(self, other: BenchmarkIdentity, sides: tuple[str, str] = _RESULTS) -> Obstacle | None:
        # Other benchmark programs record only the suite file's hash. A summary may print that or the content hash.
        by_revision = (self.suite_revision and other.suite_revision) or any(
            _is_same(first.suite_revision, second.suite_file)
            for first, second in ((self, other), (other, self))
        )
        return (
            _differs("suite_id", self.suite_id, other.suite_id, sides)
            or _differs("suite_version", self.suite_version, other.suite_version, sides)
            or _differs("limit", self.limit, other.limit, sides)
            or _differs("suite revision", self.suite_revision, other.suite_revision, sides)
            or (None if by_revision else _differs("suite file", self.suite_file, other.suite_file, sides))
            or _differs("tokenizer", self.tokenizer, other.tokenizer, sides)
        )


class CorpusIdentity(NamedTuple):
    """Which version of a repository was indexed. `head` is the commit that was seen, and `pin` the one wanted."""

    head: str = ""
    pin: str = ""
    complete: bool | None = None

    @classmethod
    def of(cls, repository: RepositoryResult) -> CorpusIdentity:
        return cls(repository.head or "", repository.pin or "", repository.indexed.complete)

    def obstacle(self, other: CorpusIdentity, sides: tuple[str, str] = _RESULTS) -> Obstacle | None:
        for side, corpus in zip(sides, (self, other), strict=True):
            if corpus.complete is False:
                return Obstacle("complete", f"The tool reports an incomplete corpus in {side}.")
        return _differs("commit", self.head or self.pin, other.head or other.pin, sides)


def _is_same(first: str, second: str) -> bool:
    """Whether two values are equal, ignoring case and allowing for an abbreviated hash."""
    short, long = sorted((value.casefold().removeprefix("sha256:") for value in (first, second)), key=len)
    return bool(short) and (
        short == long or (long.startswith(short) and bool(_DIGEST.fullmatch(long)) and len(short) > 6)
    )


def _differs(field: str, base: str, other: str, sides: tuple[str, str]) -> Obstacle | None:
    if not base or not other or _is_same(base, other):
        return None
    first, second = (value[: 12 if len(value) in (40, 64) else 80] for value in (base, other))
    return Obstacle(field, f"The {field} is {first} in {sides[0]} and {second} in {sides[1]}.")


def result_obstacle(base: Result, other: Result) -> Obstacle | None:
    return BenchmarkIdentity.of(base).obstacle(BenchmarkIdentity.of(other))


def repository_obstacle(base: RepositoryResult, other: RepositoryResult) -> Obstacle | None:
    return CorpusIdentity.of(base).obstacle(CorpusIdentity.of(other))


def unknowns(corpora: Mapping[str, tuple[CorpusIdentity, CorpusIdentity]]) -> list[Caveat]:
    """Caveats for the repositories whose indexed commit or completeness one side does not record."""

    def unknown(what: str, kind: CaveatKind, ids: list[str]) -> list[Caveat]:
        where = "every repository" if len(ids) == len(corpora) else ", ".join(ids)
        return [Caveat(f"{what} is unknown for {where}.", kind)] if ids else []

    headless = [id for id, both in corpora.items() if not all(side.head for side in both)]
    unsure = [id for id, both in corpora.items() if any(side.complete is None for side in both)]
    return [
        *unknown("The indexed commit", "commit-unknown", headless),
        *unknown("The completeness of the index", "completeness-unknown", unsure),
    ]


def _file_count_caveat(base: RepositoryResult, other: RepositoryResult) -> str | None:
    ours, theirs = base.indexed, other.indexed
    if ours.file_count is None or theirs.file_count is None or ours.file_count == theirs.file_count:
        return None
    explanations = [
        f"{label} {key}: {first.get(key, 'none')} against {second.get(key, 'none')}"[:200]
        for label, first, second in (
            ("capability", theirs.capabilities, ours.capabilities),
            ("skipped as", theirs.skipped, ours.skipped),
        )
        for key in sorted({*first, *second})
        if first.get(key) != second.get(key)
    ]
    why = "; ".join(explanations) or "the capability records do not say why"
    return f"{base.id}: {theirs.file_count:,} files were indexed against {ours.file_count:,} in the base ({why})."


def _tool_caveats(base: Result, other: Result) -> list[str]:
    """Warnings that the tool's packages or model files differ between two results, which equal rows would hide."""
    found = []
    ours, theirs = ({p.name for p in t.packages if p.version == t.version} for t in (base.tool, other.tool))
    # Between two revisions, the tool's own package is meant to differ.
    own = ours & theirs if base.tool.commit and base.tool.short_commit != other.tool.short_commit else ()
    if packages := [line for line in package_differences(base, other) if line.split()[0] not in own]:
        more = f" and {len(packages) - _PACKAGES_NAMED} more" if len(packages) > _PACKAGES_NAMED else ""
        is_one_release = (base.tool.name, base.tool.release) == (other.tool.name, other.tool.release)
        is_locked = base.tool.lock_sha256 or other.tool.lock_sha256
        remedy = " `samerun tool lock` fixes them." if is_one_release and not is_locked else ""
        found.append(f"The tool's packages differ: {', '.join(packages[:_PACKAGES_NAMED])}{more}.{remedy}")
    if models := model_differences(base, other):
        found.append(f"The tool's model files differ: {', '.join(models[:_PACKAGES_NAMED])}.")
    return found


def caveats(base: Result, other: Result) -> list[Caveat]:
    theirs = {repository.id: repository for repository in other.repositories}
    both = [
        (r, theirs[r.id])
        for r in base.repositories
        if r.id in theirs and not r.error and not theirs[r.id].error
    ]
    found = unknowns({ours.id: (CorpusIdentity.of(ours), CorpusIdentity.of(other)) for ours, other in both})
    if (
        both
        and base.has_measurements
        and other.has_measurements
        and (base.tokenizer is None) != (other.tokenizer is None)
    ):
        found.append(Caveat("Only one side has token counts.", "one-sided-tokens"))
    found += map(Caveat, _tool_caveats(base, other))
    return found + [Caveat(text) for pair in both if (text := _file_count_caveat(*pair))]
