"""The one sentence that a summary opens with."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable

from orchestrator.compare.gate import exit_code
from orchestrator.compare.model import Comparison, Row, Verdict
from orchestrator.errors import EXIT_CHANGED, EXIT_OK
from orchestrator.render.lineup import base_label, pair_labels
from orchestrator.render.markup import Tone
from orchestrator.render.table import listed
from orchestrator.text import count_of


def _few(names: list[str]) -> str:
    return listed(names, 4 if len(set(names)) <= 4 else 2)


def tone_of(comparison: Comparison) -> Tone:
    code = exit_code(comparison)
    return "good" if code == EXIT_OK else "bad" if code == EXIT_CHANGED else "warning"


def headline(comparison: Comparison) -> str:
    """One sentence that a release manager can act on."""
    rows = list(comparison.rows)
    counts = Counter(row.verdict for row in rows)
    labels = pair_labels(comparison)
    base = base_label(comparison)

    def where(test: Callable[[Row], object]) -> str:
        found = [labels[row.platform] for row in rows if test(row)]
        return f"{count_of(len(found), 'row')} on {_few(found)}"

    unfinished = [result for result in comparison.results if not result.is_whole]
    lacking = [*comparison.absent, *(r.platform.label for r in unfinished if not r.platform.optional)]
    optional = [result.platform.label for result in unfinished if result.platform.optional]
    also = f"; no complete result from {_few(lacking + optional)}" if lacking or optional else ""
    if counts["real-change"]:
        changed = where(lambda row: row.verdict == "real-change")
        return f"Do not publish yet: retrieval really changed in {changed} against {base}{also}."
    if counts["undetermined"]:
        undetermined = where(lambda row: row.verdict == "undetermined")
        return (
            f"Do not publish yet: the evidence cannot tell a tie from a real change in {undetermined}{also}."
        )
    if comparison.against_reference and any(row.real_tokens for row in rows):
        return (
            f"Do not publish yet: stable tokens moved outside ties in {where(lambda r: r.real_tokens)}{also}."
        )
    if counts["not-comparable"]:
        fields = listed([row.fields[0] for row in rows if row.verdict == "not-comparable"])
        blocked = where(lambda row: row.verdict == "not-comparable")
        return f"Measure again: {blocked} cannot be compared with {base} ({fields}){also}."
    if lacking or not any(result.has_measurements for result in comparison.results):
        rest = "; nothing that was compared really changed" if len(rows) > counts["missing"] else ""
        return f"Measure again: there is no complete result from {_few(lacking or optional)}{rest}."
    if counts["missing"] and not optional:
        return f"Measure again: one side lacks {where(lambda row: row.verdict == 'missing')}."
    return _all_clear(counts, base) + f"{also}."


def _all_clear(counts: Counter[Verdict], base: str) -> str:
    compared = counts.total() - counts["missing"]
    if not compared:
        return f"Only {base} was measured: add a platform or a reference to compare it with"
    moved = (
        f"; scores or payloads moved in {count_of(counts['same-hits'], 'row')}" if counts["same-hits"] else ""
    )
    if counts["tie-break"]:
        return (
            f"No real change: {counts['tie-break']:,} of {count_of(compared, 'row')} "
            f"{'differs' if counts['tie-break'] == 1 else 'differ'} from {base} only in how ties were broken{moved}"
        )
    return f"No change in retrieval: the hits of {base} were reproduced in {count_of(compared, 'row')}{moved}"
