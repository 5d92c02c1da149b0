"""Suspected causes of a row's difference, read from the two results. Only an experiment confirms one."""

from __future__ import annotations

from itertools import repeat
from operator import ne

from orchestrator.compare.model import Cause, Row
from orchestrator.conditions.base import Answer, Condition, Observation
from orchestrator.conditions.differences import differences
from orchestrator.conditions.registry import BUILTIN
from orchestrator.results.hit_lists import scores_of
from orchestrator.results.scores import equal_scores

# Scores this close, on another CPU or system, may be the same sum rounded another way.
_FLOAT_NOISE = 1e-4
_WITH_SYMPTOMS = [
    condition for condition in BUILTIN.values() if type(condition).symptom is not Condition.symptom
]


def suspects(base: Observation, other: Observation) -> list[Cause]:
    return [
        Cause(difference.condition.cause, detail=difference.detail)
        for difference in differences(base, other).found
    ]


def differs_by_rounding(row: Row) -> bool:
    assert row.base is not None and row.other is not None
    ours, theirs = scores_of(row.base.hits), scores_of(row.other.hits)
    return any(map(ne, ours, theirs)) and all(map(equal_scores, ours, theirs, repeat(_FLOAT_NOISE)))


def symptoms(row: Row, base: Observation, other: Observation) -> list[Cause]:
    """The causes that a row's own two answers point to, such as rounding or a flaky tool."""
    assert row.base is not None and row.other is not None
    sides = Answer(base, row.base), Answer(other, row.other)
    causes = [
        Cause(condition.cause, detail=found)
        for condition in _WITH_SYMPTOMS
        if (found := condition.symptom(*sides))
    ]
    if row.verdict == "missing":
        return causes
    if row.base.is_flaky or row.other.is_flaky:
        causes.append(Cause("flaky", "confirmed", "the rounds of one run differ"))
    if differs_by_rounding(row):
        causes.append(Cause("float", detail=f"scores agree within {_FLOAT_NOISE:g}"))
    return causes
