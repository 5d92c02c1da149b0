"""What the same queries cost without the tool: reading everything, or grepping and reading the top three."""

from __future__ import annotations

import re
from collections.abc import Sequence

import msgspec

from orchestrator.cache import remembered
from orchestrator.corpus.contents import read_texts
from orchestrator.parcels import Parcel
from orchestrator.results.metrics import derive_figures
from orchestrator.results.model import RepositoryResult, Result
from orchestrator.results.vocabulary import TOKENIZER, TokenCounter, token_counter

_FILES_READ = 3


def _file_tokens(parcel: Parcel, files: list[str] | None, count: TokenCounter) -> dict[str, int]:
    def compute() -> bytes:
        return msgspec.json.encode({path: count(text) for path, text in read_texts(parcel, files)})

    return msgspec.json.decode(
        remembered("tokens", [TOKENIZER, parcel.digest, files], compute), type=dict[str, int]
    )


def _grep_tokens(
    parcel: Parcel,
    files: list[str] | None,
    queries: Sequence[str],
    tokens: dict[str, int],
    count: TokenCounter,
) -> list[int]:
    def compute() -> bytes:
        terms = [set(query.lower().split()) for query in queries]
        every_term = set[str]().union(*terms)
        matches: list[list[tuple[int, str]]] = [[] for _ in queries]
        for path, text in read_texts(parcel, files):
            text = text.lower()
            lines = text.splitlines()
            holding = {t: {n for n, line in enumerate(lines) if t in line} for t in every_term if t in text}
            for found, wanted in zip(matches, terms, strict=True):
                if matching := set[int]().union(*(holding[term] for term in wanted & holding.keys())):
                    found.append((-len(matching), path))
        ranked = ([path for _, path in sorted(found)] for found in matches)
        return msgspec.json.encode(
            [
                count("".join(f"{p}\n" for p in paths)) + sum(tokens[p] for p in paths[:_FILES_READ])
                for paths in ranked
            ]
        )

    return msgspec.json.decode(
        remembered("grep", [TOKENIZER, parcel.digest, files, queries], compute), type=list[int]
    )


def _measure(repository: RepositoryResult, parcel: Parcel, count: TokenCounter) -> None:
    listed = files = repository.indexed.files
    if listed is None and repository.root:
        files = [path for path, _ in read_texts(parcel) if path.startswith(f"{repository.root}/")]
    tokens = _file_tokens(parcel, files, count)
    grep = _grep_tokens(parcel, files, [query.text for query in repository.queries], tokens, count)
    repository.baseline_files = "staged" if listed is None else "indexed"
    if files is not None and len(tokens) < len(files):
        repository.notes.append(
            f"{len(files) - len(tokens)} indexed files are not in the corpus or the baselines"
        )
    read_all = sum(tokens.values())
    for query, grep_tokens in zip(repository.queries, grep, strict=True):
        query.usage.grep_tokens, query.usage.read_all_tokens = grep_tokens, read_all


def add_baselines(result: Result) -> None:
    """For each counted repository that lacks them and whose corpus is in this machine's cache."""
    for repository in result.repositories:
        if repository.baseline_files or repository.usage.tokens is None:
            continue
        parcel = Parcel(repository.parcel or "")
        if re.fullmatch("[0-9a-f]{64}", parcel.digest) and parcel.is_intact() and (count := token_counter()):
            _measure(repository, parcel, count)
    derive_figures(result)
