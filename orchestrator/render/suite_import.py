"""What `samerun suite import` shows."""

from __future__ import annotations

from orchestrator.render.engine import render_listing
from orchestrator.render.table import NOTHING, Code, Table
from orchestrator.suites.guess import Imported
from orchestrator.text import count_of

_SHOWN_QUERIES = 5
_SHOWN_LENGTH = 200


def _mapping_table(imported: Imported) -> Table:
    rows = [
        [f"{table}.{key}", Code(value if isinstance(value, str) else ", ".join(value)[:_SHOWN_LENGTH])]
        for table in ("repositories_from", "queries_from", "beir")
        for key, value in imported.keys.get(table, {}).items()
    ]
    return Table(["Key", "Read from"], rows)


def render_import(imported: Imported, format: str) -> str:
    repositories = imported.suite.repositories if imported.suite else []
    queries = [(repository.id, query) for repository in repositories for query in repository.queries]
    first = [
        {"repo": repo, "id": query.id, "text": query.text, "labels": query.places}
        for repo, query in queries[:_SHOWN_QUERIES]
    ]
    rows = [
        [
            repo,
            query.id,
            query.text[:_SHOWN_LENGTH],
            Code(" ".join(query.places)) if query.places else NOTHING,
        ]
        for repo, query in queries[:_SHOWN_QUERIES]
    ]
    counts = count_of(len(queries), "query", "queries")
    counts += f" of {count_of(len(repositories), 'repository', 'repositories')}"
    blocks: list[str | Table] = [
        f"Wrote {imported.path}, which {f'reads {counts}' if imported.suite else 'cannot be used yet'}.",
        _mapping_table(imported),
        *([Table(["Repository", "Query", "Text", "Labels"], rows, wide=["Text"])] if rows else []),
        *(f"Could not guess {gap}" for gap in imported.gaps),
        *([imported.error] if imported.error else []),
        *imported.notes,
        f"Next: {'' if imported.is_complete else 'complete it, then run '}`samerun suite check {imported.path}`.",
    ]
    data = {
        "path": imported.path,
        "suite": imported.keys,
        "repositories": len(repositories),
        "queries": len(queries),
        "first_queries": first,
        "not_guessed": imported.gaps,
        "error": imported.error,
        "notes": imported.notes,
    }
    return render_listing(format, data, blocks)
