"""Builds the job: the document that tells a worker which tool, repositories and queries to run."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from orchestrator import limits
from orchestrator.conditions.registry import BUILTIN
from orchestrator.corpus.fetch import Corpus
from orchestrator.errors import PlatformError
from orchestrator.results.model import Environment
from orchestrator.run.plan import Plan, Relisting
from orchestrator.suites.model import Repository
from orchestrator.tools.model import Tool
from orchestrator.tools.shipment import Shipment
from orchestrator.tools.steps import placeholders_in
from orchestrator.tools.validate import is_readable_on_target


def evidence_depth(tool: Tool, limit: int) -> int | None:
    """How many hits to ask for in the extra, untimed search that looks for ties past the suite's `limit`.

    None if that search is not needed, because the tool takes no limit and always prints all its hits.
    """
    takes_limit = "limit" in placeholders_in(tool.search or tool.batch)
    if tool.kind != "python" and tool.evidence is None and not takes_limit:
        return None
    depth = max(tool.depth, 2 * limit)
    return min(depth, tool.max_limit or depth)


def _walk(plan: Plan, repository: Repository, order: str | None) -> dict[str, Any]:
    if order != "recorded":
        return {"walk_order": order, "listings": None}
    walk = plan.walks.get(repository.id)
    if isinstance(walk, Relisting):
        info = {"other": walk.other, "calls": walk.calls}
        return {"walk_order": "recorded", "listings": walk.listings, "relisting": info}
    if walk is not None and walk.listings is not None:
        return {"walk_order": "recorded", "listings": walk.listings}
    if walk is None or walk.order.startswith("recorded") or not BUILTIN["walk-order"].accepts(walk.order):
        raise PlatformError(
            f"No walk order is recorded for {repository.id}.", "Name a result that measured it."
        )
    return {"walk_order": None if walk.order == "native" else walk.order, "listings": None}


def _folder_name(repository: Repository) -> str:
    """The name of the folder into which a repository is unpacked.

    It is the name that a clone would have, in characters that any system allows.
    """
    return (
        re.sub(r"[^\w.-]", "_", repository.id.rpartition("/")[2], flags=re.ASCII).strip(".")[:60] or "corpus"
    )


def build_job(
    plan: Plan,
    repositories: Sequence[Repository],
    corpora: Mapping[str, Corpus],
    conditions: Mapping[str, str],
    shipment: Shipment,
    environment: Environment,
) -> dict[str, Any]:
    limit, tool = plan.suite.suite.limit, plan.tool.tool
    # A tool with its own `evidence` settings always gets the extra search, which may be its only source of scores.
    is_plain = tool.evidence is None and tool.evidence_hits is None
    return {
        "tool": shipment.job,
        "profile": msgspec.to_builtins(plan.profile),
        "limit": limit,
        "depth": evidence_depth(tool, limit) if plan.lists_past_limit or not is_plain else None,
        "reads_hits": is_plain and is_readable_on_target(tool.hits) and (tool.max_limit or limit) >= limit,
        "trace": plan.is_traced,
        "cores": plan.cores,
        "output_limit": limits.TOOL_OUTPUT_BYTES,
        "run_file_limit": limits.BATCH_RUN_BYTES,
        "conditions": {
            name: value for name, value in conditions.items() if name not in plan.tool.tool.conditions
        },
        "encoding": environment.encoding or "utf-8",
        "repositories": [
            {
                "id": repository.id,
                "folder": _folder_name(repository),
                "root": repository.root,
                "options": repository.options,
                "parcel": corpora[repository.id].parcel.digest,
                "bytes": corpora[repository.id].parcel.path.stat().st_size,
                "queries": [
                    {"id": query.id, "text": query.text, "mode": query.mode, "options": query.options}
                    for query in repository.queries
                ],
                **_walk(plan, repository, conditions.get("walk-order")),
            }
            for repository in repositories
        ],
    }
