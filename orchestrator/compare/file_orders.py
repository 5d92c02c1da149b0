"""A metric's range over the orders of the ties, when a file counts once, at its first hit.

It is the hits that are shuffled and cut at the limit, so a file with more hits in a tie tends to come earlier,
and the number of files within the limit can depend on the order.
"""

from __future__ import annotations

import random
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate
from statistics import fmean
from typing import NamedTuple

from orchestrator.compare import tie_orders
from orchestrator.compare.tie_orders import Met, OpenEnd, Range, TiedHits, TiedRanking
from orchestrator.results.metric_table import Metric
from orchestrator.results.targets import Find


class TiedFile(NamedTuple):
    """A file whose highest-ranked hit is in a tie, for metrics that count each file once.

    `hits` is its number of hits in that tie. `meets` holds the indexes of the query's expected places that are in this
    file and that no higher hit has found.
    """

    meets: Met
    hits: int


class TiedFiles(NamedTuple):
    """A group of `size` equal-scoring hits that follows `start` higher hits, and the `files` first seen in it.

    Its other hits are in files that rank above the tie.
    """

    start: int
    size: int
    files: tuple[TiedFile, ...]


class FileRanking(NamedTuple):
    """What a metric needs of one query's hits when each file counts once: the labels' relevance `grades`, and the ties.

    `shown` is the number of hits within the suite's limit, and `ties` are the groups of equal score among them.
    """

    grades: tuple[int, ...]
    shown: int
    ties: tuple[TiedFiles, ...]
    open_end: OpenEnd | None = None


class _Progress(NamedTuple):
    """A partly built order of tied files, used while computing a metric over all the orders in which ties could fall.

    `waiting` are the current tie's files that have no rank yet. `ranked` counts the files that have one, `finds` those
    of them that matched a new label, and `met` the labels matched.
    """

    waiting: tuple[TiedFile, ...] = ()
    ranked: int = 0
    finds: int = 0
    met: int = 0

    def next_files(self) -> Iterator[tuple[int, Met, _Progress]]:
        """Yields each choice of which tied file takes the next rank, as `(weight, labels, progress)`.

        Files with the same labels and number of tied hits are one choice. `weight` is their total number of tied hits,
        so it is proportional to the choice's probability. `labels` are those that the file newly matches, and
        `progress` is this partial order with the file added.
        """
        for file, count in Counter(self.waiting).items():
            others = list(self.waiting)
            others.remove(file)
            if file.meets:
                others = sorted(
                    TiedFile(tuple(target for target in other.meets if target not in file.meets), other.hits)
                    for other in others
                )
            finds, met = self.finds + bool(file.meets), self.met + len(file.meets)
            yield file.hits * count, file.meets, _Progress(tuple(others), self.ranked + 1, finds, met)


def _exact(metric: Metric, ranking: FileRanking) -> Range | None:
    """The metric's exact worst, expected and best value over all tie orders; None if that takes too many steps.

    It places one hit after another, and merges the orders that leave the same files to place.
    """
    states: tie_orders.States[_Progress] = {_Progress(): (1.0, 0.0, 0.0)}
    expected, steps = 0.0, 0
    for tie in ranking.ties:
        before, states = states, {}
        for state, reached in before.items():
            tie_orders.add_state(states, state._replace(waiting=tie.files), *reached)
        for placed in range(min(tie.size, ranking.shown - tie.start)):
            before, states, left = states, {}, tie.size - placed
            for state, (chance, least, most) in before.items():
                repeats = left
                for hits, meets, after in state.next_files() if state.ranked != metric.depth else ():
                    find = Find(after.ranked, tuple(ranking.grades[target] for target in meets), state.finds)
                    credit = float(metric.measure.credit(find)) if meets else 0.0
                    expected += chance * hits / left * credit
                    tie_orders.add_state(states, after, chance * hits / left, least + credit, most + credit)
                    repeats, steps = repeats - hits, steps + 1 + len(state.waiting) // 8
                if repeats:
                    tie_orders.add_state(states, state, chance * repeats / left, least, most)
                if steps > tie_orders.MAX_STEPS:
                    return None
    endings = [((state.finds, state.met, state.ranked), reached) for state, reached in states.items()]
    return tie_orders.range_of_endings(metric, ranking.grades, endings, expected)


def _sampled(metric: Metric, ranking: FileRanking, chance: random.Random) -> float:
    finds: list[Find] = []
    met, ranked = set[int](), 0
    for tie in ranking.ties:
        hits = [number for number, file in enumerate(tie.files) for _ in range(file.hits)]
        drawn = chance.sample(range(tie.size), min(tie.size, ranking.shown - tie.start))
        for number in dict.fromkeys(hits[index] for index in drawn if index < len(hits)):
            ranked += 1
            if new := set(tie.files[number].meets) - met:
                finds.append(Find(ranked, tuple(ranking.grades[target] for target in new), len(finds)))
                met |= new
    return float(metric.value(finds, ranking.grades, ranked))


def _files_within_limit(ranking: FileRanking) -> tuple[int, int]:
    """The fewest and the most distinct files among the hits within the limit, over all orders of the ties."""
    *above, last = ranking.ties
    earlier, room = sum(len(tie.files) for tie in above), ranking.shown - last.start
    if ranking.open_end:
        return max(earlier, 1), earlier + room
    sizes = sorted((file.hits for file in last.files), reverse=True)
    fewest = sum(filled < room for filled in accumulate(sizes, initial=last.size - sum(sizes)))
    return earlier + fewest, earlier + min(room, len(sizes))


def _bounds(metric: Metric, ranking: FileRanking) -> tuple[float, float]:
    """A lower and an upper bound on a metric that counts each file once, over all orders of a query's tied hits.

    It treats each file as one hit, and uses the fewest and the most files that can fall within the suite's limit.
    """
    ties, start = [], 0
    for tie in ranking.ties:
        ties.append(TiedHits(start, len(tie.files), tuple(file.meets for file in tie.files if file.meets)))
        start += len(tie.files)
    fewest, most = _files_within_limit(ranking)
    certain = TiedRanking(ranking.grades, fewest, tuple(ties[:-1] if ranking.open_end else ties))
    possible = TiedRanking(ranking.grades, most, tuple(ties), ranking.open_end)
    return tie_orders.lower_bound(metric, certain, most), tie_orders.upper_bound(metric, possible, fewest)


def _is_settled_above(metric: Metric, ranking: FileRanking, open_end: OpenEnd) -> bool:
    """Whether the metric is the same whatever hits were cut off from the last tie in a query's recorded ranking.

    That is so if, for example, the metric looks only at ranks above that tie. `open_end` says what those hits could
    match.
    """
    if metric.depth is not None and metric.depth <= sum(len(tie.files) for tie in ranking.ties[:-1]):
        return True
    if metric.measure.counts_returned:
        return False
    has_find = any(file.meets for tie in ranking.ties[:-1] for file in tie.files)
    return not open_end.unmet or (has_find and metric.measure.needs_one_find)


@lru_cache(maxsize=4096)
def range_over_file_orders(metric: Metric, ranking: FileRanking) -> Range:
    """The worst, expected and best value of a metric that is scored by file, over all orders of the ties.

    Every order of a tie's hits is taken as equally likely. If a tie was cut off, `expected` uses the hits recorded.
    """
    if not ranking.ties:
        return Range(0.0, 0.0, 0.0)
    if ranking.open_end and _is_settled_above(metric, ranking, ranking.open_end):
        ranking = ranking._replace(open_end=None)
    if (recorded := _exact(metric, ranking)) is None:
        chance = random.Random(0)
        expected = fmean(_sampled(metric, ranking, chance) for _ in range(tie_orders.SAMPLED_ORDERS))
    elif ranking.open_end is None:
        return recorded
    else:
        expected = recorded.expected
    worst, best = _bounds(metric, ranking)
    return Range(0.0, 0.0, 0.0) if best == 0 else tie_orders.bounded(metric, worst, expected, best)
