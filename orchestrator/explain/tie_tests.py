"""What further runs show of a row that may be a tie: the end of a deep tie, or a file cap behind it."""

from __future__ import annotations

from functools import partial

from msgspec.structs import replace

from orchestrator.compare.evidence import TieEvidence
from orchestrator.compare.model import Row
from orchestrator.conditions.base import Change
from orchestrator.conditions.registry import BUILTIN
from orchestrator.explain.cause_search import CauseSearch, Changes
from orchestrator.explain.investigation import Evidence, investigate
from orchestrator.results.model import QueryResult


def _moved_with_the_walk(search: CauseSearch, walk: Change) -> str | None:
    """What, beyond the order of ties, differs between the control and a run that only walks otherwise."""
    comparer, control = search.runner.comparer, search.answer()
    # A cap that the tool does not report may drop the same files under both recorded orders.
    may_hide_a_cap = search.observation().repository.indexed.files is None
    for each in [walk, *(search.other_walks if may_hide_a_cap else ())]:
        if (answer := search.answer_if_any((each,))) is None:
            continue
        if BUILTIN["file-set"].difference(search.observation(), search.observation([each])):
            return "the tool indexes other files"
        if movement := comparer.candidates_moved(control, answer):
            # Unless the candidates move by themselves.
            again = search.answer_if_any(is_deep=True)
            return None if again is None or comparer.candidates_moved(control, again) else movement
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
    """`walk` is the other side's order, unless the sides share one or it was ruled out."""
    assert row.base is not None and row.other is not None
    comparer = search.runner.comparer
    found = TieEvidence(moved_with_walk=_moved_with_the_walk(search, walk) if walk else None)
    if found.moved_with_walk or row.verdict != "undetermined" or not evidence.confirmed:
        return found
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
        return found
    deepest = _deepest(search, row, (alone or evidence.confirmed)[0])
    if alone and (movement := comparer.candidates_moved(*deepest)):
        return replace(found, moved_with_walk=movement)
    if has_scores:
        deeper = comparer.row(*deepest)
        return replace(found, deep_verdict=deeper.verdict, deep_reason=deeper.reason, deep_ties=deeper.ties)
    return replace(found, same_members=comparer.exhaust_the_same_members(*deepest))
