"""A reference's page: its figures, what the installation could index, and its provenance."""

from __future__ import annotations

from orchestrator.compare.assessment import assess
from orchestrator.compare.labels import label_results
from orchestrator.compare.model import Comparison
from orchestrator.render.changes import changed_rows, describe_review
from orchestrator.render.context import benchmark_sections, report_context
from orchestrator.render.data import comparison_data, report_data
from orchestrator.render.effects import effects_table
from orchestrator.render.engine import render_blocks, render_json
from orchestrator.render.table import NOTHING, Cells, Code, Phrase, Table, whole
from orchestrator.results.model import RepositoryResult, Result

_SHORT_HEAD = 12
_LISTED_IN_FULL = 6
_PROVENANCE_LABELS = {
    "published_at": "published",
    "platform": "platform",
    "commit": "commit",
    "ci_run": "CI run",
    "definition_sha256": "tool definition",
    "files_sha256": "tool files",
    "executable_sha256": "tool executable",
}


def _brief(value: object) -> str:
    if isinstance(value, list):
        return " ".join(map(str, value)) if len(value) <= _LISTED_IN_FULL else f"{len(value):,} listed"
    return str(value)


def _record(entries: dict[str, object]) -> str:
    return ", ".join(f"{name}: {_brief(value)}" for name, value in entries.items()) or NOTHING


def _corpus_cells(repository: RepositoryResult) -> Cells:
    indexed = repository.indexed
    return {
        "repository": repository.id,
        "head": Code(repository.head[:_SHORT_HEAD]) if repository.head else "unknown",
        "complete": {True: "yes", False: "no", None: "unknown"}[indexed.complete],
        "files": whole(indexed.file_count),
        "skipped": _record(indexed.skipped),
        "capabilities": _record(indexed.capabilities),
    }


def _provenance_table(reference: Result) -> Table:
    provenance = reference.provenance or {}
    rows = [
        [label, Code(provenance[key])] for key, label in _PROVENANCE_LABELS.items() if provenance.get(key)
    ]
    rows.append(["suite revision", Code(reference.suite.revision or reference.suite.file_sha256 or NOTHING)])
    return Table(["what", "recorded"], rows)


def render_reference(reference: Result, format: str, review: Comparison | None = None) -> str:
    """Renders a reference's page. `review` is its comparison with the reference that it replaces, if any."""
    if format == "json":
        stamp = {"provisional": reference.provisional, "objections": reference.objections}
        changes = review and comparison_data(review, assess(review)) | {"finding": describe_review(review)}
        return render_json(
            {**stamp, "provenance": reference.provenance, **report_data([reference]), "changes": changes}
        )
    corpora = list(map(_corpus_cells, reference.repositories))
    packages = [[package.name, package.version, Code(package.sha256)] for package in reference.tool.packages]
    context = report_context([reference], ())
    context["benchmarks"] = benchmark_sections(label_results([reference]), is_committed=format == "markdown")
    if not context["assessment"].reasons:
        context["headline"] = Phrase(
            "The reference is written. Later runs are compared with these hits and figures."
        )
    return render_blocks(
        "reference.j2",
        format,
        **context,
        reference=reference,
        review=review and (Phrase(describe_review(review)), effects_table(review), changed_rows(review)),
        corpora=Table.of(corpora, wide=["skipped", "capabilities"], most=None),
        provenance=_provenance_table(reference),
        packages=Table(
            ["package", "version", "SHA-256 of its files"], packages, wide=["SHA-256 of its files"]
        ),
    )
