"""Matches hits against a query's targets, the places that its labels say it should find."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from msgspec.structs import astuple

from orchestrator.results.hit_lists import hits_in_files, remembered
from orchestrator.results.model import Hit, Label, QueryResult
from orchestrator.suites.places import Place, parse_place


class Find(NamedTuple):
    """A hit that is the first in its list to match one or more targets, the places that the query should find.

    `grades` are those targets' relevance grades, and `earlier` counts such hits that rank above it.
    """

    rank: int
    grades: tuple[int, ...]
    earlier: int


class Outcome(NamedTuple):
    """One query's hits, matched against its labels, as the input of a metric.

    `finds` are the hits that first match an expected place, `grades` the relevance grades of all expected places, and
    `returned` the number of hits.
    """

    finds: tuple[Find, ...]
    grades: tuple[int, ...]
    returned: int


_Numbered = list[tuple[int, Place]]


def _one_for_each_file(labels: Sequence[Label]) -> list[Label]:
    """The label with the highest grade in each file."""
    best: dict[tuple[str, bool], Label] = {}
    for label in labels:
        file = parse_place(label.hit).path, label.suffix
        if file not in best or label.grade > best[file].grade:
            best[file] = label
    return list(best.values())


@lru_cache(maxsize=16_384)  # Every platform has the same labels.
def _index(
    expected: tuple[str, ...], graded: tuple[tuple[Any, ...], ...], by_file: bool
) -> tuple[list[list[Label]], tuple[int, ...], dict[str, _Numbered], _Numbered]:
    """Builds the lookup tables for a query's targets, the places that it should find.

    Returns each target's labels, each target's grade, the (target number, place) pairs by path, and the pairs that may
    also match the end of a path.
    """
    targets = [[Label(hit) for hit in expected]] if expected else []
    relevant = [Label(hit, grade, suffix) for hit, grade, suffix in graded if grade > 0]
    targets += [[label] for label in (_one_for_each_file(relevant) if by_file else relevant)]
    by_path: dict[str, _Numbered] = {}
    by_suffix: _Numbered = []
    for number, labels in enumerate(targets):
        for label in labels:
            # A file's name, or a TREC document's, may itself look like `path:LINE`.
            named = parse_place(label.hit)
            for place in {Place(named.path) if by_file else named, Place(label.hit)}:
                by_path.setdefault(place.path, []).append((number, place))
                if label.suffix:
                    by_suffix.append((number, place))
    return targets, tuple(labels[0].grade for labels in targets), by_path, by_suffix


class Targets:
    """Matches hits against a query's targets: the places that it should find, numbered from 0.

    All of `expected_hits` are alternatives, and form one target. Each label with a grade above 0 is another. Where the
    query is scored by file, a target is its whole file, and ranks count files.
    """

    def __init__(self, query: QueryResult) -> None:
        graded = tuple(map(astuple, query.relevant))
        self._by_file = query.score_by == "file"
        self.key = (
            tuple(query.expected_hits),
            graded,
            self._by_file,
        )  # Equal for queries with the same labels.
        self.labels, self.grades, self._by_path, self._by_suffix = _index(*self.key)

    @property
    def most_in_one_file(self) -> int:
        """An upper bound on how many of the query's targets (expected places) a single hit can match.

        It is the most targets that share a file name. Folders are ignored, since a label may give only the end of a
        path.
        """
        by_name: dict[str, set[int]] = {}
        for path, places in self._by_path.items():
            by_name.setdefault(path.rpartition("/")[2], set()).update(number for number, _ in places)
        return max(map(len, by_name.values()), default=1)

    def in_file_of(self, hit: Hit) -> Sequence[tuple[int, Place]]:
        """The query's right answers that are in the same file as `hit`, each as (its index among them, its lines)."""
        found = self._by_path.get(hit.path, [])
        if not self._by_suffix:
            return found
        return found + [numbered for numbered in self._by_suffix if hit.path.endswith(f"/{numbered[1].path}")]

    def met_by(self, hit: Hit) -> frozenset[int]:
        return frozenset([n for n, place in self.in_file_of(hit) if place.overlaps(hit.line, hit.end_line)])

    def candidates(self, hits: Sequence[Hit]) -> Iterable[tuple[int, Hit]]:
        """Each hit whose path may match a label, with its index. This is a quick filter for long lists."""
        return enumerate(hits) if self._by_suffix else hits_in_files(hits, self._by_path.keys())

    def ranked(self, hits: Sequence[Hit]) -> Sequence[Hit]:
        """The list in which metrics count ranks: `hits` itself, unless the query is scored by whole files.

        Then each file appears once, without lines, in the order of its first hit: a.py:1, a.py:9, b.py:3 give a.py,
        b.py.
        """
        return list(map(Hit, dict.fromkeys(hit.path for hit in hits))) if self._by_file else hits

    def first_met(self, hits: Sequence[Hit]) -> Iterator[tuple[int, frozenset[int]]]:
        """Yields each rank whose hit matches expected places that no earlier hit did, with those places' numbers."""
        met: set[int] = set()
        for index, hit in self.candidates(self.ranked(hits)) if self.grades else ():
            if new := self.met_by(hit) - met:
                met |= new
                yield index + 1, new
                if len(met) == len(self.grades):
                    return

    def finds(self, hits: Sequence[Hit]) -> list[Find]:
        """The hits that match an expected place that no earlier hit did. Only those earn credit in a metric."""
        return [
            Find(rank, tuple(self.grades[number] for number in new), earlier)
            for earlier, (rank, new) in enumerate(self.first_met(hits))
        ]

    def outcome(self, hits: Sequence[Hit]) -> Outcome:
        def match() -> Outcome:
            return Outcome(tuple(self.finds(hits)), self.grades, len(self.ranked(hits)))

        return remembered(hits, ("outcome", self.key), match)

    def first_rank(self, hits: Sequence[Hit]) -> int | None:
        return next((rank for rank, _ in self.first_met(hits)), None)
