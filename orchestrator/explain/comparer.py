"""Tests of whether two answers to one query are alike, at several levels of strictness."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from orchestrator.compare import fields
from orchestrator.compare.answers import judge
from orchestrator.compare.model import Row
from orchestrator.compare.rankings import Side, is_rescored, sides
from orchestrator.results.model import QueryResult

Alike = Callable[[QueryResult, QueryResult], bool]


@dataclass(frozen=True)
class AnswerComparer:
    limit: int
    tolerance: float

    def _sides(self, first: QueryResult, second: QueryResult) -> tuple[Side, Side]:
        return sides(first, second, self.limit, self.tolerance)

    def row(self, first: QueryResult, second: QueryResult) -> Row:
        return judge(first, second, self.limit, self.tolerance)

    def same_ranking(self, first: QueryResult, second: QueryResult) -> bool:
        if first.hits == second.hits:
            return True
        one, another = self._sides(first, second)
        return one.keys == another.keys and not fields.moved_in_hits(one, another, self.tolerance)

    def same_answer(self, first: QueryResult, second: QueryResult) -> bool:
        return self.row(first, second).verdict == "same"

    def same_with_counters(self, first: QueryResult, second: QueryResult) -> bool:
        """Whether two answers are the same, and each counter printed in them has the same number of digits in both.

        A counter, such as the number of requests served so far, is otherwise ignored when answers are compared.
        """
        widths = [
            [
                span.end - span.start
                for payload in query.payloads
                for span in payload.volatile
                if span.kind == "counter"
            ]
            for query in (first, second)
        ]
        return self.same_answer(first, second) and (widths[0] == widths[1] or not all(widths))

    @property
    def levels(self) -> list[Alike]:
        """The tests of whether two answers are alike, the strictest first."""
        return [self.same_with_counters, self.same_answer, self.same_ranking]

    def distinguishing_test(self, first: QueryResult, second: QueryResult) -> Alike:
        """Returns the comparison method under which two differing answers count as different.

        That is `same_ranking` if their hits or scores differ. If only the rest of their text does, it is `same_answer`.
        """
        return self.same_answer if self.same_ranking(first, second) else self.same_ranking

    def candidates_moved(self, first: QueryResult, second: QueryResult) -> str | None:
        """Describes a hit that only one answer has or whose score differs, such as "the score of a.py:3 moves".

        Hits past the suite's limit count too. None if there is no such hit.
        """
        one, another = self._sides(first, second)
        for side, opposite in ((one, another), (another, one)):
            for key, score in side.known.items():
                if key not in opposite.known:
                    if opposite.exhausted or opposite.has_gone_past(score, side.direction):
                        return f"{side.location_of(key)} is a candidate under one order and not under another"
                elif is_rescored(key, side, opposite):
                    return f"the score of {side.location_of(key)} moves"
        return None

    def has_usable_scores(self, first: QueryResult, second: QueryResult) -> bool:
        return all(side.direction is not None for side in self._sides(first, second))

    def exhaust_the_same_members(self, first: QueryResult, second: QueryResult) -> bool:
        one, another = self._sides(first, second)
        return one.exhausted and another.exhausted and one.known.keys() == another.known.keys()
