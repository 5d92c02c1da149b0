"""The two ways in which runs under other walk orders change a verdict."""

from __future__ import annotations

from orchestrator.compare.answers import booked_to_tie
from orchestrator.compare.model import Row
from orchestrator.compare.rankings import sides
from orchestrator.explain.changes import WALK
from orchestrator.explain.inquiry import Inquiry
from orchestrator.explain.likeness import Likeness, indexed_the_same_files
from orchestrator.results.model import Indexed, QueryResult

MAY_BE_TIES = ("tie-break", "undetermined")


def movement_of_candidates(
    likeness: Likeness, answers: tuple[QueryResult, QueryResult], indexed: tuple[Indexed, Indexed]
) -> str | None:
    if indexed_the_same_files(*indexed) is False:
        return "the tool indexes other files"
    return likeness.candidates_moved(*answers)


def moved_with_the_walk(inquiry: Inquiry) -> str | None:
    """What, beyond the order of ties, differed between the control and a run that only walked otherwise."""
    control, again = inquiry.known_answer(), inquiry.known_answer(attempt=1)
    if control is None or again is None or inquiry.likeness.candidates_moved(control, again):
        return None
    for walk in filter(None, [inquiry.walk, *inquiry.other_walks]):
        if (answer := inquiry.known_answer((walk,))) is not None:
            first, second = (inquiry.bench.outcome(inquiry.trial(made)).indexed for made in ((), (walk,)))
            if movement := movement_of_candidates(inquiry.likeness, (control, answer), (first, second)):
                return movement
    return None


def make_real_change(row: Row, movement: str) -> None:
    row.verdict, row.ties = "real-change", []
    row.reason = f"Walk order changes what the tool ranks, as a file cap does: {movement}."
    row.real_tokens, row.tie_tokens = row.real_tokens + row.tie_tokens, 0


def infer_tie_break(row: Row, likeness: Likeness, indexed: tuple[Indexed, Indexed]) -> None:
    """For an undetermined row that walk order alone reproduces, and whose candidates were not seen to move."""
    assert row.base is not None and row.other is not None
    if not likeness.has_no_scores(row.base, row.other):
        return
    if indexed_the_same_files(*indexed) or likeness.exhaust_the_same_members(row.base, row.other):
        row.verdict, row.inferred = "tie-break", True
        row.reason = "Walk order alone reorders the same candidates."
        booked = booked_to_tie(row, sides(row.base, row.other, likeness.limit, likeness.tolerance))
        row.fields, row.tie_tokens, row.real_tokens = booked.fields, booked.tie_tokens, booked.real_tokens
    else:
        row.note = (
            "Walk order alone reproduces it, as with a file cap. Report the indexed files to rule that out."
        )


def revise(row: Row, inquiry: Inquiry, indexed: tuple[Indexed, Indexed]) -> None:
    """`indexed` is what the base and the other side indexed."""
    if row.verdict not in MAY_BE_TIES or row.other is None:
        return
    is_ruled_out = any(cause.name == WALK and cause.proof == "ruled-out" for cause in row.causes)
    movement = moved_with_the_walk(inquiry)
    if inquiry.walk is None or is_ruled_out:
        if movement:
            warning = f"Walk order did not cause this, but it could cause a real change: {movement}."
            row.note = f"{row.note} {warning}".strip()
    elif movement:
        make_real_change(row, movement)
    elif row.verdict == "undetermined" and row.is_confirmed_as(WALK):
        alone = inquiry.known_answer((inquiry.walk,))
        if alone is not None and inquiry.likeness.same_ranking(alone, row.other):
            infer_tie_break(row, inquiry.likeness, indexed)
