"""Pass or fail: the exit code, the finding and its reasons. Every command and format shows this one answer."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, get_args

from orchestrator.compare.checks import Check, CheckState
from orchestrator.compare.effects import Effects
from orchestrator.compare.faults import blamed_by, faults_of
from orchestrator.compare.finding import as_lines, compose, few_names
from orchestrator.compare.gates import (
    ALLOW_BETTER,
    ALLOW_CHANGES,
    check_allowance,
    default_gates,
    failed_gate,
)
from orchestrator.compare.labels import (
    LabelledResult,
    base_label,
    label_results,
    names_by_fact,
    pair_labels,
    typed_names,
)
from orchestrator.compare.model import CHANGED, UNJUDGED, Comparison, Row
from orchestrator.compare.peers import disagreement_checks, later_versions, steady_rows
from orchestrator.compare.row_checks import (
    details_of_a_pass,
    failed_gate_checks,
    incomplete_index_checks,
    lacking_check,
    obstacle_checks,
    passing_check,
    row_key,
    slowdown,
    with_blame,
)
from orchestrator.compare.threshold_checks import drop_checks, floor_checks
from orchestrator.compare.thresholds import Gate, Threshold, thresholds_in
from orchestrator.compare.unchecked import unmade_checks
from orchestrator.errors import EXIT_CHANGED, EXIT_NOT_COMPARABLE, EXIT_OK
from orchestrator.results.model import Result
from orchestrator.results.trec import is_run_file
from orchestrator.text import count_of

Tone = Literal["plain", "good", "warning", "bad"]
_ADVICE = {EXIT_CHANGED: "Do not publish yet", EXIT_NOT_COMPARABLE: "Measure again", EXIT_OK: "Take care"}


@dataclass(frozen=True)
class Assessment:
    """Whether a command passes or fails, and why.

    `brief` is a few words for a badge. `is_compared` is false if results were only measured. `reasons` are the checks
    that stand against a pass, gravest first, and `unchecked` those that were not made. `details` are the lines that
    follow the finding. `at_fault` holds the indexes of the blamed results in `Comparison.results`, and `faults` has a
    few words on each, such as "differs".
    """

    exit_code: int
    finding: str
    reasons: Sequence[Check] = ()
    brief: str = ""
    is_compared: bool = True
    unchecked: Sequence[Check] = ()
    details: Sequence[str] = ()
    at_fault: Collection[int] = ()
    is_slower: bool = False
    # How the metrics moved, by the name of each result that changed. Kept so that pages need not compute it again.
    effects: Mapping[str, Effects] = field(default_factory=dict, compare=False, repr=False)
    faults: Mapping[int, str] = field(default_factory=dict, compare=False)

    @property
    def tone(self) -> Tone:
        if self.exit_code == EXIT_CHANGED:
            return "bad"
        if self.reasons or self.is_slower or (self.unchecked and self.is_compared):
            return "warning"
        return "good" if self.is_compared else "plain"

    def reasons_by_row(self) -> dict[tuple[str, str, str], Check]:
        """The most serious check that each failing row fails, by the row's `row_key`."""
        return {row_key(row): reason for reason in reversed(self.reasons) for row in reason.rows}


def assess_checks(
    checks: Iterable[Check],
    gates: Collection[Gate] = (),
    remarks: Sequence[str] = (),
    names: Sequence[str] = (),
) -> Assessment:
    """Turns checks into an exit code and a one-sentence finding. Nothing else decides pass or fail.

    The finding gives the gravest check, or else the first that passed, and as many `remarks` as its word limit allows.
    If `gates` has `unchecked`, a check that was not made fails. `names` are platforms' names, which keep their case at
    the start of a sentence.
    """
    ordered = sorted(checks, key=lambda check: get_args(CheckState).index(check.state))
    unchecked = [check for check in ordered if check.state == "unchecked"]
    reasons = [check for check in ordered if check.exit_code]
    if "unchecked" in gates and unchecked and not reasons:
        reasons = [Check("unchecked", "failed", "a check was not made (--fail-on unchecked)", "not checked")]
    first = (reasons or [check for check in ordered if check.state == "passed"] or unchecked)[0]
    lead = f"{_ADVICE[first.exit_code]}: {first.text}" if reasons else first.text
    others_unchecked = [check for check in unchecked if check is not first]
    is_about_unchecked = not reasons or first.name == "unchecked"
    # A change outranks a broken run, but the run must be made again all the same.
    also_broke = [check.text for check in reasons if check.state == "broke" and first.state == "failed"]
    finding, left_over = compose(
        lead, [*also_broke[:1], *remarks], others_unchecked, is_about_unchecked=is_about_unchecked
    )
    other_reasons = [check.text for check in reasons[1:] if check.text not in finding]
    details = as_lines([*other_reasons, *left_over], names)
    is_compared = first.state != "unchecked"
    return Assessment(first.exit_code, finding, reasons, first.brief, is_compared, unchecked, details)


def _better_or_worse(
    comparison: Comparison, effects: dict[str, Effects], *, of_base: bool
) -> tuple[list[str], list[str]]:
    """Says whether the metrics got better or worse: one clause for the finding, and further ones for the details.

    `effects` holds the results in which something changed, by name. The clauses describe those results against the
    base, or with `of_base`, the base against them.
    """
    labels = pair_labels(comparison)
    worst_first = sorted(effects.items(), key=lambda item: item[1].change())
    said = names_by_fact(
        (labels[name], (effect.figure(of_base), effect.counts(of_base), effect.sensitivity()))
        for name, effect in worst_first
    )
    lines = []
    for clauses, names in said.items():
        where = "" if len(said) == 1 else f"{'against' if of_base else 'on'} {few_names(names)}, "
        lines += [where + text for text in clauses if text]
    return lines[:1], lines[1:]


def _threshold_checks(
    comparison: Comparison, thresholds: Sequence[Threshold]
) -> tuple[list[Check], list[str]]:
    """Checks --min, --min-each and --max-drop, and returns the checks and notes on them.

    A reference or an earlier version need not meet --min or --min-each.
    """
    labels, later = pair_labels(comparison), later_versions(comparison)
    held = [LabelledResult(labels[pair.name], pair.result) for pair in comparison.pairs]
    if not later or len(later) < len(comparison.pairs):
        held.insert(0, LabelledResult(base_label(comparison), comparison.base))
    floors = floor_checks(held, thresholds)
    drops = drop_checks(comparison.base, {labels[pair.name]: pair for pair in later}, thresholds)
    return [*floors.checks, *drops.checks], [*floors.notes, *drops.notes]


def _allowed_rows(comparison: Comparison, gates: Collection[Gate], effects: Iterable[Effects]) -> list[Row]:
    """The changed rows that pass only because of --allow."""
    if ALLOW_CHANGES in gates:
        return [
            row
            for pair in later_versions(comparison)
            for row in steady_rows(pair)
            if failed_gate(row, default_gates(comparison))
        ]
    return [row for effect in effects for row in effect.no_worse()] if ALLOW_BETTER in gates else []


def _undecided_changes(comparison: Comparison, allowed: Sequence[Row], held: Sequence[Check]) -> list[Check]:
    """A list with one failed check if rows changed and a threshold could not be checked. Otherwise an empty list.

    `--allow changes` accepts the changed rows (`allowed`) only if every threshold was checked. `held` are the checks of
    those thresholds: --min, --min-each and --max-drop.
    """
    if not allowed or all(check.state != "unchecked" for check in held):
        return []
    text = (
        f"{count_of(len(allowed), 'row')} changed against {base_label(comparison)}, "
        "and --allow changes needs every limit to be checked"
    )
    return [Check("undecided-changes", "failed", text, "changed, not checked", allowed)]


def assess(comparison: Comparison, gates: Collection[Gate] = ()) -> Assessment:
    """Decides whether a comparison passes.

    `gates` are those of --fail-on, --allow and the thresholds, besides the comparison's own.
    """
    gates = comparison.gates.union(gates)
    check_allowance(gates)
    changed = [pair for pair in comparison.pairs if any(row.verdict in CHANGED for row in pair.rows)]
    effects = {pair.name: Effects(comparison.base, pair) for pair in changed}
    allowed = _allowed_rows(comparison, gates, effects.values())
    held, notes = _threshold_checks(comparison, thresholds_in(gates))
    failures = list(failed_gate_checks(comparison, gates, allowed))
    others = list(disagreement_checks(comparison)) if ALLOW_CHANGES in gates else []
    others += [*held, *obstacle_checks(comparison), *comparison.checks, *unmade_checks(comparison, gates)]
    if ALLOW_CHANGES in gates and not any(check.exit_code for check in [*failures, *others]):
        others += _undecided_changes(comparison, allowed, held)
    blamed: set[int] = set()
    details: list[str] = []
    if failures:
        failures[0], details = with_blame(comparison, failures[0])
        blamed = blamed_by(comparison, failures[0])
    elif not any(check.exit_code for check in others):
        others.insert(0, passing_check(comparison, allowed, gates))
        details = details_of_a_pass(comparison)
    elif any(row.verdict not in UNJUDGED for row in comparison.rows) and not (
        allowed and ALLOW_CHANGES in gates
    ):
        is_partial = comparison.absent or any(row.verdict in UNJUDGED for row in comparison.rows)
        rows = "the rows that could be compared" if is_partial else "the rows"
        details = [f"{rows} show no {'worse metric' if allowed else 'real change'}"]
    figure, more = _better_or_worse(comparison, effects, of_base=blamed == {0})
    mixes_two_faults = 0 in blamed and len(blamed) > 1
    limit_gives_its_own = not failures and any(check.state == "failed" for check in held)
    if mixes_two_faults or limit_gives_its_own:  # Then the figure goes in the details, not the finding.
        figure, more = [], [*figure, *more]
    ungated = [timing for timing in comparison.timings if timing.is_slower and "slower" not in gates]
    slower = [slowdown(comparison, timing) for timing in ungated]
    names = [*typed_names(comparison), *(result.platform.name for result in comparison.results)]
    assessment = assess_checks([*failures, *others], gates, [*figure, *slower], names)
    met = [check.text for check in held if check.state == "passed" and check.text not in assessment.finding]
    details = [*assessment.details, *as_lines([*more, *details], names), *as_lines([*met, *notes], names)]
    faults = faults_of(comparison, assessment.reasons)
    return replace(
        assessment,
        details=details,
        at_fault=set(faults),
        faults=faults,
        is_slower=bool(slower),
        effects=effects,
    )


def assess_results(results: Sequence[Result], absent: Sequence[str] = ()) -> Assessment:
    """Assesses results that are not compared with anything: they fail only if one is absent or incomplete.

    An incomplete index is only a warning, since measuring did succeed.
    """
    labelled = label_results(results)
    whole = [name for name, result in labelled if result.is_whole]
    lacking = [n for n, result in labelled if not (result.is_whole or (result.platform.optional and whole))]
    warnings = [replace(check, state="passed") for check in incomplete_index_checks(labelled)]
    if absent or lacking or not results:
        assessment = assess_checks(
            [lacking_check([*absent, *lacking])], remarks=[warning.text for warning in warnings]
        )
        return replace(assessment, reasons=[*assessment.reasons, *warnings])
    if warnings:
        return Assessment(EXIT_OK, f"{_ADVICE[EXIT_OK]}: {warnings[0].text}.", warnings, warnings[0].brief)
    verb = "Scored" if all(map(is_run_file, results)) else "Measured on"
    return Assessment(EXIT_OK, f"{verb} {few_names(whole)}; nothing was compared.", is_compared=False)
