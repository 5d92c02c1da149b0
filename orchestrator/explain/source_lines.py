"""Reads the source lines at which two traced runs part. A trace stores none, so they come from the local tool."""

from __future__ import annotations

from collections.abc import Collection

from orchestrator.conditions.partings import Parting
from orchestrator.results.model import Environment
from orchestrator.tools.model import ToolFile
from orchestrator.tools.npm import node_platform
from orchestrator.tools.shipment import resolve_tool, ship
from orchestrator.worker.parcel import read_content, read_entries
from orchestrator.worker.tracing import source_hash

_LONGEST_LINE = 120


def line_texts(partings: Collection[Parting], tool: ToolFile, environment: Environment) -> dict[Parting, str]:
    """The source text of each line of the tool at which two traced runs took different branches.

    A trace is untrusted, so only files that samerun sends to a platform for this tool are read, and only if their hash
    matches the trace's.
    """
    texts, platform = {}, "-".join(node_platform(environment))
    for parcel in ship(tool, resolve_tool(tool), environment).parcels if partings else ():
        entries = {entry.path.removeprefix("node_modules/"): entry for entry in read_entries(parcel.path)}
        with parcel.path.open("rb") as file:
            for parting in partings:
                entry = entries.get(parting.file.replace("{node_platform}", platform))
                content = read_content(file, entry) if entry else b""
                lines = content.splitlines()
                if source_hash(content) == parting.sha256 and 0 < parting.line <= len(lines):
                    text = lines[parting.line - 1].decode(errors="replace").strip()
                    texts[parting] = text[:_LONGEST_LINE] + "…" * (len(text) > _LONGEST_LINE)
    return texts
