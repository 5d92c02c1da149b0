"""Which results fail a comparison, and the word that marks each one in the overview."""

from __future__ import annotations

from collections.abc import Sequence

from orchestrator.compare.checks import Check
from orchestrator.compare.labels import base_label, pair_labels
from orchestrator.compare.model import Comparison

# By the name of the failed check. Any other check is failed by rows that differ.
_WORDS = {
    "min": "misses --min",
    "min-each": "misses --min-each",
    "max-drop": "misses --max-drop",
    "slower": "slower",
    "platforms-disagree": "disagrees",
}


def blamed_by(comparison: Comparison, check: Check) -> set[int]:
    """The indexes in `Comparison.results` of the results that a check blames. The base is 0."""
    labels = pair_labels(comparison)
    blamed = set(check.blamed) or {labels[row.platform] for row in check.rows}
    names = [base_label(comparison), *labels.values()]
    return {position for position, name in enumerate(names) if name in blamed}


def faults_of(comparison: Comparison, reasons: Sequence[Check]) -> dict[int, str]:
    """Maps the index of each result that failed a check to the word for its gravest fault.

    `reasons` are the checks that stand against a pass, gravest first. A run that broke has a status of its own.
    """
    faults: dict[int, str] = {}
    for check in reasons:
        if check.state == "failed":
            for position in blamed_by(comparison, check):
                faults.setdefault(position, _WORDS.get(check.name, "differs" if position else "odd one out"))
    return faults
