"""`samerun count`."""

from __future__ import annotations

from pathlib import Path

from orchestrator.results.model import Result
from orchestrator.results.store import save_result
from orchestrator.results.tokens import count_tokens
from orchestrator.run.baselines import add_baselines


def has_answers(result: Result) -> bool:
    """Saving one without any would replace another harness's file with samerun's reading of it."""
    return any(query.payloads for _, query in result.rows())


def count_and_save(result: Result, path: Path) -> bool:
    """False if there is no vocabulary."""
    if not count_tokens(result):
        return False
    add_baselines(result)
    save_result(result, path)
    return True
