"""What the same queries cost without the tool: reading everything, or grepping and reading the top three."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Sequence

import msgspec

from orchestrator.cache import remembered
from orchestrator.corpus.contents import read_in_pieces
from orchestrator.parcels import Parcel
from orchestrator.results.metrics import derive_figures
from orchestrator.results.model import RepositoryResult, Result
from orchestrator.results.vocabulary import TOKENIZER, TokenCounter, token_counter

_FILES_READ = 3


def _file_tokens(parcel: Parcel, files: list[str] | None, count: TokenCounter) -> dict[str, int]:
    def compute() -> bytes:
        # Unlike msgspec, `json` can store a file name that is not Unicode.
        return json.dumps(
            {path: count.in_pieces(text) for path, text in read_in_pieces(parcel, files)}
        ).encode()

    return dict(json.loads(remembered("tokens", [TOKENIZER, parcel.digest, files], compute)))


def count_matching_lines(pieces: Iterable[str], queries: Sequence[set[str]]) -> list[int]:
    """Counts, for each query, the lines of a text that hold any of its words, ignoring case.

    Each query is a set of lower-case words. The text comes in `pieces`, and a line may span several.
    """
    terms = set[str]().union(*queries)
    overlap = max(map(len, terms), default=1)
    counts, last_counted = [0] * len(queries), [-1] * len(queries)
    first, unfinished = 0, ""
    for piece in pieces:
        text = (unfinished + piece).lower()
        # Append a space so that the last item is always the unfinished line. No search term contains a space.
        lines = f"{text} ".splitlines()
        holding = {t: {n for n, line in enumerate(lines, first) if t in line} for t in terms if t in text}
        for index, wanted in enumerate(queries):
            if matching := set[int]().union(*(holding[term] for term in wanted & holding.keys())):
                counts[index] += len(matching - {last_counted[index]})
                last_counted[index] = max(matching)
        first, unfinished = first + len(lines) - 1, lines[-1][-overlap - 1 : -1]
    return counts


def _grep_tokens(
    parcel: Parcel,
    files: list[str] | None,
    queries: Sequence[str],
    tokens: dict[str, int],
    count: TokenCounter,
) -> list[int]:
    def compute() -> bytes:
        terms = [set(query.lower().split()) for query in queries]
        matches: list[list[tuple[int, str]]] = [[] for _ in queries]
        for path, text in read_in_pieces(parcel, files):
            for found, lines in zip(matches, count_matching_lines(text, terms), strict=True):
                found += [(-lines, path)] if lines else []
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
        files = [path for path, _ in read_in_pieces(parcel) if path.startswith(f"{repository.root}/")]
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
    """Adds to `result` what each query would cost in tokens without the tool, for comparison.

    There are two baselines: reading every file, and running grep and then reading its top three files. A repository is
    skipped if it has these figures already, has no token counts, is a set of documents, or is not cached.
    """
    for repository in result.repositories:
        # Nobody greps a corpus of documents, or reads its one file.
        if repository.baseline_files or repository.usage.tokens is None or repository.has_documents:
            continue
        parcel = Parcel(repository.parcel or "")
        if re.fullmatch("[0-9a-f]{64}", parcel.digest) and parcel.is_intact() and (count := token_counter()):
            _measure(repository, parcel, count)
    derive_figures(result)
