"""Whether two ranked lists differ by a tie or for real. In doubt the verdict is `undetermined`, never a tie."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import zip_longest
from operator import attrgetter
from typing import NamedTuple

from orchestrator.compare.model import Tie, Verdict
from orchestrator.results.hit_lists import has_ids, locations_of, scores_of
from orchestrator.results.model import Hit, QueryResult
from orchestrator.results.scores import (
    NOISE,
    direction_of,
    end_of_tie,
    equal_scores,
    holds_noise,
    without_noise,
)
from orchestrator.text import count_of

Identity = Callable[[Hit], str]
_place: Identity = attrgetter("location")
_FIRST_FEW = 8


class Judgement(NamedTuple):
    verdict: Verdict
    reason: str = ""
    ties: Sequence[Tie] = ()


def _keys(hits: Sequence[Hit], identity: Identity) -> list[str]:
    """A unique key for each hit. If a tool returns one place several times, the repeats are numbered."""
    keys = locations_of(hits) if identity is _place else list(map(identity, hits))
    if len(set(keys)) < len(keys):
        seen: Counter[str] = Counter()
        for index, key in enumerate(keys):
            seen[key] += 1
            keys[index] = key if seen[key] == 1 else f"{key}\0{seen[key]}"
    return keys


class Side:
    """One result's hits for a query, prepared for comparing. Scores that are only rounding noise are set to 0.

    `hits` are those within the limit, and `deep` is the longer list that was recorded to show ties. `scores` and
    `deep_scores` are their scores.
    """

    def __init__(
        self, name: str, query: QueryResult, limit: int, tolerance: float, identity: Identity = _place
    ) -> None:
        deep = query.ranking.hits if query.ranking else query.hits
        self.deep, self.deep_scores = deep, scores_of(deep)
        self._ascending = ascending = sorted(filter(None, self.deep_scores))
        self.name, self.floor = name, NOISE * max(-ascending[0], ascending[-1]) if ascending else 0.0
        if holds_noise(ascending, self.floor):
            self.deep = without_noise(deep, self.floor)
            self.deep_scores = scores_of(self.deep)
        self._is_start_of_deep = query.hits is deep or deep[: len(query.hits)] == query.hits
        if self._is_start_of_deep:
            self.hits = self.deep if query.hits is deep else self.deep[: len(query.hits)]
        else:
            self.hits = without_noise(query.hits, self.floor)
        self.exhausted = len(query.hits) < limit if query.ranking is None else query.ranking.exhausted
        self.tolerance, self._identity = tolerance, identity

    @cached_property
    def scores(self) -> Sequence[float | None]:
        return self.deep_scores if self.deep is self.hits else scores_of(self.hits)

    @cached_property
    def keys(self) -> list[str]:
        return _keys(self.hits, self._identity)

    @cached_property
    def deep_keys(self) -> list[str]:
        return self.keys if self.deep is self.hits else _keys(self.deep, self._identity)

    @cached_property
    def known(self) -> dict[str, float | None]:
        """The score of every hit recorded for the query, also past the suite's limit, by its key (path and line).

        If a hit is both in the answer and in the longer list recorded to show ties, the answer's score is used.
        """
        known = dict(zip(self.deep_keys, self.deep_scores, strict=True))
        if self._is_start_of_deep:
            return known
        for key, score in zip(self.keys, self.scores, strict=True):
            if score is not None or key not in known:
                known[key] = score
        return known

    def location_of(self, key: str) -> str:
        """The location of the hit with this key, which must be `known`."""
        hits, keys = (self.hits, self.keys) if key in self.keys else (self.deep, self.deep_keys)
        return hits[keys.index(key)].location

    @cached_property
    def ranked_keys(self) -> list[str]:
        """The keys of the hits that have a rank, in order.

        Hits past the suite's limit are included if the longer list that holds them starts with the answer's hits.
        """
        return self.deep_keys if self.is_coherent else self.keys

    def rank_of(self, key: str) -> int | None:
        """The rank, from 1, of the hit with this key. None if it has none."""
        try:
            return self.ranked_keys.index(key) + 1
        except ValueError:
            return None

    @property
    def is_recorded_whole(self) -> bool:
        """Whether the tool's whole ranking is recorded, so that a hit without a rank is absent and not further down."""
        return self.exhausted and self.is_coherent

    @property
    def is_coherent(self) -> bool:
        """Whether the longer list that was recorded to show ties starts with the hits within the limit, as it must."""
        if self._is_start_of_deep or self.deep[: len(self.hits)] == self.hits:
            return True
        return self.deep_keys[: len(self.keys)] == self.keys and all(
            equal_scores(hit.score, deep.score, self.tolerance)
            for hit, deep in zip(self.hits, self.deep, strict=False)
        )

    @cached_property
    def direction(self) -> int | None:
        # Most lists descend, which their first few scores and one comparison of lists can show.
        if (
            self.deep_scores == self._ascending[::-1]
            and direction_of(self.deep_scores[:_FIRST_FEW], self.tolerance) == -1
        ):
            return -1
        return direction_of(self.deep_scores, self.tolerance)

    def has_gone_past(self, score: float | None, fallback_direction: int | None) -> bool:
        last = self.deep_scores[-1] if self.deep else None
        direction = fallback_direction if self.direction == 0 else self.direction
        if score is None or last is None or not direction or equal_scores(score, last, self.tolerance):
            return False
        return (last - score) * direction > 0


def _recorded_hits(query: QueryResult) -> Sequence[Hit]:
    if query.ranking is None:
        return query.hits
    deep = query.ranking.hits
    return deep if deep is query.hits or deep[: len(query.hits)] == query.hits else [*query.hits, *deep]


def _has_two_ids_at_one_place(hits: Sequence[Hit]) -> bool:
    if not has_ids(hits):
        return False
    places = len({(hit.path, hit.line) for hit in hits})
    return places < len(hits) and places < len({(hit.path, hit.line, hit.id) for hit in hits})


def _identity(base: QueryResult, other: QueryResult) -> Identity:
    """Chooses the function that gives a hit the key by which it is matched between two answers.

    The key is the hit's path and line, with its id added where several hits share those and both sides use the same
    ids.
    """
    recorded = list(map(_recorded_hits, (base, other)))
    if not any(map(_has_two_ids_at_one_place, recorded)):
        return _place
    ids: defaultdict[str, tuple[set[str | None], set[str | None]]] = defaultdict(lambda: (set(), set()))
    for side, hits in enumerate(recorded):
        for hit in hits:
            ids[_place(hit)][side].add(hit.id)
    told_apart = {at for at, (a, b) in ids.items() if (a <= b or b <= a) and None not in a and None not in b}
    return lambda hit: f"{at}\0\0{hit.id}" if (at := _place(hit)) in told_apart else at


def sides(base: QueryResult, other: QueryResult, limit: int, tolerance: float) -> tuple[Side, Side]:
    shared = limit, tolerance, _identity(base, other)
    return Side("the base", base, *shared), Side("this result", other, *shared)


def is_rescored(key: str, base: Side, other: Side) -> bool:
    """Whether both sides give the hit with this key a score, and the two differ by more than the tolerance."""
    first, second = base.known.get(key), other.known.get(key)
    return first is not None and second is not None and not equal_scores(first, second, base.tolerance)


def _really_differs(key: str, shown: Side, opposite: Side) -> bool:
    if key in opposite.known:
        return opposite.known[key] != shown.known[key] and is_rescored(key, shown, opposite)
    return opposite.exhausted or opposite.has_gone_past(shown.known[key], shown.direction)


def _first_moved_hit(base: Side, other: Side) -> str:
    """The key of the hit to blame for the first rank at which two lists differ.

    Of the two hits at that rank, it is the one that moved further.
    """
    parting = next(keys for keys in zip_longest(base.keys, other.keys) if keys[0] != keys[1])

    def distance(key: str) -> tuple[int, bool]:
        ranks = base.rank_of(key), other.rank_of(key)
        before, after = ranks[0] or len(base.ranked_keys) + 1, ranks[1] or len(other.ranked_keys) + 1
        return abs(after - before) + (None in ranks), is_rescored(key, base, other)

    return max(filter(None, parting), key=distance)


def _what_became_of(key: str, base: Side, other: Side) -> str:
    before, after = base.rank_of(key), other.rank_of(key)
    if before is None:
        move = "is new at" if base.is_recorded_whole else f"rose from below rank {len(base.ranked_keys)} to"
        move += f" rank {after}"
    elif after is None:
        move = f"fell from rank {before} to below rank {len(other.ranked_keys)}"
        move = f"is gone from rank {before}" if other.is_recorded_whole else move
    else:
        move = f"{'rose' if after < before else 'fell'} from rank {before} to {after}"
        move = f"kept rank {before}" if before == after else move
    scores = [f"{score:.9g}" for side in (base, other) if (score := side.known.get(key)) is not None]
    shown = scores if is_rescored(key, base, other) else scores[:1]
    location = (base if key in base.known else other).location_of(key)
    return f"{location} {move}" + (f" (score {' to '.join(shown)})." if shown else ".")


def _real_difference(base: Side, other: Side, tolerance: float) -> str | None:
    """Explains in words why two lists of hits are a real change and no tie-break. None if nothing shows that.

    It says what became of the first hit that moved. If that alone could be a tie, it adds the proof, such as a changed
    score.
    """
    both_ways = ((base, other), (other, base))
    differing = (key for one, another in both_ways for key in one.keys if _really_differs(key, one, another))
    changed = next(differing, None)
    rescored_ranks = (
        f"Rank {rank} scores {first:.9g} in the base and {second:.9g} in this result."
        for rank, (first, second) in enumerate(zip(base.scores, other.scores, strict=False), 1)
        if None not in (first, second) and not equal_scores(first, second, tolerance)
    )
    if len(base.hits) != len(other.hits):
        evidence = f"The base shows {count_of(len(base.hits), 'hit')} and this result {len(other.hits)}."
    elif not (
        evidence := next(rescored_ranks, "") if changed is None else _what_became_of(changed, base, other)
    ):
        return None
    mover = _first_moved_hit(base, other)
    is_evidence = len(base.hits) == len(other.hits) and any(
        mover in one.keys and _really_differs(mover, one, another) for one, another in both_ways
    )
    return _what_became_of(mover, base, other) + ("" if is_evidence else f" {evidence}")


def _why_undetermined(base: Side, other: Side) -> str | None:
    for shown, opposite in ((base, other), (other, base)):
        if any(shown.known[key] is None for key in shown.keys):
            return "The hits differ, and there are no scores to tell a tie by."
        if not shown.is_coherent:
            return f"In {shown.name}, a higher limit gave other top hits for this query, so its ties are not known."
        if shown.direction is None or shown.direction * (opposite.direction or 0) < 0:
            return f"In {shown.name}, the list is not in the order of its scores, so they cannot show a tie."
        for key in shown.keys:
            if key not in opposite.known:
                return f"The tie is deeper than the {len(opposite.deep)} hits recorded in {opposite.name}."
    return None


def _ties(base: Side, other: Side, tolerance: float) -> list[Tie]:
    ties, start, shown = [], 0, len(base.hits)
    while start < shown:
        end = end_of_tie(base.deep_scores, start, tolerance)
        if base.keys[start:end] != other.keys[start:end]:
            first, second = ([hit.location for hit in side.hits[start:end]] for side in (base, other))
            ties.append(Tie(base.scores[start] or 0.0, first, second, end - start, end > shown))
        start = end
    return ties


def judge_differing(base: Side, other: Side, tolerance: float) -> Judgement:
    """Judges two lists of hits that differ: a real change, a tie-break, or undetermined."""
    if reason := _real_difference(base, other, tolerance):
        return Judgement("real-change", reason)
    if reason := _why_undetermined(base, other):
        return Judgement("undetermined", reason)
    return Judgement("tie-break", "Hits of equal score changed places.", _ties(base, other, tolerance))
