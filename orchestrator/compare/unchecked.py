"""Finds the checks that a comparison could not make (walk order, tokens, speed), so that none passes silently."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator

from orchestrator.compare.checks import Check
from orchestrator.compare.labels import listed
from orchestrator.compare.model import UNJUDGED, Comparison, Row
from orchestrator.compare.thresholds import Gate
from orchestrator.text import count_of

_WHY_NOT_MADE = {
    "broke": "the experiment failed",
    "not-run": "the experiment was not run",
    "out-of-budget": "the experiment ran out of --budget",
    "impossible": "the experiment cannot be made on this machine",
    "flaky": "the tool is flaky",
}


def _walk_order(comparison: Comparison) -> Iterator[Check]:
    """Yields a "walk order was not checked" entry for tie-breaks whose experiment was skipped or failed.

    That experiment reruns the tool in another walk order. Without it, a tool that indexes only the first N files can
    seem merely to break ties another way.
    """
    unmade: dict[str, list[Row]] = defaultdict(list)
    for row in comparison.rows:
        if row.walk_check is not None and row.walk_check.state != "made" and row.verdict == "tie-break":
            unmade[row.walk_check.state].append(row)
    for state, rows in unmade.items():
        text = f"walk order was not checked in {count_of(len(rows), 'row')}, as {_WHY_NOT_MADE[state]}"
        yield Check("walk-order", "broke" if state == "broke" else "unchecked", text, "not checked")


def _may_hide_moved_tokens(row: Row, is_asked: bool) -> bool:
    """Whether a row's tokens may have changed unnoticed: a side has no count, and the answers are not known equal.

    A row with no count and no stored answer on either side qualifies only if the user asked to check tokens
    (`is_asked`).
    """
    if row.verdict in UNJUDGED or row.base is None or row.other is None:
        return False
    sides = row.base, row.other
    counted = [side.usage.stable_tokens is not None for side in sides]
    stored = [bool(side.payloads) for side in sides]
    has_tokens = is_asked or any(counted + stored)
    return has_tokens and not all(counted) and not (all(stored) and row.verdict == "same")


def _tokens(comparison: Comparison, is_asked: bool) -> Iterator[Check]:
    if rows := [row for row in comparison.rows if _may_hide_moved_tokens(row, is_asked)]:
        text = f"tokens were not checked in {count_of(len(rows), 'row')}, for lack of token counts"
        yield Check("tokens", "unchecked", text)


def _speed(comparison: Comparison) -> Iterator[Check]:
    if not comparison.timings:
        yield Check("speed", "unchecked", "speed was not checked")
    elif steps := [timing.step for timing in comparison.timings if timing.is_undecided]:
        text = f"{listed(steps)} is too noisy or too close to tell whether it is slower"
        yield Check("speed", "unchecked", text)


def unmade_checks(comparison: Comparison, gates: Collection[Gate]) -> Iterator[Check]:
    """Yields a "not checked" entry for each of walk order, tokens and speed that was due but could not be checked.

    Tokens and speed are due if `gates` names them. Against a reference, tokens always are.
    """
    yield from _walk_order(comparison)
    if "tokens" in gates or comparison.against_reference:
        yield from _tokens(comparison, is_asked="tokens" in gates)
    if "slower" in gates:
        yield from _speed(comparison)
