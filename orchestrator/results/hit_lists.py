"""Reading a list of hits by column, and a compact form for the long lists of run files.

A run file can rank millions of documents, and an object for each would take most of the time and memory. So code that
goes through every hit of a list uses the functions here, which give the same answer for a `list` and for `PackedHits`.
"""

from __future__ import annotations

from array import array
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence, Set
from itertools import repeat
from typing import TypeVar, cast, final, overload

from orchestrator.results.model import Hit

# Up to this many paths are searched for one by one, which is faster than splitting the list.
_FEW_PATHS = 8

T = TypeVar("T")


# The functions below test `type(hits)`, since `isinstance` is slow for a subclass of `Sequence`.
@final
class PackedHits(Sequence[Hit]):
    """A read-only list of at least one hit, stored as one string of paths and one array of scores.

    The hits have no line or id, and their paths are all different and hold no spaces, as in a run file. A `Hit` is made
    each time one is read.
    """

    def __init__(self, paths: Sequence[str], scores: Sequence[float] | None) -> None:
        self._length = len(paths)
        self._paths = " ".join(paths)
        self._scores = None if scores is None else array("d", scores)
        self.worked_out: dict[Hashable, object] = {}  # See `remembered`.

    def paths(self) -> list[str]:
        return self._paths.split(" ")

    def scores(self) -> Sequence[float | None]:
        return [None] * self._length if self._scores is None else self._scores.tolist()

    def in_files(self, wanted: Set[str]) -> list[tuple[int, Hit]]:
        """Each hit whose path is one of `wanted`, with its index, in order."""
        if len(wanted) > _FEW_PATHS:
            found = [(index, path) for index, path in enumerate(self.paths()) if path in wanted]
        else:
            text = f" {self._paths} "
            starts = ((text.find(f" {path} "), path) for path in wanted if " " not in path)
            found = sorted((text.count(" ", 0, start), path) for start, path in starts if start >= 0)
        return [(index, self._hit(path, index)) for index, path in found]

    def _hit(self, path: str, index: int) -> Hit:
        return Hit(path, score=None if self._scores is None else self._scores[index])

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[Hit]:
        return map(Hit, self.paths(), repeat(None), repeat(None), self.scores())

    @overload
    def __getitem__(self, index: int) -> Hit: ...

    @overload
    def __getitem__(self, index: slice) -> list[Hit]: ...

    def __getitem__(self, index: int | slice) -> Hit | list[Hit]:
        if isinstance(index, slice):
            paths = self.paths()
            return [self._hit(paths[number], number) for number in range(self._length)[index]]
        number = range(self._length)[index]
        return self._hit(self._paths.split(" ", number + 1)[number], number)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, PackedHits):
            return self is other or (self._paths == other._paths and self._scores == other._scores)
        return isinstance(other, list) and len(other) == self._length and list(self) == other

    def __repr__(self) -> str:
        return repr(list(self))


def scores_of(hits: Iterable[Hit]) -> Sequence[float | None]:
    return hits.scores() if type(hits) is PackedHits else [hit.score for hit in hits]


def locations_of(hits: Iterable[Hit]) -> list[str]:
    if type(hits) is PackedHits:
        return hits.paths()
    return [hit.path if hit.line is None else hit.location for hit in hits]


def has_scores(hits: Iterable[Hit]) -> bool:
    """Whether any of the hits has a score."""
    scores = scores_of(hits)
    return scores.count(None) < len(scores)


def has_ids(hits: Iterable[Hit]) -> bool:
    """Whether any of the hits has an id."""
    return type(hits) is not PackedHits and any(hit.id is not None for hit in hits)


def hits_in_files(hits: Iterable[Hit], paths: Set[str]) -> Iterable[tuple[int, Hit]]:
    """Each hit whose path is one of `paths`, with its index, in order."""
    if type(hits) is PackedHits:
        return hits.in_files(paths)
    return ((index, hit) for index, hit in enumerate(hits) if hit.path in paths)


def remembered(hits: Iterable[Hit], key: Hashable, work: Callable[[], T]) -> T:
    """The result of `work`, which must depend only on `hits` and `key`.

    Packed hits cannot change, so for them it is worked out once. For a list it is worked out each time.
    """
    if type(hits) is not PackedHits:
        return work()
    if key not in hits.worked_out:
        hits.worked_out[key] = work()
    return cast(T, hits.worked_out[key])
