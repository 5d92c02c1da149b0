"""What a comparison found: its one sentence, and its rows in groups."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from orchestrator.compare.model import Comparison, Row, Tie, Verdict
from orchestrator.compare.movement import movements
from orchestrator.render.table import NOTHING, Code, Table, signed
from orchestrator.text import count_of

_DIGITS = {"score": 1, "stable_tokens": 0}


@dataclass(frozen=True)
class Group:
    title: str
    table: Table
    left_out: int


def _names(names: Sequence[str]) -> str:
    unique = list(dict.fromkeys(names))
    return ", ".join(unique[:4]) + (f" and {len(unique) - 4} more" if len(unique) > 4 else "")


def headline(comparison: Comparison) -> str:
    """One sentence that a release manager can act on."""
    rows = list(comparison.rows)
    counts = Counter(row.verdict for row in rows)
    labels = {pair.name: pair.label for pair in comparison.pairs}
    base = "the reference" if comparison.against_reference else comparison.base.platform.label

    def where(test: Callable[[Row], object]) -> str:
        found = [labels[row.platform] for row in rows if test(row)]
        return f"{count_of(len(found), 'row')} on {_names(found)}"

    unfinished = [result for result in comparison.results if not result.is_whole]
    lacking = [*comparison.absent, *(r.platform.label for r in unfinished if not r.platform.optional)]
    optional = [result.platform.label for result in unfinished if result.platform.optional]
    also = f"; no complete result from {_names(lacking + optional)}" if lacking or optional else ""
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
        fields = _names([row.fields[0] for row in rows if row.verdict == "not-comparable"])
        blocked = where(lambda row: row.verdict == "not-comparable")
        return f"Measure again: {blocked} cannot be compared with {base} ({fields}){also}."
    if lacking or not any(result.has_measurements for result in comparison.results):
        rest = "; nothing that was compared really changed" if len(rows) > counts["missing"] else ""
        return f"Measure again: there is no complete result from {_names(lacking or optional)}{rest}."
    if counts["missing"] and not optional:
        return f"Measure again: one side lacks {where(lambda row: row.verdict == 'missing')}."
    return _all_clear(counts, base) + f"{also}."


def _all_clear(counts: Counter[Verdict], base: str) -> str:
    compared = counts.total() - counts["missing"]
    if not compared:
        return f"Only {base} was measured: add a platform or a reference to compare it with"
    if counts["tie-break"]:
        return (
            f"No real change: {counts['tie-break']:,} of {count_of(compared, 'row')} differ from {base} "
            "only in how ties were broken"
        )
    return f"No change in retrieval: the hits of {base} were reproduced in {compared:,} of {count_of(compared, 'row')}"


def describe_causes(row: Row) -> str:
    causes = [f"{c.name} {c.proof}" + (f" ({c.detail})" if c.detail else "") for c in row.causes]
    return "; ".join(filter(None, [*causes, row.note])) or NOTHING


def _describe_tie(tie: Tie, rounded: bool) -> str:
    remarks = [f"{tie.size} tied"]
    remarks += ["equal as printed"] if rounded else []
    remarks += ["crosses the limit"] if tie.crosses_limit else []
    return f"score {tie.score:.9g} ({', '.join(remarks)}): {', '.join(tie.base)} -> {', '.join(tie.other)}"


def _describe(row: Row, rounded: bool) -> str:
    parts = ["; ".join(_describe_tie(tie, rounded) for tie in row.ties) + "." if row.ties else row.reason]
    parts += ["Inferred from an experiment: the tool gives no scores."] if row.inferred else []
    if row.fields and row.verdict != "not-comparable":
        parts.append(f"{'Also moved' if row.verdict == 'tie-break' else 'Moved'}: {_names(row.fields)}.")
    if row.tie_tokens or row.real_tokens:
        shares = ((row.tie_tokens, "from the tie"), (row.real_tokens, "outside ties"))
        parts.append(f"Stable tokens {', '.join(f'{signed(n)} {share}' for n, share in shares if n)}.")
    return " ".join(parts)


def _rank_change(row: Row) -> str:
    if row.base is None or row.other is None or not row.base.expected_hits or row.verdict == "missing":
        return NOTHING
    before, after = (str(query.observed_rank or "none") for query in (row.base, row.other))
    return before if before == after else f"{before} -> {after}"


def _is_walk_tie(row: Row) -> bool:
    return row.verdict == "tie-break" and row.is_confirmed_as("walk-order")


def row_groups(comparison: Comparison, max_rows: int) -> list[Group]:
    """Real changes first, and tie-breaks apart from them. What a whole platform shares is said once."""
    rows = list(comparison.rows)
    pairs = {pair.name: (pair.label, pair.result.tool.scores_rounded) for pair in comparison.pairs}
    other_ties = "Other tie-breaks" if any(map(_is_walk_tie, rows)) else "Tie-breaks"
    tests: dict[str, Callable[[Row], bool]] = {
        "Real changes": lambda row: row.verdict == "real-change",
        "Undetermined": lambda row: row.verdict == "undetermined",
        "Tie-breaks confirmed as directory walk": _is_walk_tie,
        other_ties: lambda row: row.verdict == "tie-break" and not _is_walk_tie(row),
        "Same hits, other scores or payload": lambda row: row.verdict == "same-hits",
    }
    groups = []
    for title, test in tests.items():
        if members := [row for row in rows if test(row)]:
            cells = [
                [
                    pairs[r.platform][0],
                    r.repo,
                    Code(r.query),
                    _rank_change(r),
                    _describe(r, pairs[r.platform][1]),
                    describe_causes(r),
                ]
                for r in members[:max_rows]
            ]
            table = Table(
                ["platform", "repository", "query", "rank", "what", "causes"], cells, wide=["what", "causes"]
            )
            groups.append(
                Group(f"{title} ({len(members):,})", table.without_empty_columns(), len(members) - len(cells))
            )
    for verdict, title in (("not-comparable", "Not comparable"), ("missing", "Missing")):
        if reasons := Counter((row.platform, row.reason) for row in rows if row.verdict == verdict):
            cells = [
                [pairs[name][0], f"{count:,}", why] for (name, why), count in list(reasons.items())[:max_rows]
            ]
            table = Table(["platform", "rows", "why"], cells, numeric=["rows"], wide=["why"])
            groups.append(Group(f"{title} ({reasons.total():,})", table, len(reasons) - len(cells)))
    return groups


def movement_table(comparison: Comparison) -> Table | None:
    rows = [
        [
            pair.label,
            each.metric,
            *(
                signed(v, _DIGITS.get(each.metric, 3))
                for v in (each.total, each.ties, each.real, each.unknown)
            ),
        ]
        for pair in comparison.pairs
        for each in movements(pair)
        if each.ties or each.real or each.unknown
    ]
    figures = ["moved", "from ties", "real", "unknown"]
    return Table(["platform", "metric", *figures], rows, figures) if rows else None
