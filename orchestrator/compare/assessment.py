"""Pass or fail: the exit code, the finding and its reasons. Every command and format shows this one answer."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Literal

from orchestrator.compare.answers import judge, score_tolerance
from orchestrator.compare.effects import Effects
from orchestrator.compare.labels import (
    LabelledResult,
    base_label,
    label_results,
    listed,
    names_by,
    pair_labels,
)
from orchestrator.compare.model import VERDICTS, Comparison, Row
from orchestrator.errors import EXIT_CHANGED, EXIT_NOT_COMPARABLE, EXIT_OK, InputError, suggest
from orchestrator.results.model import Result
from orchestrator.text import count_of

Tone = Literal["plain", "good", "warning", "bad"]

# What a row can fail on, gravest first: a clause of the finding, and the words after a badge's count.
_GATES = {
    "real-change": ("retrieval really changed in {rows} against {base}", "real change{s}"),
    "undetermined": ("the evidence cannot tell a tie from a real change in {rows}", "undetermined"),
    "tokens": ("stable tokens moved outside ties in {rows}", "row{s} moved tokens"),
    "tie-break": ("ties were broken another way in {rows} against {base}", "tie-break{s}"),
    "same-hits": ("scores or payloads moved in {rows} against {base}", "row{s} moved"),
    "not-comparable": ("{rows} cannot be compared with {base}", "not comparable"),
    "missing": ("one side lacks {rows}", "missing"),
}
GATES = (*(verdict for verdict in VERDICTS if verdict != "same"), "tokens")
# It travels among the gates, and opens one.
ALLOW_BETTER = "allow better"
_ADVICE = {EXIT_CHANGED: "Do not publish yet", EXIT_NOT_COMPARABLE: "Measure again", EXIT_OK: "Take care"}


@dataclass(frozen=True)
class Reason:
    """One thing that stands against a pass. `text` is a clause of the finding, and `brief` fits a badge."""

    name: str
    exit_code: int
    text: str
    brief: str
    rows: Sequence[Row] = ()


@dataclass(frozen=True)
class Assessment:
    """`finding` is the one sentence, and `brief` fits a badge. `is_compared` is false for figures alone."""

    exit_code: int
    finding: str
    reasons: Sequence[Reason] = ()
    brief: str = ""
    is_compared: bool = True

    @classmethod
    def against(cls, reasons: Iterable[Reason], *remarks: str) -> Assessment:
        """From at least one reason; a change outranks what could not be compared. Remarks end the finding."""
        ordered = sorted(reasons, key=lambda reason: list(_ADVICE).index(reason.exit_code))
        gravest, clauses = ordered[0], [*(reason.text for reason in ordered), *remarks]
        finding = f"{_ADVICE[gravest.exit_code]}: {'; '.join(clauses)}."
        return cls(gravest.exit_code, finding, ordered, gravest.brief)

    @property
    def tone(self) -> Tone:
        if self.exit_code == EXIT_CHANGED:
            return "bad"
        return "warning" if self.exit_code or self.reasons else "good" if self.is_compared else "plain"

    def reasons_by_row(self) -> dict[tuple[str, str, str], Reason]:
        """By `row_key`, for the rows that do not pass."""
        return {row_key(row): reason for reason in reversed(self.reasons) for row in reason.rows}


def row_key(row: Row) -> tuple[str, str, str]:
    return row.platform, row.repo, row.query


def parse_gates(values: Iterable[str], allow: Iterable[str] = ()) -> frozenset[str]:
    gates = frozenset(gate.strip() for value in values for gate in value.split(","))
    known = (*GATES, "slower")  # That one is about no row, and only `diff` can fail it.
    for gate in gates.difference(known):
        raise InputError(f"--fail-on {gate}: is not something to fail on.", suggest(gate, known))
    for allowed in set(allow) - {"better"}:
        raise InputError(f"--allow {allowed}: is not something to allow.", "Only `better` is.")
    return gates.union(ALLOW_BETTER for _ in allow)


def failed_gate(row: Row, gates: Collection[str]) -> str | None:
    """The gravest of `gates` that the row fails."""
    met = (row.verdict, "tokens") if row.real_tokens else (row.verdict,)
    return next((gate for gate in _GATES if gate in met and gate in gates), None)


def partly_indexed(result: Result) -> list[str]:
    """The repositories of which the tool says that it left files out."""
    return [repository.id for repository in result.repositories if repository.indexed.complete is False]


def _few(names: Sequence[str]) -> str:
    return listed(names, 4 if len(set(names)) <= 4 else 2)


def _row_reason(comparison: Comparison, gate: str, exit_code: int, rows: list[Row], why: str = "") -> Reason:
    labels, (clause, noun) = pair_labels(comparison), _GATES[gate]
    where = f"{count_of(len(rows), 'row')} on {_few([labels[row.platform] for row in rows])}"
    text = clause.format(rows=where, base=base_label(comparison)) + (f" ({why})" if why else "")
    brief = f"{len(rows):,} {noun.format(s='s' * (len(rows) > 1))}"
    return Reason(gate, exit_code, text, brief if exit_code == EXIT_CHANGED else noun, rows)


def _failed_gates(comparison: Comparison, gates: Collection[str], allowed: Sequence[Row]) -> Iterator[Reason]:
    always = {"real-change", "undetermined", *(["tokens"] if comparison.against_reference else [])}
    in_force, excused = always.union(gates), set(map(row_key, allowed))
    failing: dict[str | None, list[Row]] = {}
    for row in comparison.rows:
        failing.setdefault(failed_gate(row, gates if row_key(row) in excused else in_force), []).append(row)
    for gate in filter(failing.__contains__, _GATES):
        why = "" if gate in always else f"--fail-on {gate}"
        yield _row_reason(comparison, gate, EXIT_CHANGED, failing[gate], why)
    for timing in comparison.timings:
        if timing.is_slower and "slower" in gates:
            yield Reason("slower", EXIT_CHANGED, f"{timing} (--fail-on slower)", "slower")


def _about_timings(comparison: Comparison, gates: Collection[str]) -> list[str]:
    if "slower" not in gates:
        return [str(timing) for timing in comparison.timings if timing.is_slower]
    if not comparison.timings:
        return ["no timing is gated, as none was taken by turns"]
    undecided = [timing.step for timing in comparison.timings if timing.is_undecided]
    return (
        [f"{listed(undecided)} is too noisy or too close to tell whether it is slower"] if undecided else []
    )


def _better_or_worse(comparison: Comparison, effects: dict[str, Effects]) -> list[str]:
    """`effects` are those of the pairs in which something really changed."""
    labels = pair_labels(comparison)
    said = names_by((labels[name], each.describe()) for name, each in effects.items())
    return [text if len(said) == 1 else f"on {_few(names)}, {text}" for text, names in said.items()][:2]


def _lacking(names: Sequence[str], rows: Sequence[Row] = ()) -> Reason:
    text = f"there is no complete result from {_few(names) or 'any platform'}"
    return Reason("missing", EXIT_NOT_COMPARABLE, text, "incomplete", rows)


def _incomplete_index(labelled: Sequence[LabelledResult], code: int, rows: Sequence[Row]) -> Iterator[Reason]:
    if names := [name for name, result in labelled if partly_indexed(result)]:
        repositories = _few([id for _, result in labelled for id in partly_indexed(result)])
        text = f"the tool's index of {repositories} is incomplete on {_few(names)}"
        yield Reason("incomplete-index", code, text, "incomplete index", rows)


def _obstacles(comparison: Comparison) -> tuple[list[Reason], list[str]]:
    """What left the comparison unfinished, laid at the result at fault; and the optional results excused."""
    names = [base_label(comparison), *pair_labels(comparison).values()]
    labelled, code = list(map(LabelledResult, names, comparison.results)), EXIT_NOT_COMPARABLE
    blocked = [row for row in comparison.rows if row.verdict == "not-comparable"]
    reasons = list(_incomplete_index(labelled, code, [row for row in blocked if "complete" in row.fields]))
    if rows := [row for row in blocked if "complete" not in row.fields]:
        fields = listed([field for row in rows for field in row.fields])
        reasons.append(_row_reason(comparison, "not-comparable", code, rows, f"another {fields}"))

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
        reasons.append(_lacking(lacking, missing))
    elif missing:
        reasons.append(_row_reason(comparison, "missing", code, missing))
    return reasons, excused


def _odd_base(comparison: Comparison, differing: Sequence[Row], *, if_always: bool = False) -> list[str]:
    """A remark if, where rows differ, all the other platforms differ from the base and not from each other."""
    results = {pair.name: pair.result for pair in comparison.pairs if pair.result.has_measurements}
    by_query: dict[tuple[str, str], list[Row]] = {}
    for row in differing:
        by_query.setdefault((row.repo, row.query), []).append(row)

    def agree(one: Row, another: Row) -> bool:
        if one.other is None or another.other is None or one.verdict in ("missing", "not-comparable"):
            return False
        tolerance = score_tolerance(results[one.platform], results[another.platform])
        between = judge(one.other, another.other, comparison.base.suite.limit, tolerance)
        # Only what is slighter than their difference from the base counts as agreement.
        slighter = ("same", "same-hits", "tie-break")[: {"same-hits": 1, "tie-break": 2}.get(one.verdict, 3)]
        return between.verdict in slighter and (one.verdict == "real-change" or not between.real_tokens)

    odd = sum(
        {row.platform for row in rows} == results.keys() and all(agree(*two) for two in combinations(rows, 2))
        for rows in by_query.values()
        if len(rows) > 1
    )
    some = "" if odd == len(by_query) else f" in {odd:,} of {len(by_query):,} queries"
    is_said = odd and not (some and if_always)
    return [f"{base_label(comparison)} is the odd one out{some}, as the others agree"] if is_said else []


def _passed(comparison: Comparison, allowed: Sequence[Row], remarks: list[str]) -> Assessment:
    counts, base = Counter(row.verdict for row in comparison.rows), base_label(comparison)
    compared, ties = counts.total() - counts["missing"], counts["tie-break"]
    if not compared:
        clause = f"Only {base} was measured: add a platform or a reference to compare it with"
        return Assessment(EXIT_OK, f"{'; '.join([clause, *remarks])}.", (), "nothing compared", False)
    if allowed:
        changed = _row_reason(comparison, "real-change", EXIT_OK, list(allowed)).text
        finding = "; ".join([f"No worse: {changed}, and lowered no metric (--allow better)", *remarks])
        return Assessment(EXIT_OK, f"{finding}.", (), "changed, no worse")
    clauses = [
        f"No real change: {ties:,} of {count_of(compared, 'row')} {'differs' if ties == 1 else 'differ'} "
        f"from {base} only in how ties were broken"
        if ties
        else f"No change in retrieval: the hits of {base} were reproduced in {count_of(compared, 'row')}",
        *_odd_base(
            comparison, [row for row in comparison.rows if row.verdict == "tie-break"], if_always=True
        ),
    ]
    if counts["same-hits"]:
        clauses.append(f"scores or payloads moved in {count_of(counts['same-hits'], 'row')}")
    platforms = sum(result.has_measurements for result in comparison.results) - comparison.against_reference
    brief = f"no real change on {count_of(platforms, 'platform')}"
    return Assessment(EXIT_OK, f"{'; '.join([*clauses, *remarks])}.", (), brief)


def assess(comparison: Comparison, gates: Collection[str] = ()) -> Assessment:
    """`gates` are those of --fail-on and --allow, besides the comparison's own."""
    gates = comparison.gates.union(gates)
    changed = [
        p for p in comparison.pairs if any(row.verdict in ("real-change", "undetermined") for row in p.rows)
    ]
    effects = {pair.name: Effects(comparison.base, pair) for pair in changed}
    allowed = [row for each in effects.values() for row in each.no_worse()] if ALLOW_BETTER in gates else []
    failures, (obstacles, excused) = list(_failed_gates(comparison, gates, allowed)), _obstacles(comparison)
    remarks = [*_better_or_worse(comparison, effects), *_about_timings(comparison, gates)]
    remarks += _odd_base(comparison, failures[0].rows) if failures else []
    remarks += [f"no complete result from {_few(excused)} (optional)"] if excused else []
    if failures:
        return Assessment.against(failures + obstacles, *remarks)
    if not obstacles:
        return _passed(comparison, allowed, remarks)
    if any(row.verdict not in ("missing", "not-comparable") for row in comparison.rows):
        remarks.append(f"nothing that was compared {'got worse' if allowed else 'really changed'}")
    return Assessment.against(obstacles, *remarks)


def assess_results(results: Sequence[Result], absent: Sequence[str] = ()) -> Assessment:
    """Results by themselves are not gated, so an incomplete index is a warning: measuring did succeed."""
    labelled = label_results(results)
    whole = [name for name, result in labelled if result.is_whole]
    lacking = [n for n, result in labelled if not (result.is_whole or (result.platform.optional and whole))]
    reasons = [_lacking([*absent, *lacking])] if absent or lacking or not results else []
    if reasons := [*reasons, *_incomplete_index(labelled, EXIT_OK, ())]:
        return Assessment.against(reasons)
    return Assessment(EXIT_OK, f"Measured on {_few(whole)}.", is_compared=False)
