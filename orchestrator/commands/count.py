"""`samerun count`: adds token counts to a result that was measured without the tokenizer's vocabulary."""

from __future__ import annotations

from pathlib import Path

from orchestrator.errors import InputError
from orchestrator.results.model import Result
from orchestrator.results.store import load_result, save_result
from orchestrator.results.tokens import count_tokens
from orchestrator.run.baselines import add_baselines


def has_answers(result: Result) -> bool:
    """Whether the result stores the text of any answer, so that there are tokens to count.

    A result without any may be another benchmark runner's file, and must not be rewritten.
    """
    return any(query.payloads for _, query in result.rows())


def count_and_save(result: Result, path: Path) -> bool:
    """Counts the tokens of a result's answers and of its grep and read-all baselines, and saves it to `path`.

    Returns False, and saves nothing, if the tokenizer's vocabulary is missing.
    """
    if not count_tokens(result):
        return False
    add_baselines(result)
    save_result(result, path)
    return True


def count(path: Path) -> Result | None:
    """Counts the tokens of a stored result, in place. None if it holds no answers."""
    result = load_result(path)
    if not has_answers(result):
        return None
    if not count_and_save(result, path):
        raise InputError("The tokenizer's vocabulary is missing.", "Run `samerun vocabulary [FILE]` first.")
    return result
