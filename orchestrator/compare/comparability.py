"""Whether two results measured the same thing at all."""

from __future__ import annotations

from typing import NamedTuple

from orchestrator.results.model import RepositoryResult, Result


class Obstacle(NamedTuple):
    field: str
    reason: str


def _differs(field: str, base: object, other: object) -> Obstacle | None:
    if base is None or other is None or base == other:
        return None
    first, second = (str(value)[:12] if len(str(value)) in (40, 64) else value for value in (base, other))
    return Obstacle(field, f"The {field} is {first} in the base and {second} in this result.")


def result_obstacle(base: Result, other: Result) -> Obstacle | None:
    ours, theirs = base.suite, other.suite
    # Another harness knows a suite only by the hash of its file.
    by_file = ours.revision is None or theirs.revision is None
    return (
        _differs("suite_id", ours.id, theirs.id)
        or _differs("suite_version", ours.version, theirs.version)
        or _differs("limit", ours.limit, theirs.limit)
        or _differs("suite revision", ours.revision, theirs.revision)
        or (_differs("suite file", ours.file_sha256, theirs.file_sha256) if by_file else None)
        or _differs("tokenizer", base.tokenizer, other.tokenizer)
    )


def repository_obstacle(base: RepositoryResult, other: RepositoryResult) -> Obstacle | None:
    for name, repository in (("the base", base), ("this result", other)):
        if repository.indexed.complete is False:
            return Obstacle("complete", f"The tool reports an incomplete corpus in {name}.")
    return _differs("commit", base.head or base.pin, other.head or other.pin)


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


def caveats(base: Result, other: Result) -> list[str]:
    theirs = {repository.id: repository for repository in other.repositories}
    both = [
        (r, theirs[r.id])
        for r in base.repositories
        if r.id in theirs and not r.error and not theirs[r.id].error
    ]
    unknown = {
        "The indexed commit": [ours.id for ours, other in both if None in (ours.head, other.head)],
        "Completeness": [
            ours.id for ours, other in both if None in (ours.indexed.complete, other.indexed.complete)
        ],
    }
    found = [
        f"{what} is unknown for {'every repository' if len(ids) == len(both) else ', '.join(ids)}."
        for what, ids in unknown.items()
        if ids
    ]
    if both and (base.tokenizer is None) != (other.tokenizer is None):
        found.append("Only one side has token counts.")
    return found + [caveat for pair in both if (caveat := _file_count_caveat(*pair))]
