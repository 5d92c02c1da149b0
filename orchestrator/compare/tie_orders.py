"""A metric's worst, expected and best value over every order of one ranking's ties."""

from __future__ import annotations

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain
from statistics import fmean
from typing import NamedTuple, TypeVar

from orchestrator.results.metric_table import Counts, Metric
from orchestrator.results.targets import Find

# The exact search takes about a tenth of a second for this many steps.
MAX_STEPS = 50_000
SAMPLED_ORDERS = 200

# The numbers of the targets that one hit meets.
Met = tuple[int, ...]


@dataclass(frozen=True)
class Range:
    """A metric's worst, expected and best value over the orders in which ties could be broken.

    Unless it `is_exact`, `worst` and `best` are only bounds, and `expected` an estimate. If it `is_observed`, the
    scores do not show the ties, and all three are the value of the order that was seen.
    """

    worst: float
    expected: float
    best: float
    is_exact: bool = field(default=True, compare=False)
    is_observed: bool = field(default=False, compare=False)


class TiedHits(NamedTuple):
    """One tie in a query's ranking: `size` hits of equal score, below `start` higher hits.

    `useful` lists the tied hits that find an expected place which no higher hit found. Each is given as the indexes of
    the places that it finds.
    """

    start: int
    size: int
    useful: tuple[Met, ...]

    @property
    def targets(self) -> set[int]:
        return set(chain(*self.useful))


class OpenEnd(NamedTuple):
    """Marks that a ranking's last tie may go on past the hits that were recorded.

    The unrecorded hits may match any of the `unmet` targets (labelled places not found above), up to `per_hit` each.
    """

    unmet: Met
    per_hit: int


class TiedRanking(NamedTuple):
    """What a metric needs of one query's hits: the labels' relevance `grades`, and the ties that may match labels.

    `shown` is the number of hits within the suite's limit. Queries that are equal in all this share one calculation.
    """

    grades: tuple[int, ...]
    shown: int
    ties: tuple[TiedHits, ...]
    open_end: OpenEnd | None = None


class _Pool(NamedTuple):
    """The relevant hits of a tie that have no rank yet, while a metric is computed over all orders of that tie.

    A relevant hit matches one or more targets, the places that the query should find. `shared` lists each hit that
    matches several targets, and the other hits on those targets. The remaining targets are only counted, in `alike`:
    `((2, 1), 5)` means five targets of relevance grade 2 with one hit each. Which of those five comes first cannot
    change a metric, so a tie of hundreds leaves only a few different pools to compute.
    """

    alike: tuple[tuple[tuple[int, int], int], ...]
    shared: tuple[Met, ...]

    def draws(self, grades: Sequence[int]) -> Iterator[tuple[int, tuple[int, ...], _Pool]]:
        """Yields each relevant hit that could take the next rank of a tie. Interchangeable hits come once.

        Each item is (number of such hits, relevance grades of the labels that one matches, pool of the hits left).
        """
        for index, ((grade, hits), count) in enumerate(self.alike):
            fewer = (((grade, hits), count - 1),) if count > 1 else ()
            rest = (*self.alike[:index], *fewer, *self.alike[index + 1 :])
            yield hits * count, (grade,), _Pool(rest, self.shared)
        for hit, count in Counter(self.shared).items():
            others = (tuple(target for target in other if target not in hit) for other in self.shared)
            left = _Pool(self.alike, tuple(sorted(filter(None, others))))
            yield count, tuple(grades[target] for target in hit), left


@lru_cache(maxsize=4096)
def _draws(pool: _Pool, grades: tuple[int, ...]) -> list[tuple[int, tuple[int, ...], _Pool]]:
    """A cached list of `pool.draws(grades)`: the relevant hits that could take the next rank of a tie.

    `pool` holds the tie's relevant hits that have no rank yet. The same pool comes up at each rank of its tie, and in
    most queries.
    """
    return list(pool.draws(grades))


def _pool_of(tie: TiedHits, grades: Sequence[int]) -> _Pool:
    if len(tie.useful) == 1 and len(hit := tie.useful[0]) == 1:  # The usual case, without the counting.
        return _Pool((((grades[hit[0]], 1), 1),), ())
    sharing = {target for hit in tie.useful if len(hit) > 1 for target in hit}
    hits_of = Counter(hit[0] for hit in tie.useful if hit[0] not in sharing)
    alike = Counter((grades[target], hits) for target, hits in hits_of.items())
    return _Pool(tuple(sorted(alike.items())), tuple(hit for hit in tie.useful if hit[0] in sharing))


_State = TypeVar("_State")
# The chance of reaching a state, and the least and the most credit with which it can be reached.
_Reached = tuple[float, float, float]
States = dict[_State, _Reached]


def add_state(states: States[_State], state: _State, chance: float, least: float, most: float) -> None:
    known = states.get(state)
    if known is None:
        states[state] = chance, least, most
    else:
        states[state] = known[0] + chance, min(known[1], least), max(known[2], most)


def range_of_endings(
    metric: Metric,
    grades: Sequence[int],
    endings: Sequence[tuple[tuple[int, int, int], _Reached]],
    expected_credit: float,
) -> Range:
    """A metric's worst, expected and best value, from `endings`: all the ways in which a ranking's ties can turn out.

    An ending is a pair. Its first part counts (hits that matched a new label, labels matched, hits returned), and its
    second is (probability, least credit, most credit). Credit is the metric before normalising, as DCG is for nDCG.
    `expected_credit` is its mean over all tie orders, and `grades` are the labels' relevance grades.
    """
    if of_counts := metric.measure.of_counts:
        values = [float(of_counts(Counts(*counts, len(grades)))) for counts, _ in endings]
        worst, best = min(values), max(values)
        expected = sum(value * chance for value, (_, (chance, _, _)) in zip(values, endings, strict=True))
        return Range(worst, min(max(expected, worst), best), best)
    worst, best = min(least for _, (_, least, _) in endings), max(most for _, (_, _, most) in endings)
    ideal = metric.measure.ideal(grades, metric.depth) or 1  # It is 0 if every label has grade 0.
    return Range(worst / ideal, min(max(expected_credit, worst), best) / ideal, best / ideal)


def _exact(metric: Metric, ranking: TiedRanking, cutoff: int) -> Range | None:
    """The metric's exact worst, expected and best value over all tie orders; None if that takes too many steps.

    Only the top `cutoff` ranks count. It fills one rank after another, and merges the orders that leave the same hits
    to place.
    """
    # A state is what is left to place, the number of finds so far, and the number of targets that they meet.
    states: States[tuple[_Pool, int, int]] = {(_Pool((), ()), 0, 0): (1.0, 0.0, 0.0)}
    expected, steps = 0.0, 0
    for tie in (tie for tie in ranking.ties if tie.start < cutoff):
        whole = _pool_of(tie, ranking.grades)
        states = {(whole, earlier, met): reached for (_, earlier, met), reached in states.items()}
        for rank in range(tie.start + 1, min(tie.start + tie.size, cutoff) + 1):
            before, states, left = states, {}, tie.start + tie.size - rank + 1
            for (pool, earlier, met), (chance, least, most) in before.items():
                useless = left
                for count, grades, rest in _draws(pool, ranking.grades if pool.shared else ()):
                    credit = float(metric.measure.credit(Find(rank, grades, earlier)))
                    expected += chance * count / left * credit
                    after = rest, earlier + 1, met + len(grades)
                    add_state(states, after, chance * count / left, least + credit, most + credit)
                    useless, steps = useless - count, steps + 1
                if useless:
                    add_state(states, (pool, earlier, met), chance * useless / left, least, most)
                if steps > MAX_STEPS:
                    return None
    endings = [((finds, met, cutoff), reached) for (_, finds, met), reached in states.items()]
    return range_of_endings(metric, ranking.grades, endings, expected)


def _value(
    metric: Metric, ranking: TiedRanking, found: Sequence[tuple[int, Sequence[int]]], returned: int
) -> float:
    finds = (Find(rank, tuple(grades), earlier) for earlier, (rank, grades) in enumerate(found))
    shown = [find for find in finds if find.rank <= ranking.shown]
    return float(metric.value(shown, ranking.grades, returned))


def upper_bound(metric: Metric, ranking: TiedRanking, returned: int) -> float:
    """A value of the metric that no order of the ties can exceed, for an answer of `returned` hits.

    It scores an optimistic ranking. If a tie can match N labels, its first N hits all count as relevant, the highest
    grades first. Each is credited with as many labels as any one hit of that tie can match.
    """
    found = []
    for tie in ranking.ties:
        if ranking.open_end and tie is ranking.ties[-1]:
            targets, per_hit, room = {*ranking.open_end.unmet}, ranking.open_end.per_hit, ranking.shown
        else:
            targets, per_hit, room = tie.targets, max(map(len, tie.useful), default=1), tie.size
        grades = sorted((ranking.grades[target] for target in targets), reverse=True)
        found += [(tie.start + n + 1, grades[n : n + per_hit]) for n in range(min(len(grades), room))]
    return _value(metric, ranking, found, returned)


def bounded(metric: Metric, worst: float, expected: float, best: float) -> Range:
    return Range(worst, expected, min(best, metric.measure.highest), is_exact=False)


def lower_bound(metric: Metric, ranking: TiedRanking, returned: int) -> float:
    """A value of the metric below which no order of the ties can fall, for an answer of `returned` hits.

    It scores a pessimistic ranking. If a tie needs at least N hits to match all its labels, only its last N hits count
    as relevant. Each is credited with just one label, the lowest grades first.
    """
    found = []
    for tie in ranking.ties:
        grades = sorted(ranking.grades[target] for target in tie.targets)
        fewest = -(-len(grades) // max(map(len, tie.useful), default=1))
        found += [(tie.start + tie.size - fewest + n + 1, [grades[n]]) for n in range(fewest)]
    return _value(metric, ranking, found, returned)


def _sampled(metric: Metric, ranking: TiedRanking, chance: random.Random) -> float:
    found, met = [], set[int]()
    for tie in ranking.ties:
        ranks = chance.sample(range(tie.start + 1, tie.start + tie.size + 1), len(tie.useful))
        for rank, hit in sorted(zip(ranks, tie.useful, strict=True)):
            if new := set(hit) - met:
                found.append((rank, [ranking.grades[target] for target in new]))
                met |= new
    return _value(metric, ranking, found, ranking.shown)


def _closed_range(metric: Metric, ranking: TiedRanking) -> Range:
    if not ranking.ties:
        return Range(0.0, 0.0, 0.0)
    if exact := _exact(metric, ranking, min(ranking.shown, metric.depth or ranking.shown)):
        return exact
    chance = random.Random(0)
    expected = fmean(_sampled(metric, ranking, chance) for _ in range(SAMPLED_ORDERS))
    worst, best = (bound(metric, ranking, ranking.shown) for bound in (lower_bound, upper_bound))
    return bounded(metric, worst, expected, best)


@lru_cache(maxsize=4096)
def range_over_orders(metric: Metric, ranking: TiedRanking) -> Range:
    """The worst, expected and best value of a metric over all orders of a ranking's ties.

    Every order is taken as equally likely. If a tie was cut off, `expected` uses the hits recorded.
    """
    recorded = _closed_range(metric, ranking._replace(open_end=None))
    if ranking.open_end is None or (metric.depth is not None and metric.depth <= ranking.ties[-1].start):
        return recorded
    above = ranking._replace(ties=ranking.ties[:-1], open_end=None)
    best = upper_bound(metric, ranking, ranking.shown)
    adds_no_credit = not metric.measure.of_counts and best == upper_bound(metric, above, ranking.shown)
    if best == 0 or adds_no_credit:
        return recorded
    return bounded(metric, _closed_range(metric, above).worst, recorded.expected, best)
