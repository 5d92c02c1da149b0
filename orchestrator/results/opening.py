"""Opening stored results for use: shards merged, and tokens counted if they were not."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from orchestrator.errors import InputError
from orchestrator.results.model import Result
from orchestrator.results.shards import merge_shards
from orchestrator.results.store import load_results
from orchestrator.results.tokens import count_tokens


def open_results(paths: Sequence[Path], *, allow_none: bool = False) -> list[Result]:
    """With shards merged, and with tokens counted if that could not be done when they were measured."""
    results = load_results(paths)
    if not results and not allow_none:
        raise InputError(f"{', '.join(map(str, paths))}: holds no result.", "Run `samerun matrix` first.")
    for result in results:
        count_tokens(result)
    return merge_shards(results)


def open_result(path: Path) -> Result:
    results = open_results([path])
    if len(results) > 1:
        raise InputError(f"{path}: holds {len(results)} results where one is needed.", "Name one file.")
    return results[0]
