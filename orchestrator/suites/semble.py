"""semble's benchmark as a suite: `repos.json`, and the `annotations` folder beside it."""

from __future__ import annotations

from typing import Any

import msgspec

from orchestrator.documents import Document, read_document
from orchestrator.suites.normalize import ids_from_texts


class _SembleRepo(msgspec.Struct):
    name: str
    url: str
    revision: str
    language: str = ""
    benchmark_root: str | None = None


class _Target(msgspec.Struct):
    path: str
    start_line: int | None = None
    end_line: int | None = None


class _Annotation(msgspec.Struct):
    query: str
    relevant: list[str | _Target] = []
    secondary: list[str | _Target] = []
    category: str | None = None
    repo: str | None = None


def _label(target: str | _Target) -> dict[str, Any]:
    target = _Target(target) if isinstance(target, str) else target
    lines = "" if None in (target.start_line, target.end_line) else f":{target.start_line}-{target.end_line}"
    return {"hit": target.path + lines, "suffix": True}


def _queries(annotations: list[_Annotation]) -> list[dict[str, Any]]:
    """Converts labelled queries from the search tool semble's benchmark to samerun's, making ids from their text."""
    ids = ids_from_texts(annotation.query for annotation in annotations)
    return [
        {
            "id": query_id,
            "text": annotation.query,
            "category": annotation.category or "",
            "relevant": [_label(target) for target in (*annotation.relevant, *annotation.secondary)],
        }
        for query_id, annotation in zip(ids, annotations, strict=True)
    ]


def semble_suite(document: Document) -> dict[str, Any]:
    """Converts the benchmark of the search tool semble (repos.json and its `annotations` folder) to a suite's data.

    Repositories without queries are left out, as semble does.
    """
    repos = document.convert_items(_SembleRepo, "semble's repos.json")
    annotations: dict[str, list[_Annotation]] = {repo.name: [] for repo in repos}
    folder = document.path.parent / "annotations"
    for path in sorted(file for file in folder.glob("*.json") if file.stem in annotations):
        for annotation in read_document(path, allow_list=True).convert_items(
            _Annotation, "semble's annotations"
        ):
            annotations.get(annotation.repo or path.stem, []).append(annotation)
    if not any(annotations.values()):
        problem = f"is a list, as semble's repos.json is, but {folder} has no queries for its repositories."
        raise document.error(
            "", problem, "Keep annotations/NAME.json beside it, or write the suite between { and }."
        )
    return {
        "suite_id": "semble",
        "suite_version": 1,
        "metrics": ["ndcg@10"],
        "repositories": [
            {
                "id": repo.name,
                "url": repo.url,
                "commit": repo.revision,
                "language": repo.language,
                "root": repo.benchmark_root or None,
                "queries": _queries(annotations[repo.name]),
            }
            for repo in repos
            if annotations[repo.name]
        ],
    }
