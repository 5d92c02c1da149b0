"""Builds the suite file's content from the mined repositories."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from orchestrator.suites.mining.miner import MinedRepository

# The first is the metric that a finding quotes. Recall alone would miss a change of order within the limit.
_METRICS = ["mrr", "recall@10", "ndcg@10"]
ABOUT_LABELS = (
    "The labels are mined, and nobody has checked them: each query is a commit's message, "
    "and its labels are the source that the commit changed."
)


@dataclass(frozen=True)
class NamedRepository:
    id: str
    url: str
    mined: MinedRepository


@dataclass(frozen=True)
class MinedSuite:
    """What `suite mine` wrote. `wanted` is the number of queries that was asked of each repository."""

    path: str
    wanted: int
    repositories: Sequence[NamedRepository]

    @property
    def categories(self) -> dict[str, int]:
        queries = (query for repository in self.repositories for query in repository.mined.queries)
        return dict(sorted(Counter(query.category for query in queries).items()))


def suite_id_for(repository_ids: Sequence[str]) -> str:
    if len(repository_ids) > 1:
        return "mined"
    name = repository_ids[0].rpartition("/")[2]
    return re.sub(r"[^\w-]+", "-", f"{name}-mined").strip("-")


def suite_keys(repositories: Sequence[NamedRepository]) -> dict[str, Any]:
    return {
        "suite_id": suite_id_for([repository.id for repository in repositories]),
        "suite_version": 1,
        "description": ABOUT_LABELS,
        "metrics": _METRICS,
        "repositories": [
            {
                "id": repository.id,
                "url": repository.url,
                "commit": repository.mined.pin,
                # Otherwise a tool could fetch from the origin the later commits that answer the queries.
                "hide_origin": True,
                "description": f"Mined from the commits after the pin, up to {repository.mined.head}.",
                "queries": [
                    {
                        "id": query.id,
                        "text": query.text,
                        "relevant": query.relevant,
                        "category": query.category,
                    }
                    for query in repository.mined.queries
                ],
            }
            for repository in repositories
        ],
    }
