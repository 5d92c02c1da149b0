"""Pass or fail: the exit code, the finding and its reasons. Every command and format shows this one answer."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, get_args

from orchestrator.compare.checks import Check, CheckState
from orchestrator.compare.effects import Effects
from orchestrator.compare.finding import as_lines, compose, few_names
from orchestrator.compare.labels import (
    LabelledResult,
    base_label,
    label_results,
    listed,
    names_by_fact,
    pair_labels,
    typed_names,
)
from orchestrator.compare.model import CHANGED, GRAVEST_FIRST, UNJUDGED, Comparison, Row
from orchestrator.compare.odd_base import where_base_is_odd
from orchestrator.compare.peers import disagreement_checks, later_versions, steady_rows
from orchestrator.compare.threshold_checks import drop_checks, floor_checks
from orchestrator.compare.thresholds import Gate, Threshold, thresholds_in
from orchestrator.compare.unchecked import unmade_checks
from orchestrator.errors import EXIT_CHANGED, EXIT_NOT_COMPARABLE, EXIT_OK, InputError, suggest
from orchestrator.results.model import Result
from orchestrator.text import count_of

Tone = Literal["plain", "good", "warning", "bad"]

# For each gate on rows: a clause of the finding, and the words after a badge's count.
_WORDS = {
    "real-change": ("retrieval really changed in {rows} against {base}", "real change{s}"),
    "undetermined": ("the evidence cannot tell a tie from a real change in {rows}", "undetermined"),
    "tokens": ("stable tokens moved outside ties in {rows}", "row{s} moved tokens"),
    "tie-break": ("ties were broken another way in {rows} against {base}", "tie-break{s}"),
    "same-hits": ("scores or payloads moved in {rows} against {base}", "row{s} moved"),
    "not-comparable": ("{rows} cannot be compared with {base}", "not comparable"),
    "missing": ("one side lacks {rows}", "missing"),
}
# Gravest first. Moved tokens are a change too, so they follow the verdicts that are.
GATES = (*CHANGED, "tokens", *(verdict for verdict in GRAVEST_FIRST if verdict not in (*CHANGED, "same")))
# Stored with the --fail-on values, but they relax the check.
ALLOW_BETTER, ALLOW_CHANGES = "allow better", "allow changes"
_ADVICE = {EXIT_CHANGED: "Do not publish yet", EXIT_NOT_COMPARABLE: "Measure again", EXIT_OK: "Take care"}


@dataclass(frozen=True)
class Assessment:
    """Whether a command passes or fails, and why.

    `brief` is a few words for a badge. `is_compared` is false if results were only measured. `reasons` are the checks
    that stand against a pass, gravest first, and `unchecked` those that were not made. `details` are the lines that
    follow the finding. `at_fault` holds the indexes of the blamed results in `Comparison.results`.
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
    # By the name of each pair that changed, so that the pages need not work them out again.
    effects: Mapping[str, Effects] = field(default_factory=dict, compare=False, repr=False)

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

    The finding gives the gravest check, or else the first that passed, and then the `remarks` that fit.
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
    finding, left_over = compose(lead, remarks, others_unchecked, is_about_unchecked=is_about_unchecked)
    details = as_lines([*(check.text for check in reasons[1:]), *left_over], names)
    is_compared = first.state != "unchecked"
    return Assessment(first.exit_code, finding, reasons, first.brief, is_compared, unchecked, details)


def row_key(row: Row) -> tuple[str, str, str]:
    return row.platform, row.repo, row.query


def parse_gates(values: Iterable[str], allow: Iterable[str] = ()) -> frozenset[str]:
    gates = frozenset(gate.strip() for value in values for gate in value.split(","))
    known = (*GATES, "slower", "unchecked")
    for gate in gates.difference(known):
        raise InputError(f"--fail-on {gate}: is not something to fail on.", suggest(gate, known))
    allowances = {name.strip() for value in allow for name in value.split(",")}
    for name in allowances - {"better", "changes"}:
        raise InputError(f"--allow {name}: is not something to allow.", "Use `better` or `changes`.")
    return gates.union(f"allow {name}" for name in allowances)


def check_allowance(gates: Collection[Gate]) -> None:
    if ALLOW_CHANGES in gates and not thresholds_in(gates):
        raise InputError(
            "--allow changes: would let any change pass.",
            "Add --min, --min-each or --max-drop to decide instead, such as `--max-drop mrr=0.02`.",
        )


def failed_gate(row: Row, gates: Collection[Gate]) -> str | None:
    """The most serious of the --fail-on `gates` that the row fails, or None."""
    met = (row.verdict, "tokens") if row.real_tokens else (row.verdict,)
    return next((gate for gate in GATES if gate in met and gate in gates), None)


def partly_indexed(result: Result) -> list[str]:
    """The ids of the repositories in which the tool says that it left files out of its index."""
    return [repository.id for repository in result.repositories if repository.indexed.complete is False]


def _row_check(comparison: Comparison, gate: str, state: CheckState, rows: list[Row], why: str = "") -> Check:
    labels, (clause, noun) = pair_labels(comparison), _WORDS[gate]
    names = few_names([labels[row.platform] for row in rows])
    where = f"{count_of(len(rows), 'row')} {'of' if typed_names(comparison) else 'on'} {names}"
    text = clause.format(rows=where, base=base_label(comparison)) + why
    brief = f"{len(rows):,} {noun.format(s='s' * (len(rows) > 1))}"
    return Check(gate, state, text, brief if state == "failed" else noun, rows)


def _default_gates(comparison: Comparison) -> set[str]:
    return {*CHANGED, *(["tokens"] if comparison.against_reference else [])}


def _asked_for(comparison: Comparison, gate: str) -> str:
    return "" if gate in _default_gates(comparison) else f" (--fail-on {gate})"


def _failed_gates(comparison: Comparison, gates: Collection[Gate], allowed: Sequence[Row]) -> Iterator[Check]:
    in_force, excused = {*_default_gates(comparison), *gates}, set(map(row_key, allowed))
    failing: dict[str | None, list[Row]] = {}
    for row in comparison.rows:
        failing.setdefault(failed_gate(row, gates if row_key(row) in excused else in_force), []).append(row)
    for gate in filter(failing.__contains__, GATES):
        yield _row_check(comparison, gate, "failed", failing[gate], _asked_for(comparison, gate))
    for timing in comparison.timings:
        if timing.is_slower and "slower" in gates:
            yield Check("slower", "failed", f"{timing} (--fail-on slower)", "slower")


def _better_or_worse(
    comparison: Comparison, effects: dict[str, Effects], *, of_base: bool
) -> tuple[list[str], list[str]]:
    """Says whether the metrics got better or worse: one clause for the finding, and further ones for the details.

    `effects` holds the results in which something changed, by name.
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


def _lacking(names: Sequence[str], rows: Sequence[Row] = ()) -> Check:
    text = f"there is no complete result from {few_names(names) or 'any platform'}"
    return Check("missing", "broke", text, "incomplete", rows)


def _incomplete_index(labelled: Sequence[LabelledResult], rows: Sequence[Row] = ()) -> Iterator[Check]:
    if names := [name for name, result in labelled if partly_indexed(result)]:
        repositories = few_names([id for _, result in labelled for id in partly_indexed(result)])
        text = f"the tool's index of {repositories} is incomplete on {few_names(names)}"
        yield Check("incomplete-index", "broke", text, "incomplete index", rows)


def _obstacles(comparison: Comparison) -> Iterator[Check]:
    """A check for each thing that left the comparison unfinished, such as a missing result or an incomplete index."""
    names = [base_label(comparison), *pair_labels(comparison).values()]
    labelled = list(map(LabelledResult, names, comparison.results))
    blocked = [row for row in comparison.rows if row.verdict == "not-comparable"]
    yield from _incomplete_index(labelled, [row for row in blocked if "complete" in row.fields])
    if rows := [row for row in blocked if "complete" not in row.fields]:
        fields = listed([name for row in rows for name in row.fields])
        yield _row_check(comparison, "not-comparable", "broke", rows, f" (another {fields})")

    is_measured = any(
        result.has_measurements for result in comparison.results[comparison.against_reference :]
    )
    needed = [pair for pair in comparison.pairs if not (pair.result.platform.optional and is_measured)]
    missing = [row for pair in needed for row in pair.rows if row.verdict == "missing"]
    lacking = list(comparison.absent)
    excused: list[str] = []
    for name, result in labelled:
        if not (result.is_whole and result.has_measurements):
            is_needed = not is_measured or (result is comparison.base and bool(missing))
            (excused if result.platform.optional and not is_needed else lacking).append(name)
    if lacking or not is_measured:
        yield _lacking(lacking, missing)
    elif missing:
        yield _row_check(comparison, "missing", "broke", missing)
    if excused:
        yield Check(
            "optional-platform", "unchecked", f"no complete result from {few_names(excused)} (optional)"
        )


def _with_blame(comparison: Comparison, check: Check) -> tuple[Check, set[int], list[str]]:
    """Decides which results a failed check blames. If all the others agree, that is the base.

    Returns the check, reworded if need be, the positions of the results at fault, and lines of detail.
    """
    odd = where_base_is_odd(comparison, check.rows)
    positions = {pair.name: position for position, pair in enumerate(comparison.pairs, 1)}
    if comparison.against_reference:  # Platforms that agree with each other have all moved away from it.
        details = ["the platforms agree with each other"] if odd and len(odd) == len(check.rows) else []
        return check, {positions[row.platform] for row in check.rows}, details
    odd_keys = set(map(row_key, odd))
    rest = [row for row in check.rows if row_key(row) not in odd_keys]
    at_fault = {positions[row.platform] for row in rest} | ({0} if odd else set())
    if not odd:
        return check, at_fault, []
    queries = count_of(len({(row.repo, row.query) for row in odd}), "query", "queries")
    text = f"{base_label(comparison)} is the odd one out in {queries}, where the others agree"
    if len(odd) < len(rest):
        return check, at_fault, [text]
    # The rows that the base does not account for are still named.
    details = [_row_check(comparison, check.name, "failed", rest).text] if rest else []
    return replace(check, text=text + _asked_for(comparison, check.name)), at_fault, details


def _rows_passed(comparison: Comparison, allowed: Sequence[Row], gates: Collection[Gate]) -> Check:
    """The check that sums up a comparison in which nothing failed, such as "No real change"."""
    counts, base = Counter(row.verdict for row in comparison.rows), base_label(comparison)
    compared, ties = counts.total() - counts["missing"], counts["tie-break"]
    if not compared:
        text = f"Only {base} was measured: add a platform or a reference to compare it with"
        return Check("comparison", "unchecked", text, "nothing compared")
    if allowed and ALLOW_CHANGES in gates:
        text = f"Within the limits: {count_of(len(allowed), 'row')} changed against {base}"
        return Check("comparison", "passed", f"{text} (--allow changes)", "changed, within limits")
    if allowed:
        text = f"No worse: {count_of(len(allowed), 'row')} changed against {base}, and lowered no metric"
        return Check("comparison", "passed", f"{text} (--allow better)", "changed, no worse")
    text = (
        f"No real change: {ties:,} of {count_of(compared, 'row')} {'differs' if ties == 1 else 'differ'} "
        f"from {base} only in how ties were broken"
        if ties
        else f"No change in retrieval: the hits of {base} were reproduced in {count_of(compared, 'row')}"
    )
    platforms = sum(result.has_measurements for result in comparison.results) - comparison.against_reference
    return Check("comparison", "passed", text, f"no real change on {count_of(platforms, 'platform')}")


def _details_of_a_pass(comparison: Comparison) -> list[str]:
    details = []
    ties = [row for row in comparison.rows if row.verdict == "tie-break"]
    if ties and len(where_base_is_odd(comparison, ties)) == len(ties):
        details.append(f"{base_label(comparison)} is the odd one out, as the others agree")
    if moved := sum(row.verdict == "same-hits" for row in comparison.rows):
        details.append(f"scores or other parts of the answer moved in {count_of(moved, 'row')}")
    return details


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
            if failed_gate(row, _default_gates(comparison))
        ]
    return [row for effect in effects for row in effect.no_worse()] if ALLOW_BETTER in gates else []


def _undecided_changes(comparison: Comparison, allowed: Sequence[Row], held: Sequence[Check]) -> list[Check]:
    """A failed check for the rows `allowed` by --allow changes, if a threshold check in `held` was not made."""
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
    failures = list(_failed_gates(comparison, gates, allowed))
    others = list(disagreement_checks(comparison)) if ALLOW_CHANGES in gates else []
    others += [*held, *_obstacles(comparison), *comparison.checks, *unmade_checks(comparison, gates)]
    if ALLOW_CHANGES in gates and not any(check.exit_code for check in [*failures, *others]):
        others += _undecided_changes(comparison, allowed, held)
    at_fault: set[int] = set()
    details: list[str] = []
    if failures:
        failures[0], at_fault, details = _with_blame(comparison, failures[0])
    elif not any(check.exit_code for check in others):
        others.insert(0, _rows_passed(comparison, allowed, gates))
        details = _details_of_a_pass(comparison)
    elif any(row.verdict not in UNJUDGED for row in comparison.rows) and not (
        allowed and ALLOW_CHANGES in gates
    ):
        details = [f"nothing that was compared {'got worse' if allowed else 'really changed'}"]
    figure, more = _better_or_worse(comparison, effects, of_base=at_fault == {0})
    mixes_two_faults = 0 in at_fault and len(at_fault) > 1
    limit_gives_its_own = not failures and any(check.state == "failed" for check in held)
    if mixes_two_faults or limit_gives_its_own:  # Then the figure goes in the details, not the finding.
        figure, more = [], [*figure, *more]
    slower = [str(timing) for timing in comparison.timings if timing.is_slower and "slower" not in gates]
    names = [*typed_names(comparison), *(result.platform.name for result in comparison.results)]
    assessment = assess_checks([*failures, *others], gates, [*figure, *slower], names)
    met = [check.text for check in held if check.state == "passed" and check.text not in assessment.finding]
    details = [*as_lines([*more, *details], names), *assessment.details, *as_lines([*met, *notes], names)]
    return replace(assessment, details=details, at_fault=at_fault, is_slower=bool(slower), effects=effects)


def assess_results(results: Sequence[Result], absent: Sequence[str] = ()) -> Assessment:
    """Assesses results that are not compared with anything: they fail only if one is absent or incomplete.

    An incomplete index is only a warning, since measuring did succeed.
    """
    labelled = label_results(results)
    whole = [name for name, result in labelled if result.is_whole]
    lacking = [n for n, result in labelled if not (result.is_whole or (result.platform.optional and whole))]
    warnings = [replace(check, state="passed") for check in _incomplete_index(labelled)]
    if absent or lacking or not results:
        assessment = assess_checks(
            [_lacking([*absent, *lacking])], remarks=[warning.text for warning in warnings]
        )
        return replace(assessment, reasons=[*assessment.reasons, *warnings])
    if warnings:
        return Assessment(EXIT_OK, f"{_ADVICE[EXIT_OK]}: {warnings[0].text}.", warnings, warnings[0].brief)
    return Assessment(EXIT_OK, f"Measured on {few_names(whole)}; nothing was compared.", is_compared=False)
