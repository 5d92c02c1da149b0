"""BM25 over a symbol's name, signature and doc comment, with a whole-number weight for each."""

from __future__ import annotations

import math
from collections import Counter
from decimal import Decimal
from typing import NamedTuple

from .store import Entry, IndexedFile
from .terms import split_terms

# There is no model behind "semantic": the modes only weigh the name, signature and doc comment apart.
FIELD_WEIGHTS = {"auto": (3, 1, 1), "lexical": (3, 1, 0), "semantic": (1, 1, 1)}
SCORE_DECIMALS = 6


class Ranking(NamedTuple):
    mode: str
    ties: str
    k1: float
    b: float


class Candidate(NamedTuple):
    """A symbol that holds at least one of the query's terms."""

    path: str
    entry: Entry
    length: int
    frequencies: Counter[str]

    @property
    def id(self) -> str:
        return f"{self.path}:{self.entry.line}:{self.entry.name}"


def search(files: list[IndexedFile], query: str, ranking: Ranking, limit: int) -> list[dict[str, object]]:
    weights = FIELD_WEIGHTS.get(ranking.mode, FIELD_WEIGHTS["auto"])
    candidates, total_length = find_candidates(files, set(split_terms(query)), weights)
    if not candidates:
        return []
    symbols = sum(len(file.entries) for file in files)
    holders = Counter(term for candidate in candidates for term in candidate.frequencies)
    rarity = {term: inverse_frequency(holding, symbols) for term, holding in holders.items()}

    if ranking.ties == "id":
        candidates.sort(key=lambda candidate: candidate.id)
    scored = [(score(each, rarity, total_length / symbols, ranking), each) for each in candidates]
    scored.sort(key=lambda pair: -pair[0])  # stable, so ties keep the order they have by now
    return [describe(candidate, value) for value, candidate in scored[:limit]]


def find_candidates(
    files: list[IndexedFile], wanted: set[str], weights: tuple[int, int, int]
) -> tuple[list[Candidate], int]:
    """The matching symbols in walk order, and the weighted length of all symbols together."""
    candidates = []
    total_length = 0
    for file in files:
        for entry in file.entries:
            terms = [term for field, weight in zip(entry.terms, weights) for term in field.split() * weight]
            total_length += len(terms)
            if not wanted.isdisjoint(terms):
                frequencies = Counter(term for term in terms if term in wanted)
                candidates.append(Candidate(file.path, entry, len(terms), frequencies))
    return candidates, total_length


def inverse_frequency(holding: int, symbols: int) -> float:
    # Decimal's logarithm is correctly rounded everywhere; math.log is whatever the C library gives.
    return float(Decimal(1 + (symbols - holding + 0.5) / (holding + 0.5)).ln())


def score(candidate: Candidate, rarity: dict[str, float], mean_length: float, ranking: Ranking) -> float:
    damping = ranking.k1 * (1 - ranking.b + ranking.b * candidate.length / mean_length)
    # fsum is exact, so neither the terms' order nor Python 3.12's new sum() can move the last digit.
    total = math.fsum(
        rarity[term] * frequency * (ranking.k1 + 1) / (frequency + damping)
        for term, frequency in candidate.frequencies.items()
    )
    return round(total, SCORE_DECIMALS)


def describe(candidate: Candidate, value: float) -> dict[str, object]:
    entry = candidate.entry
    return {
        "id": candidate.id,
        "path": candidate.path,
        "line": entry.line,
        "name": entry.name,
        "kind": entry.kind,
        "signature": entry.signature,
        "score": value,
    }
