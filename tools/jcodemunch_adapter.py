"""jcodemunch-mcp's functions as samerun steps. It uses only what releases have long had in common."""

from __future__ import annotations

import json
import os
import sys
from importlib import metadata
from pathlib import Path
from typing import Any

# At the top, so that no timed call pays for an import.
from jcodemunch_mcp import config
from jcodemunch_mcp.parser.languages import LANGUAGE_EXTENSIONS
from jcodemunch_mcp.storage import IndexStore
from jcodemunch_mcp.tools.get_symbol import get_symbol_source
from jcodemunch_mcp.tools.index_folder import index_folder
from jcodemunch_mcp.tools.search_symbols import search_symbols

_CAPS = ("max_folder_files", "max_file_size")

# Older releases see the telemetry opt-out only once their configuration is loaded.
config.load_config()


def _checked(answer: dict[str, Any]) -> dict[str, Any]:
    if answer.get("error"):
        raise RuntimeError(answer["error"])
    return answer


def _name_file(index: str) -> Path:
    """Holds the name that jcodemunch gave the repository, which it takes from the `origin` remote."""
    return Path(index, "samerun-repository")


def _name(index: str) -> str:
    return _name_file(index).read_text(encoding="utf-8")


def _set_file_cap(max_files: str) -> None:
    if max_files:
        if not max_files.isdecimal() or int(max_files) < 1:
            raise ValueError("the option max_files must be a whole number from 1")
        os.environ["JCODEMUNCH_MAX_FOLDER_FILES"] = max_files
        config.load_config()


def index(root: str, index: str, max_files: str) -> dict[str, Any]:
    _set_file_cap(max_files)
    answer = _checked(index_folder(path=root, use_ai_summaries=False, storage_path=index))
    _name_file(index).write_text(answer["repo"], encoding="utf-8")
    return answer


def _search(index: str, query: str, limit: int, *, debug: bool) -> dict[str, Any]:
    return _checked(
        search_symbols(
            _name(index), query, max_results=limit, detail_level="standard", debug=debug, storage_path=index
        )
    )


def search(index: str, query: str, limit: int) -> dict[str, Any]:
    return _search(index, query, limit, debug=False)


def fetch(index: str, id: str) -> dict[str, Any]:
    return _checked(get_symbol_source(_name(index), symbol_id=id, storage_path=index))


def evidence(index: str, query: str, limit: int) -> dict[str, Any]:
    """Scores come only with `debug`, which would change the counted answer."""
    hits = _search(index, query, limit, debug=True)["results"]
    keys = ("id", "file", "line", "score")
    return {"results": [{key: hit[key] for key in keys} for hit in hits]}


def describe(index: str, max_files: str) -> dict[str, Any]:
    _set_file_cap(max_files)
    store = IndexStore(index)
    stored = store.load_index(*store.list_repos()[0]["repo"].split("/", 1))
    coverage = getattr(stored, "coverage", None) or {}
    return {
        "files": stored.source_files,
        "symbols": len(stored.symbols),
        "complete": coverage.get("complete"),
        "head": stored.git_head,
        "skipped": {**coverage.get("skip_counts", {}), **coverage.get("dropped_after_discovery", {})},
        "capabilities": {
            **{cap: config.get(cap) for cap in _CAPS},
            "grammars": metadata.version("tree-sitter-language-pack"),
            "languages": sorted(set(LANGUAGE_EXTENSIONS.values())),
        },
    }


if (
    __name__ == "__main__"
):  # For jcodemunch-mcp.toml: no tool of the server lists the files with their coverage.
    sys.stdout.write(json.dumps(describe(*sys.argv[1:])))
