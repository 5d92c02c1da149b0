"""Tells other versions of a tool from one version on other platforms.

`--allow changes` lets a new version differ from the base, but never lets its platforms disagree.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations

from orchestrator.compare.answers import judge, score_tolerance
from orchestrator.compare.checks import Check
from orchestrator.compare.finding import few_names
from orchestrator.compare.labels import pair_labels
from orchestrator.compare.model import CHANGED, UNJUDGED, Comparison, Pair, Row
from orchestrator.results.model import Result, ToolInfo
from orchestrator.results.rounds import later_answers
from orchestrator.results.trec import is_run_file
from orchestrator.text import count_of


def _is_other_version(first: ToolInfo, second: ToolInfo) -> bool:
    ours, theirs = (
        (tool.name, tool.release, tool.short_commit, tool.options, tool.definition_sha256)
        for tool in (first, second)
    )
    return ours != theirs or first.has_other_files(second)


def _are_peers(first: Result, second: Result, is_one_matrix: bool) -> bool:
    is_one_place = (first.platform.name, first.conditions) == (second.platform.name, second.conditions)
    if is_one_place or is_run_file(first) or is_run_file(second):
        return False
    return is_one_matrix or not _is_other_version(first.tool, second.tool)


def later_versions(comparison: Comparison) -> list[Pair]:
    """The compared results that count as a new version of the tool, and so may differ under --allow changes.

    Against a reference, that is all of them. Otherwise, the base's own version on another platform is left out.
    """
    if comparison.against_reference or comparison.names:
        return comparison.pairs
    return [
        pair
        for pair in comparison.pairs
        if not _are_peers(comparison.base, pair.result, comparison.is_matrix)
    ]


def steady_rows(pair: Pair) -> list[Row]:
    """One compared result's rows, except those whose repeated searches in one run differed by more than a tie."""
    rules = pair.result.suite.limit, pair.result.tool.score_tolerance
    unsteady = {
        (repository.id, query.id)
        for repository, query in pair.result.rows()
        if query.is_flaky
        and any(judge(query, later, *rules).verdict in CHANGED for later in later_answers(query))
    }
    return [row for row in pair.rows if (row.repo, row.query) not in unsteady]


def _disagreeing_rows(first: Pair, second: Pair) -> Iterator[Row]:
    """Yields the changed rows on which two platforms, `first` and `second`, disagree with each other.

    Such a row differs from the base on one platform, and on the other does not differ, or differs in another way.
    """
    rules = first.result.suite.limit, score_tolerance(first.result, second.result)
    theirs = {(row.repo, row.query): row for row in second.rows if row.verdict not in UNJUDGED}
    for one in first.rows:
        another = theirs.get((one.repo, one.query))
        if another is None or one.verdict in UNJUDGED:
            continue
        if not (changed := [row for row in (one, another) if row.verdict in CHANGED]):
            continue
        assert one.other is not None and another.other is not None
        # An experiment may have shown a change in answers that look like a tie.
        is_one_sided = [row.verdict for row in changed] == ["real-change"]
        if is_one_sided or judge(one.other, another.other, *rules).verdict in CHANGED:
            yield from changed


def disagreement_checks(comparison: Comparison) -> Iterator[Check]:
    """Under --allow changes, a failed check if the new version's platforms disagree with each other."""
    labels, names, rows = pair_labels(comparison), [], {}
    for first, second in combinations(later_versions(comparison), 2):
        is_one_matrix = comparison.is_matrix or second.result.platform.name in first.result.matrix
        if _are_peers(first.result, second.result, is_one_matrix):
            for row in _disagreeing_rows(first, second):
                rows[row.platform, row.repo, row.query] = row
                names += [labels[first.name], labels[second.name]]
    if rows:
        queries = count_of(len({key[1:] for key in rows}), "query", "queries")
        names = list(dict.fromkeys(names))
        text = f"{few_names(names)} disagree with each other in {queries}"
        yield Check("platforms-disagree", "failed", text, "platforms disagree", list(rows.values()), names)
