"""What `samerun suite mine` shows."""

from __future__ import annotations

from orchestrator.render.engine import render_listing
from orchestrator.render.table import Code, Table, whole
from orchestrator.suites.mining.filters import Drop
from orchestrator.suites.mining.miner import NAMES_FILE
from orchestrator.suites.mining.suite import ABOUT_LABELS, MinedSuite, NamedRepository
from orchestrator.text import count_of


def _data(repository: NamedRepository) -> dict[str, object]:
    mined = repository.mined
    return {
        "id": repository.id,
        "url": repository.url,
        "commit": mined.pin,
        "head": mined.head,
        "queries": len(mined.queries),
        "dropped": {reason.name.lower(): mined.dropped[reason] for reason in Drop},
    }


def render_mined(suite: MinedSuite, format: str) -> str:
    total = sum(suite.categories.values())
    repositories = [
        {
            "Repository": repository.id,
            "Pin": Code(repository.mined.pin[:12]),
            "Commits after it": whole(len(repository.mined.queries) + repository.mined.dropped.total()),
            "Dropped": whole(repository.mined.dropped.total()),
            "Queries": whole(len(repository.mined.queries)),
        }
        for repository in suite.repositories
    ]
    reasons = [
        {"Why a commit was dropped": reason.value, "Commits": whole(count)}
        for reason in Drop
        if (count := sum(repository.mined.dropped[reason] for repository in suite.repositories))
    ]
    notes = [
        f"The history of {repository.id} is too short for {suite.wanted} queries, and gave {found}."
        for repository in suite.repositories
        if (found := len(repository.mined.queries)) < suite.wanted
    ]
    if named := suite.categories.get(NAMES_FILE):
        notes.append(
            f"Queries that name their own file have the category `{NAMES_FILE}`: {named} of {total}."
        )
    notes.append(ABOUT_LABELS)
    blocks: list[str | Table] = [
        f"Wrote {suite.path}, with {count_of(total, 'query', 'queries')}.",
        Table.of(repositories),
        *([Table.of(reasons)] if reasons else []),
        *notes,
        f"Next: `samerun run --suite {suite.path}`.",
    ]
    data = {
        "path": suite.path,
        "queries": total,
        "categories": suite.categories,
        "repositories": list(map(_data, suite.repositories)),
        "notes": notes,
    }
    return render_listing(format, data, blocks)
