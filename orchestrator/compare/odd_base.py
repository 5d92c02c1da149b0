"""Whether the base is the result at fault: the others differ from it, and agree with each other."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import combinations

from orchestrator.compare.answers import judge, score_tolerance
from orchestrator.compare.model import UNJUDGED, Comparison, Row, gravity


def where_base_is_odd(comparison: Comparison, differing: Sequence[Row]) -> list[Row]:
    """Those of the `differing` rows in which all other platforms differ from the base and agree with each other.

    A platform with no usable answer to a query is ignored for that query.
    """
    results = {pair.name: pair.result for pair in comparison.pairs}
    answers = Counter((row.repo, row.query) for row in comparison.rows if row.verdict not in UNJUDGED)
    by_query: dict[tuple[str, str], list[Row]] = defaultdict(list)
    for row in differing:
        if row.verdict not in UNJUDGED:
            by_query[row.repo, row.query].append(row)

    def agree(one: Row, another: Row) -> bool:
        """Whether two platforms' answers differ less from each other than from the base's."""
        assert one.other is not None and another.other is not None
        tolerance = score_tolerance(results[one.platform], results[another.platform])
        between = judge(one.other, another.other, comparison.base.suite.limit, tolerance)
        is_slighter = gravity(between.verdict) < min(gravity(one.verdict), gravity("undetermined"))
        return is_slighter and (one.verdict == "real-change" or not between.real_tokens)

    return [
        row
        for query, rows in by_query.items()
        if len(rows) == answers[query] > 1 and all(agree(*two) for two in combinations(rows, 2))
        for row in rows
    ]
