"""Better or worse: what the rows that changed did to each metric. See docs/changes.md."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

from orchestrator.compare.answers import score_tolerance
from orchestrator.compare.model import Move, Pair, Row
from orchestrator.compare.power import FEWEST_FOR_SIGNIFICANCE, detectable_change, queries_needed
from orchestrator.compare.significance import SIGNIFICANT, interval_of_mean, randomisation_p
from orchestrator.compare.tie_orders import Range
from orchestrator.compare.tie_ranges import row_ranges
from orchestrator.results.hit_lists import has_scores
from orchestrator.results.metric_table import MRR, Metric, leading_metric, metrics_of
from orchestrator.results.model import Result
from orchestrator.results.trec import is_run_file
from orchestrator.text import count_of

_ROUNDING = 1e-12


@dataclass(frozen=True)
class Effect:
    """The change in a metric's mean over the labelled `queries` that both sides answered."""

    metric: Metric
    queries: int
    wins: int
    losses: int
    delta: float
    interval: tuple[float, float]
    p: float
    detectable_change: float | None
    queries_needed: int | None

    @property
    def digits(self) -> int:
        return 3 if self.metric.measure.is_fraction else 1


def spell_p(p: float) -> str:
    return "< 0.001" if p < 0.001 else f"{p:.3f}"


@dataclass(frozen=True)
class RowShift:
    """How one labelled row's metrics moved: each one's worst, expected and best value over tie orders.

    `ranges` holds a pair for each metric: in the base, and in the other result.
    """

    row: Row
    ranges: Sequence[tuple[Range, Range]]

    @cached_property
    def changes(self) -> list[float]:
        steps = (after.expected - before.expected for before, after in self.ranges)
        return [step if abs(step) > _ROUNDING else 0.0 for step in steps]

    @property
    def lowers_nothing(self) -> bool:
        """Whether no metric of the row fell.

        Where the average over tie orders is not known exactly, the new worst case must reach the base's best case.
        """
        return all(
            change >= 0 if before.is_exact and after.is_exact else after.worst >= before.best - _ROUNDING
            for change, (before, after) in zip(self.changes, self.ranges, strict=True)
        )


class Effects:
    """How one result's metrics moved against the base's.

    Each metric is averaged over all orders of tied hits, so a tie broken another way moves nothing.
    """

    def __init__(self, base: Result, pair: Pair) -> None:
        self._pair = pair
        self.metrics = metrics_of(base, pair.result)
        self._leading = leading_metric(base, pair.result, default=MRR)
        judged = [row for row in pair.rows if row.verdict not in ("missing", "not-comparable")]
        self._differing = [row for row in judged if row.verdict != "same"]
        self._queries = sum(row.base is not None and row.base.is_labelled for row in judged)
        walked_alike = repositories_walked_alike(base, pair.result)
        rules = base.suite.limit, score_tolerance(base, pair.result)
        self.shifts = [
            RowShift(
                row,
                list(zip(*(row_ranges(self.metrics, q, *rules) for q in (row.base, row.other)), strict=True)),
            )
            for row in self._differing
            if row.base
            and row.other
            and row.base.is_labelled
            and is_beyond_tie_order(row, row.repo in walked_alike)
        ]

    def _of(self, index: int) -> Effect:
        metric, changes = self.metrics[index], [shift.changes[index] for shift in self.shifts]
        wins, losses = sum(change > 0 for change in changes), sum(change < 0 for change in changes)
        changes += [0.0] * (self._queries - len(changes))
        (low, high), most = interval_of_mean(changes), metric.measure.highest
        delta = mean if abs(mean := fmean(changes)) > _ROUNDING else 0.0
        interval = max(low, -most), min(high, most)
        return Effect(
            metric,
            self._queries,
            wins,
            losses,
            delta,
            interval,
            randomisation_p(changes),
            detectable_change(changes),
            queries_needed(changes),
        )

    def no_worse(self) -> list[Row]:
        """The rows with a real change that are known to lower no metric."""
        return [
            shift.row for shift in self.shifts if shift.row.verdict == "real-change" and shift.lowers_nothing
        ]

    def by_metric(self) -> list[Effect]:
        """The effect on each metric. Empty if no query has labels."""
        return [self._of(index) for index in range(len(self.metrics)) if self._queries]

    def headline(self) -> Effect | None:
        """The change in the one metric that the finding quotes, or None if no row moved any metric.

        That is the user's first metric (by default MRR) if a row moved it, and otherwise the first that a row moved.
        """
        moved = [
            index for index in range(len(self.metrics)) if any(shift.changes[index] for shift in self.shifts)
        ]
        preferred = [index for index in moved if self.metrics[index].key == self._leading.key]
        return self._of((preferred or moved)[0]) if moved else None

    def leading_change(self, shift: RowShift) -> float:
        """One row's change in the main metric: the first that the user chose, or else MRR."""
        changes = zip(self.metrics, shift.changes, strict=True)
        return next((change for metric, change in changes if metric.key == self._leading.key), 0.0)

    def change(self) -> float:
        effect = self.headline()
        return effect.delta if effect else 0.0

    def figure(self, of_base: bool = False) -> str:
        """A clause for the finding, such as "MRR is worse by 0.020 (p = 0.010)".

        With `of_base`, it describes the base against the other result instead.
        """
        if not self._queries:
            return "no labels say whether that is better or worse"
        if (effect := self.headline()) is None:
            return self._without_known_change(of_base)
        if effect.wins + effect.losses < FEWEST_FOR_SIGNIFICANCE:
            certainty = "too few queries to generalise"
        else:
            p = f"p = {spell_p(effect.p)}".replace("= <", "<")
            certainty = p if effect.p < SIGNIFICANT else f"may be chance, {p}"
        delta = -effect.delta if of_base else effect.delta
        change = (
            f"{'better' if delta > 0 else 'worse'} by {abs(delta):.{effect.digits}f}" if delta else "level"
        )
        text = f"{'its ' * of_base}{effect.metric.title} is {change} ({certainty})"
        if effect.metric.key != self._leading.key:
            text = f"{self._leading.title} is unchanged, but {text}"
        return self._tie_order_prefix({effect.metric: effect.delta}) + text

    def _without_known_change(self, of_base: bool) -> str:
        """A clause for the finding, for when ties may explain every change in the metrics.

        It is "no metric is known to have changed", or, with undetermined rows, one such as "MRR is lower, perhaps only
        through tie order". With `of_base`, that describes the base against the other result.
        """
        observed = self._observed_change(self._leading)
        if abs(observed) > _ROUNDING and any(row.verdict == "undetermined" for row in self._differing):
            direction = "higher" if (observed > 0) != of_base else "lower"
            return f"{'its ' * of_base}{self._leading.title} is {direction}, perhaps only through tie order"
        return self._tie_order_prefix(dict.fromkeys(self.metrics, 0.0)) + "no metric is known to have changed"

    def counts(self, of_base: bool = False) -> str:
        """A clause such as "3 rows moved a metric: MRR went up in 1 and down in 2". Empty if no metric moved.

        With `of_base`, it describes the base against the other result, so up and down swap.
        """
        if (effect := self.headline()) is None:
            return ""
        up, down = (effect.losses, effect.wins) if of_base else (effect.wins, effect.losses)
        moved = count_of(sum(any(shift.changes) for shift in self.shifts), "row")
        whose = f"the base's {effect.metric.title}" if of_base else effect.metric.title
        return f"{moved} moved a metric: {whose} went up in {up:,} and down in {down:,}"

    def sensitivity(self) -> str:
        """A clause on the smallest change that the suite could detect, and the queries needed for the change seen.

        Empty if no metric moved, or if the change is significant.
        """
        if (effect := self.headline()) is None or effect.p < SIGNIFICANT:
            return ""
        queries = count_of(effect.queries, "labelled query", "labelled queries")
        if effect.detectable_change is None:
            verb = "is" if effect.queries == 1 else "are"
            text = f"{queries} {verb} too few to judge {effect.metric.title} in general"
        else:
            size = max(effect.detectable_change, 10**-effect.digits)
            text = f"{queries} could have shown a change in {effect.metric.title} of about {size:.{effect.digits}f}"
        if effect.queries_needed is None:
            return text
        return f"{text}; the change that was seen would need about {effect.queries_needed:,} queries"

    def describe(self) -> str:
        return "; ".join(filter(None, [self.figure(), self.counts()]))

    def _tie_order_prefix(self, deltas: dict[Metric, float]) -> str:
        """Returns "apart from tie order, " to put before a sentence on the metrics, or "" if that caveat is not needed.

        It is needed if the changes that the sentence quotes (`deltas`), which are averaged over all orders of tied
        hits, differ from the changes actually measured.
        """
        is_as_observed = all(
            math.isclose(self._observed_change(metric), delta, abs_tol=1e-9)
            for metric, delta in deltas.items()
        )
        return "" if is_as_observed else "apart from tie order, "

    @cached_property
    def _moves(self) -> Counter[Move]:
        """Counts the labelled rows that differ, grouped by the ranks and grades of the relevant hits on each side.

        Many rows fall in one group, such as "the right answer fell from rank 1 to 2", so metrics are computed once for
        each group.
        """
        labelled = (row for row in self._differing if row.base and row.other and row.base.is_labelled)
        return Counter(map(self._pair.move_of, labelled))

    def _observed_change(self, metric: Metric) -> float:
        """The change in the metric's mean, with tied hits in the order in which each side gave them."""
        total = math.fsum(
            count * (metric.value(*after) - metric.value(*before))
            for (before, after), count in self._moves.items()
        )
        return total / self._queries


def repositories_walked_alike(base: Result, other: Result) -> set[str]:
    """The ids of the repositories whose files both results listed in the same order.

    TREC run files have no directory walk, so all of theirs count.
    """
    if is_run_file(base) and is_run_file(other):
        return {repository.id for repository in base.repositories}
    ours, theirs = (
        {(r.id, r.walk.digest) for r in result.repositories if r.walk} for result in (base, other)
    )
    return {repo for repo, _ in ours & theirs}


def is_beyond_tie_order(row: Row, walked_alike: bool) -> bool:
    """Whether a differing row counts when judging if metrics got better or worse. Ties and flakiness do not count.

    Real changes count. So do the same hits with other scores, which may have made or broken a tie. An undetermined row
    counts only if nothing points to a tie: its hits have no scores, and both runs had the same walk order
    (`walked_alike`).
    """
    if row.is_confirmed_as("flaky"):
        return False
    if row.verdict == "undetermined":
        return walked_alike and not any(has_scores(query.hits) for query in (row.base, row.other) if query)
    return row.verdict == "real-change" or (row.verdict == "same-hits" and "score" in row.fields)
