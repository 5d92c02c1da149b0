"""What experiments showed about a row, and how that updates the row's causes and verdict."""

from __future__ import annotations

from dataclasses import replace

import msgspec

from orchestrator.compare.answers import with_tokens_split_at_tie
from orchestrator.compare.model import Cause, CheckOutcome, Row, Tie, Verdict, likeliest_first
from orchestrator.compare.rankings import sides
from orchestrator.conditions.registry import WALK

MAY_BE_TIES = ("tie-break", "undetermined")
DIFFERING = ("same-hits", "real-change", *MAY_BE_TIES)


class TieEvidence(msgspec.Struct, omit_defaults=True):
    """What experiments showed about whether a row is only a tie, by rerunning the query and asking for far more hits.

    `moved_with_walk` says what another walk order changed besides the order of ties. If the tool gives usable scores,
    `deep_verdict`, `deep_reason` and `deep_ties` come from comparing the two longer lists. If it gives none, and walk
    order alone reproduces the row, `same_members` says whether both lists are complete and hold the same hits.
    """

    moved_with_walk: str | None = None
    same_members: bool | None = None
    deep_verdict: Verdict | None = None
    deep_reason: str = ""
    deep_ties: list[Tie] = []


class RowEvidence(msgspec.Struct, omit_defaults=True):
    causes: list[Cause] = []
    note: str = ""
    ties: TieEvidence = msgspec.field(default_factory=TieEvidence)
    walk_check: CheckOutcome | None = None

    @property
    def is_flaky(self) -> bool:
        return any(cause.name == "flaky" for cause in self.causes)


def is_worth_testing(row: Row) -> bool:
    return row.verdict in DIFFERING or any(cause.name == "counter" for cause in row.causes)


def _walk_check(evidence: RowEvidence) -> CheckOutcome:
    if evidence.walk_check is not None:
        return evidence.walk_check
    if evidence.is_flaky:
        return CheckOutcome("flaky", "The tool disagrees with itself.")
    # Older files do not record the outcome, but hold a proof only where the experiment ran.
    is_proved = any(cause.name == WALK and cause.proof == "confirmed" for cause in evidence.causes)
    return CheckOutcome("made" if is_proved else "not-run")


def conclude(row: Row, evidence: RowEvidence, limit: int, tolerance: float) -> Row:
    """Returns `row` with the causes that experiments found, and with a new verdict if they settled whether it is a tie.

    `limit` is the suite's number of hits for a query, and `tolerance` how far equal scores may differ. They are used to
    work out how much of the change in tokens is due to the tie.
    """
    if row.is_confirmed_as("flaky") and not evidence.is_flaky:
        return row  # This run was flaky, but the evidence is from an earlier one that was not.
    row, found = replace(row, causes=likeliest_first(evidence.causes), note=evidence.note), evidence.ties
    if row.walk_check is not None:
        row = replace(row, walk_check=_walk_check(evidence))
    if row.verdict not in MAY_BE_TIES or row.base is None or row.other is None:
        return row
    if found.moved_with_walk:
        reason = f"Walk order changes what the tool ranks, as a file cap does: {found.moved_with_walk}."
        tokens = row.real_tokens + row.tie_tokens
        return replace(row, verdict="real-change", reason=reason, ties=[], real_tokens=tokens, tie_tokens=0)
    if row.verdict == "tie-break":
        return row
    both = sides(row.base, row.other, limit, tolerance)
    if found.same_members:
        reason = "Walk order alone reorders the same candidates."
        return with_tokens_split_at_tie(replace(row, verdict="tie-break", reason=reason, inferred=True), both)
    if found.same_members is False:
        return replace(
            row, note="Walk order alone reproduces it, as with a file cap. Only whole lists could tell."
        )
    if found.deep_verdict not in ("tie-break", "real-change"):
        return row
    row = replace(row, verdict=found.deep_verdict, reason=found.deep_reason, ties=found.deep_ties)
    return with_tokens_split_at_tie(row, both) if row.verdict == "tie-break" else row
