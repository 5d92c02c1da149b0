"""Whether a tool agrees with itself, and which conditions would move its rows. Nothing here is cached."""

from __future__ import annotations

import dataclasses
from collections.abc import Collection
from dataclasses import dataclass, field

from orchestrator.compare.gate import exit_code
from orchestrator.compare.model import Cause, Comparison, Row
from orchestrator.compare.rows import compare, compare_pair
from orchestrator.errors import EXIT_CHANGED, SamerunError
from orchestrator.explain import walk_verdicts
from orchestrator.explain.bench import check_platform
from orchestrator.explain.changes import (
    WALK,
    Change,
    Setup,
    condition,
    over,
    plan_under,
    sweep,
    without_effect,
)
from orchestrator.explain.commands import repeat_command
from orchestrator.explain.experiment import DIFFERING
from orchestrator.explain.hints import hint_for
from orchestrator.explain.likeness import Likeness
from orchestrator.explain.statement import in_words, statement, walk_token_range
from orchestrator.platforms.model import Platform
from orchestrator.results.model import Result
from orchestrator.run.matrix import Report, run_once
from orchestrator.run.plan import PROFILES, Plan
from orchestrator.text import count_of


@dataclass
class Sensitivity:
    """The rows that one change moved. `obstacle` is why it could not be tried, or made the tool fail."""

    change: Change
    command: str
    rows: list[Row] = field(default_factory=list)
    hint: str = ""
    obstacle: str | None = None
    result: Result | None = None


@dataclass
class Verification:
    """`repeats` is the second run against the first."""

    repeats: Comparison
    sensitivities: list[Sensitivity] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    statement: str | None = None

    @property
    def unjudged(self) -> list[Row]:
        return [row for row in self.repeats.rows if row.verdict in ("missing", "not-comparable")]

    @property
    def unsteady(self) -> list[Row]:
        return [row for row in self.repeats.rows if row.verdict in DIFFERING]

    @property
    def disagreements(self) -> list[Row]:
        """Other hits, or other stable tokens. Without token counts, any change in a payload may be that."""
        has_tokens = self.repeats.base.tokenizer is not None
        return [
            row for row in self.unsteady if row.verdict != "same-hits" or row.real_tokens or not has_tokens
        ]

    def exit_code(self, fail_on: Collection[str]) -> int:
        """A row of the sweep fails only for a gate that was asked for."""
        swept = (row for each in self.sensitivities for row in each.rows)
        is_gated = any(row.verdict in fail_on or ("tokens" in fail_on and row.real_tokens) for row in swept)
        return EXIT_CHANGED if self.disagreements or is_gated else exit_code(self.repeats, fail_on)


def _setup(plan: Plan, first: Result, *changes: Change) -> Setup:
    return over([condition(plan.tool, name, value) for name, value in first.conditions.items()], changes)


def _applies(change: Change, first: Result) -> bool:
    if change.key == "symlinks":
        return any(repository.symlinks == "links" for repository in first.repositories)
    return change.value != first.environment.encoding if change.key == "encoding" else True


def _moved_rows(change: Change, verification: Verification, result: Result) -> list[Row]:
    first = verification.repeats.base
    noise = {(row.repo, row.query): set(row.fields) for row in verification.unsteady}
    likeness = Likeness(first.suite.limit, first.tool.score_tolerance)
    indexed = {
        ours.id: (ours.indexed, theirs.indexed)
        for ours, theirs in zip(first.repositories, result.repositories, strict=True)
    }
    moved = []
    for row in compare_pair(first, result, str(change)).rows:
        is_noise = row.verdict == "same-hits" and set(row.fields) <= noise.get((row.repo, row.query), set())
        if is_noise or (row.verdict == "same" and all(cause.name != change.cause for cause in row.causes)):
            continue
        if change.key == WALK and row.verdict in walk_verdicts.MAY_BE_TIES and row.base and row.other:
            answers = (row.base, row.other)
            if movement := walk_verdicts.movement_of_candidates(likeness, answers, indexed[row.repo]):
                walk_verdicts.make_real_change(row, movement)
            elif row.verdict == "undetermined":
                walk_verdicts.infer_tie_break(row, likeness, indexed[row.repo])
        moved.append(row)
    return moved


def _try(
    change: Change, verification: Verification, plan: Plan, platform: Platform, spec: str | None
) -> Sensitivity:
    first = verification.repeats.base
    setup = _setup(plan, first, change)
    found = Sensitivity(change, repeat_command(plan, setup, spec))
    if change.key == "git" and not first.environment.git:
        found.obstacle = "There is no git here to take away."
        return found
    try:
        result = run_once(plan_under(plan, setup), platform)
    except SamerunError as error:
        found.obstacle = str(error)
        return found
    rows = _moved_rows(change, verification, result)
    reasons = [row.reason for row in rows if row.verdict == "missing"]
    reasons += filter(None, (without_effect(change, first, each) for each in result.repositories))
    found.rows = [row for row in rows if row.verdict != "missing"]
    found.obstacle, found.result = next(iter(reasons), None), result if result.is_whole else None
    for row in found.rows:
        row.causes = [Cause(change.cause, "confirmed", str(change), found.command)]
    found.hint = hint_for(change, found.rows, plan.tool) if found.rows else ""
    return found


def _conclude(verification: Verification) -> None:
    first, swept = verification.repeats.base, verification.sensitivities
    walked = [first, *(each.result for each in swept if each.change.key == WALK and each.result)]
    if len(totals := [total for each in walked if (total := each.usage.stable_tokens) is not None]) > 1:
        verification.notes.append(walk_token_range(totals))
    moving = [each for each in swept if any(row.verdict != "same" for row in each.rows)]
    causes = [each.change.cause for each in moving]
    unsettled = {*causes, *(each.change.cause for each in swept if each.obstacle)}
    where = f"in repeated runs on {first.platform.label}"
    if steady := [each.change.cause for each in swept if each.change.cause not in unsettled]:
        where += f" and under imitated changes of {in_words(steady)}"
    verification.statement = statement(first, where, causes, [each.result for each in moving if each.result])


def _repeat(plan: Plan, platform: Platform, report: Report) -> Verification:
    runs = []
    for text in ("the first run", "the second run"):
        report("verify", text)
        runs.append(run_once(plan, platform))
    if all(run.is_whole for run in runs) and WALK not in plan.conditions:
        first, second = ([repository.walk for repository in run.repositories] for run in runs)
        if first != second:  # ZFS, for one, lists every copy of a folder in another order.
            verification = _repeat(dataclasses.replace(plan, conditions={WALK: "sorted"}), platform, report)
            verification.notes.append(
                "This file system has no steady walk order, so `sorted` stood in for it."
            )
            return verification
    return Verification(compare(runs[0], runs[1:]))


def verify(
    plan: Plan, platform: Platform, spec: str | None, report: Report, *, with_sweep: bool
) -> Verification:
    """`spec` is the platform as it was typed, for commands."""
    check_platform(platform)
    plan = dataclasses.replace(plan, profile=PROFILES["untimed"], baselines=False)
    changes = sweep(plan.tool) if with_sweep else []
    then = f", and then once under each of up to {count_of(len(changes), 'condition')}" if changes else ""
    report("verify", f"Plan: run the suite twice on {platform.name}{then}.")
    verification = _repeat(plan, platform, report)
    first = verification.repeats.base
    for row in verification.unsteady:
        row.causes = [Cause("flaky", "confirmed", command=repeat_command(plan, _setup(plan, first), spec))]
    if verification.unjudged:
        return verification
    is_flaky = any(row.verdict != "same-hits" or "score" in row.fields for row in verification.unsteady)
    if is_flaky and changes:
        verification.notes.append("No condition was tried: each would seem to move a flaky tool.")
    for change in (each for each in changes if not is_flaky and _applies(each, first)):
        report("verify", str(change))
        verification.sensitivities.append(_try(change, verification, plan, platform, spec))
    if not is_flaky and not verification.disagreements:
        _conclude(verification)
    return verification
