"""Turns the rows and results of a comparison into checks, each with the words that the finding may use."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from orchestrator.compare.checks import Check, CheckState
from orchestrator.compare.finding import few_names
from orchestrator.compare.gates import (
    ALLOW_CHANGES,
    GATES,
    default_gates,
    failed_gate,
)
from orchestrator.compare.labels import (
    LabelledResult,
    base_label,
    listed,
    pair_labels,
    typed_names,
)
from orchestrator.compare.model import Comparison, Row
from orchestrator.compare.odd_base import where_base_is_odd
from orchestrator.compare.thresholds import Gate
from orchestrator.compare.timing_ratios import TimingRatio
from orchestrator.results.model import Result
from orchestrator.text import count_of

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


def row_key(row: Row) -> tuple[str, str, str]:
    return row.platform, row.repo, row.query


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


def _asked_for(comparison: Comparison, gate: str) -> str:
    return "" if gate in default_gates(comparison) else f" (--fail-on {gate})"


def slowdown(comparison: Comparison, timing: TimingRatio) -> str:
    return timing.describe(few_names(list(pair_labels(comparison).values())))


def failed_gate_checks(
    comparison: Comparison, gates: Collection[Gate], allowed: Sequence[Row]
) -> Iterator[Check]:
    in_force, excused = {*default_gates(comparison), *gates}, set(map(row_key, allowed))
    failing: dict[str | None, list[Row]] = {}
    for row in comparison.rows:
        if row.verdict in in_force or row.real_tokens:  # Most rows could fail no gate.
            gate = failed_gate(row, gates if row_key(row) in excused else in_force)
            failing.setdefault(gate, []).append(row)
    for gate in filter(failing.__contains__, GATES):
        yield _row_check(comparison, gate, "failed", failing[gate], _asked_for(comparison, gate))
    for timing in comparison.timings:
        if timing.is_slower and "slower" in gates:
            text = f"{slowdown(comparison, timing)}, which fails --fail-on slower"
            yield Check("slower", "failed", text, "slower", blamed=list(pair_labels(comparison).values()))


def lacking_check(names: Sequence[str], rows: Sequence[Row] = ()) -> Check:
    text = f"there is no complete result from {few_names(names) or 'any platform'}"
    return Check("missing", "broke", text, "incomplete", rows)


def incomplete_index_checks(labelled: Sequence[LabelledResult], rows: Sequence[Row] = ()) -> Iterator[Check]:
    if names := [name for name, result in labelled if partly_indexed(result)]:
        repositories = few_names([id for _, result in labelled for id in partly_indexed(result)])
        text = f"the tool's index of {repositories} is incomplete on {few_names(names)}"
        yield Check("incomplete-index", "broke", text, "incomplete index", rows)


def obstacle_checks(comparison: Comparison) -> Iterator[Check]:
    """A check for each thing that left the comparison unfinished, such as a missing result or an incomplete index."""
    names = [base_label(comparison), *pair_labels(comparison).values()]
    labelled = list(map(LabelledResult, names, comparison.results))
    blocked = [row for row in comparison.rows if row.verdict == "not-comparable"]
    yield from incomplete_index_checks(labelled, [row for row in blocked if "complete" in row.fields])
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
        yield lacking_check(lacking, missing)
    elif missing:
        yield _row_check(comparison, "missing", "broke", missing)
    if excused:
        yield Check(
            "optional-platform", "unchecked", f"no complete result from {few_names(excused)} (optional)"
        )


def with_blame(comparison: Comparison, check: Check) -> tuple[Check, list[str]]:
    """Decides which results are at fault for a failed check: normally those that differ from the base.

    Where all the other platforms agree with each other, the base is blamed instead, unless it is a published reference.
    Returns the check, with its `blamed` and its words changed if need be, and lines of detail.
    """
    odd = where_base_is_odd(comparison, check.rows)
    if comparison.against_reference:  # Platforms that agree with each other have all moved away from it.
        details = (
            ["apart from ties, the platforms agree with each other"]
            if odd and len(odd) == len(check.rows)
            else []
        )
        return check, details
    if not odd:
        return check, []
    odd_keys, labels = set(map(row_key, odd)), pair_labels(comparison)
    rest = [row for row in check.rows if row_key(row) not in odd_keys]
    check = replace(check, blamed=[base_label(comparison), *{labels[row.platform]: None for row in rest}])
    queries = count_of(len({(row.repo, row.query) for row in odd}), "query", "queries")
    text = f"{base_label(comparison)} is the odd one out in {queries}, where the others agree"
    if len(odd) < len(rest):
        return check, [text]
    # The rows that the base does not account for are still named.
    details = [_row_check(comparison, check.name, "failed", rest).text] if rest else []
    return replace(check, text=text + _asked_for(comparison, check.name)), details


def passing_check(comparison: Comparison, allowed: Sequence[Row], gates: Collection[Gate]) -> Check:
    """The check that sums up a comparison in which nothing failed, such as "No real change".

    `allowed` are the changed rows that --allow accepted. If there are any, it says "Within the limits" if `gates` has
    --allow changes, and otherwise "No worse".
    """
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


def details_of_a_pass(comparison: Comparison) -> list[str]:
    details = []
    ties = [row for row in comparison.rows if row.verdict == "tie-break"]
    if ties and len(where_base_is_odd(comparison, ties)) == len(ties):
        details.append(f"{base_label(comparison)} is the odd one out, as the others agree")
    if moved := sum(row.verdict == "same-hits" for row in comparison.rows):
        details.append(f"scores or other parts of the answer moved in {count_of(moved, 'row')}")
    return details
