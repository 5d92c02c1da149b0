"""evidence.jsonl: what experiments proved, stored beside results and matched to their rows by a hash.

See docs/experiments.md.
"""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from operator import attrgetter
from pathlib import Path
from typing import Literal

import msgspec

from orchestrator import limits
from orchestrator.compare.answers import score_tolerance
from orchestrator.compare.evidence import RowEvidence, conclude, is_worth_testing
from orchestrator.compare.model import Comparison, Row
from orchestrator.errors import InputError
from orchestrator.files import write_atomically
from orchestrator.results.model import Result
from orchestrator.text import read_bytes

# Not `.json`, so that a script's `samerun-results/*.json` still matches only results.
FILE_NAME = "evidence.jsonl"


class StoredEvidence(msgspec.Struct, kw_only=True):
    """One line of evidence.jsonl: what the experiments on one comparison proved.

    `rows` are keyed by a hash of each row's two answers, and `notes` hold only for the comparison whose hash is
    `digest`. `says_what_was_tried` is false in older files, whose suspects may or may not have been tested.
    """

    format: Literal["samerun-evidence"] = "samerun-evidence"
    format_version: Literal[1] = 1
    subjects: list[str]
    digest: str
    rows: dict[str, RowEvidence]
    notes: list[str]
    says_what_was_tried: bool = False

    def __post_init__(self) -> None:
        for evidence in () if self.says_what_was_tried else self.rows.values():
            evidence.causes = [
                replace(cause, tried="inconclusive") if cause.proof == "consistent" else cause
                for cause in evidence.causes
            ]


def _digest(value: object) -> str:
    # The hook unpacks `PackedHits`.
    return hashlib.sha256(msgspec.json.encode(value, enc_hook=list, order="sorted")).hexdigest()


# The fields that a proof depends on. They are listed, so that a new field does not invalidate stored evidence.
_OF_RUN = attrgetter(
    *("suite.revision", "conditions", "tool.name", "tool.release", "tool.options", "tool.score_tolerance"),
    *("tool.definition_sha256", "tool.files_sha256", "tool.executable_sha256", "tool.models"),
    *("environment.os", "environment.arch", "environment.cpu", "environment.python", "environment.git"),
    *("environment.encoding", "environment.observed"),
)
_OF_REPOSITORY = attrgetter("head", "root_length", "symlinks", "observed", "indexed.files")


def _row_contents(result: Result, keys: set[tuple[str, str]]) -> Iterator[tuple[tuple[str, str], str]]:
    """A hash of each wanted row's answer and the conditions of its run, by repository and query.

    Token counts and timings are left out, since they may be added later.
    """
    run = _digest([_OF_RUN(result), [package.sha256 for package in result.tool.packages]])
    for repository in result.repositories:
        queries = [query for query in repository.queries if (repository.id, query.id) in keys]
        walk = repository.walk.digest if repository.walk else None
        staged = _digest([run, walk, _OF_REPOSITORY(repository)]) if queries else None
        for query in queries:
            deep = [query.ranking.hits, query.ranking.exhausted] if query.ranking else None
            texts = [payload.text for payload in query.payloads]
            yield (repository.id, query.id), _digest([staged, query.id, query.hits, deep, texts])


def _row_digests(comparison: Comparison) -> dict[int, str]:
    """A hash of both sides of each row that differs, keyed by the row object's `id()`."""
    digests: dict[int, str] = {}
    for pair in comparison.pairs:
        rows = {(row.repo, row.query): row for row in pair.rows if is_worth_testing(row)}
        base, other = (dict(_row_contents(result, set(rows))) for result in (comparison.base, pair.result))
        digests |= {id(row): _digest([base[key], other[key]]) for key, row in rows.items()}
    return digests


def _whole_digest(comparison: Comparison, digests: dict[int, str]) -> str:
    return _digest([sorted(digests.values()), sorted(result.platform.label for result in comparison.results)])


def bound_to(
    comparison: Comparison, rows: Iterable[tuple[Row, RowEvidence]], notes: list[str]
) -> StoredEvidence:
    """Builds an entry of evidence.jsonl from what experiments found for each of `rows`, and their overall `notes`.

    Each row's evidence is keyed by a hash of its two answers, and the notes by a hash of the comparison, so that they
    apply to no other results.
    """
    digests = _row_digests(comparison)
    return StoredEvidence(
        subjects=[file.name for result in comparison.results for file in result.files],
        digest=_whole_digest(comparison, digests),
        rows={digests[id(row)]: evidence for row, evidence in rows},
        notes=notes,
        says_what_was_tried=True,
    )


def with_evidence(comparison: Comparison, stored: Sequence[StoredEvidence]) -> Comparison:
    """The comparison with stored evidence applied to the rows that it matches.

    `comparison` must hold verdicts from the results alone. Of two experiments on one row, the later counts.
    """
    digests = _row_digests(comparison) if stored else {}
    known = {digest: evidence for entry in stored for digest, evidence in entry.rows.items()}
    pairs = []
    for pair in comparison.pairs:
        terms = comparison.base.suite.limit, score_tolerance(comparison.base, pair.result)
        found = ((row, known.get(digests.get(id(row), ""))) for row in pair.rows)
        pairs.append(
            replace(pair, rows=[conclude(row, proved, *terms) if proved else row for row, proved in found])
        )
    whole, names = (
        _whole_digest(comparison, digests),
        {f.name for result in comparison.results for f in result.files},
    )
    notes = next((entry.notes for entry in reversed(stored) if entry.digest == whole), [])
    if not notes and any(names.issuperset(e.subjects) and e.rows.keys() - digests.values() for e in stored):
        notes = [f"Some of {FILE_NAME} is about other results than these, and was ignored."]
    return replace(comparison, pairs=pairs, notes=[*comparison.notes, *notes])


def read_evidence(folder: Path) -> list[StoredEvidence]:
    """The entries of the folder's evidence.jsonl, if it has one. Raises InputError if the file is not valid."""
    path = folder / FILE_NAME
    lines = read_bytes(path, limits.RESULT_BYTES).splitlines() if path.is_file() else []
    try:
        return [msgspec.json.decode(line, type=StoredEvidence) for line in lines if line.strip()]
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{FILE_NAME}: is not evidence that this samerun reads ({error}).", "Remove it."
        ) from error


def with_stored_evidence(comparison: Comparison) -> Comparison:
    """The comparison, with what earlier experiments proved added from the evidence.jsonl in the base's folder.

    The other results' folders are read only if the base is a reference: otherwise their evidence may be a stranger's.
    """
    owners = comparison.results if comparison.against_reference else [comparison.base]
    folders = dict.fromkeys(file.parent for result in owners for file in result.files)
    try:
        return with_evidence(comparison, [entry for folder in folders for entry in read_evidence(folder)])
    except InputError as error:
        return replace(comparison, notes=[*comparison.notes, f"{error.problem} It was ignored."])


def save_evidence(folder: Path, subjects: Sequence[str], evidence: StoredEvidence | None) -> None:
    """Writes `evidence` to the folder's evidence.jsonl, in place of what it held on the result files `subjects`."""
    stored = read_evidence(folder)
    kept = [entry for entry in stored if not set(subjects).issubset(entry.subjects)] + (
        [evidence] if evidence else []
    )
    if kept:
        write_atomically(folder / FILE_NAME, b"".join(msgspec.json.encode(entry) + b"\n" for entry in kept))
    elif stored:
        (folder / FILE_NAME).unlink()
