"""`samerun vocabulary` and `samerun count`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Annotated

import typer

from orchestrator.errors import InputError


def vocabulary(
    file: Annotated[Path | None, typer.Argument(help="cl100k_base.tiktoken, if you have it.")] = None,
) -> None:
    """Supply the tokenizer's vocabulary, from FILE or by tiktoken's download."""
    from orchestrator.results.vocabulary import download_vocabulary, find_vocabulary, install_vocabulary

    path = install_vocabulary(file) if file else find_vocabulary() or download_vocabulary()
    sys.stdout.write(f"The vocabulary is at {path}\n")


def count(
    results: Annotated[list[Path], typer.Argument(help="Result files, which are updated in place.")],
) -> None:
    """Count the tokens of results that were measured without the vocabulary."""
    from orchestrator.commands.count import count_and_save, has_answers
    from orchestrator.render.table import whole
    from orchestrator.results.store import load_result

    for path in results:
        result = load_result(path)
        if not has_answers(result):
            sys.stdout.write(f"{path}: holds no answers, so there is nothing to count\n")
            continue
        if not count_and_save(result, path):
            raise InputError(
                "The tokenizer's vocabulary is missing.", "Run `samerun vocabulary [FILE]` first."
            )
        sys.stdout.write(f"{path}: {whole(result.usage.tokens)} tokens\n")
