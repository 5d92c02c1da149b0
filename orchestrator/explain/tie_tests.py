"""What further runs show of a row that may be a tie: the end of a deep tie, or a file cap behind it."""

from __future__ import annotations

from functools import partial

from orchestrator.compare.evidence import TieEvidence
from orchestrator.compare.model import Row
from orchestrator.conditions.base import Change
from orchestrator.conditions.registry import BUILTIN
from orchestrator.explain.cause_search import CauseSearch, Changes
from orchestrator.explain.investigation import Evidence, Unmeasured, investigate
from orchestrator.results.model import QueryResult


def _whole_answer(search: CauseSearch, row: Row, changes: Changes = ()) -> QueryResult:
    """An answer with its list past the limit, which is where a file cap shows."""
    answer = search.answer(changes)
    if answer.ranking is None and row.base is not None and row.base.ranking is not None:
        raise Unmeasured("The search past the limit failed.")
    return answer


def _moved_with(search: CauseSearch, row: Row, walk: Change) -> str | None:
    """What, beyond the order of ties, differs between the control and a run that only walks otherwise."""
    comparer = search.runner.comparer
    control, answer = _whole_answer(search, row), _whole_answer(search, row, (walk,))
    if BUILTIN["file-set"].difference(search.observation(), search.observation([walk])):
        return "the tool indexes other files"
    movement = comparer.candidates_moved(control, answer)
    if movement and comparer.candidates_moved(control, search.answer(is_deep=True)):
        raise Unmeasured("The candidates past the limit change from run to run.", "flaky")
    return movement


def look_for_a_cap(search: CauseSearch, row: Row, walk: Change) -> str | None:
    """What `walk`, the other side's order, does beyond reordering ties. Raises Unmeasured if that stays open."""
    # A cap that the tool does not report may drop the same files under both recorded orders.
    lists_files = all(search.observation(made).repository.indexed.files is not None for made in ((), (walk,)))
    obstacles = []
    for order in [walk] if lists_files else [walk, *search.other_walks]:
        try:
            if movement := _moved_with(search, row, order):
                return movement
        except Unmeasured as error:
            obstacles.append(error)
    if obstacles:
        raise max(obstacles, key=lambda error: error.outcome.state == "broke")
    return None


def _deepest(search: CauseSearch, row: Row, changes: Changes) -> tuple[QueryResult, QueryResult]:
    """The two sides with lists that reach as far as can be had."""
    assert row.base is not None and row.other is not None
    comparer = search.runner.comparer
    if not comparer.exhaust_the_same_members(row.base, row.other):
        base, other = (search.answer_if_any(made, is_deep=True) for made in ((), changes))
        if (
            base
            and other
            and comparer.same_ranking(base, row.base)
            and comparer.same_ranking(other, row.other)
        ):
            return base, other
    return row.base, row.other


def tie_evidence(
    search: CauseSearch, row: Row, walk: Change | None, evidence: Evidence[Change]
) -> TieEvidence:
    """What longer lists show of an undetermined row that was reproduced.

    `walk` is the other side's order, unless the sides share one or it was ruled out.
    """
    assert row.base is not None and row.other is not None
    comparer = search.runner.comparer
    alike = comparer.same_ranking
    alone = investigate(
        search.answer,
        [walk] if walk else [],
        is_control=partial(alike, row.base),
        reproduces=partial(alike, row.other),
        same=alike,
        controls=0,
    ).confirmed
    has_scores = comparer.has_usable_scores(row.base, row.other)
    if not alone and not has_scores:
        return TieEvidence()
    deepest = _deepest(search, row, (alone or evidence.confirmed)[0])
    if alone and (movement := comparer.candidates_moved(*deepest)):
        return TieEvidence(moved_with_walk=movement)
    if has_scores:
        deeper = comparer.row(*deepest)
        return TieEvidence(deep_verdict=deeper.verdict, deep_reason=deeper.reason, deep_ties=deeper.ties)
    return TieEvidence(same_members=comparer.exhaust_the_same_members(*deepest))
