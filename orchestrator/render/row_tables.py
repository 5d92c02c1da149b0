"""Builds the tables of rows that differ: their cells, their groups by verdict, and their effect on the metrics."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import product

from orchestrator.compare.assessment import Assessment, Tone
from orchestrator.compare.labels import listed, names_by_fact, pair_labels
from orchestrator.compare.model import CHANGED, GRAVEST_FIRST, UNJUDGED, Comparison, Row, Tie
from orchestrator.compare.movement import Movement, movements
from orchestrator.compare.row_checks import row_key
from orchestrator.render.causes import cause_clauses, standing, warning_lines
from orchestrator.render.quality import metric_cell
from orchestrator.render.table import (
    MAX_ROWS,
    NOTHING,
    Cells,
    Code,
    Lines,
    Phrase,
    Table,
    signed,
    whole,
    with_code,
)
from orchestrator.results.metric_table import MRR, Metric, chosen_metrics, metric_spelled
from orchestrator.text import count_of

_TIES_SHOWN = 3
_ROOM_FOR_HITS = 80
_TITLES = {
    "real-change": "Real changes",
    "undetermined": "Undetermined",
    "walk-tie": "Tie-breaks confirmed as directory walk",
    "tie-break": "Tie-breaks",
    "same-hits": "Same hits, other scores or payload",
}


@dataclass(frozen=True)
class RowGroup:
    """A titled table of differing rows of one kind, such as "Real changes".

    `causes` holds the causes and warnings that all of a platform's rows share, shown once above the table.
    """

    title: str
    tone: Tone
    table: Table
    causes: Sequence[str] = ()


def describe_causes(row: Row) -> str:
    return "; ".join(cause_clauses(row))


def _describe_tie(tie: Tie, rounded: bool) -> str:
    moved = dict.fromkeys(
        hit for pair in zip(tie.base, tie.other, strict=False) if pair[0] != pair[1] for hit in pair
    )
    hits = list(moved or tie.base)
    shown = hits[:2]
    for hit in hits[2:]:
        if len(", ".join([*shown, hit])) > _ROOM_FOR_HITS:
            break
        shown.append(hit)
    remarks = ", equal as printed" * rounded + ", across the limit" * tie.crosses_limit
    parts = [part for hit in shown for part in (", ", Code(hit))][1:]
    return Phrase(
        f"{tie.size:,} tied at score {tie.score:.9g}{remarks}: ", *parts, ", ..." * (tie.size > len(shown))
    )


def row_metrics(comparison: Comparison) -> list[Metric]:
    """The metrics to show for a single row: MRR and any that the user or the suite asked for.

    top1, top3 and score are left out, since they follow from the expected hit's rank.
    """
    return list({metric.key: metric for metric in (MRR, *chosen_metrics(*comparison.results))}.values())


def metric_changes(row: Row, metrics: Sequence[Metric]) -> list[tuple[Metric, float, float]]:
    """Each metric whose value differs in this row, as (metric, value in the base, value in the other result)."""
    if row.base is None or row.other is None or row.verdict in UNJUDGED:
        return []
    values = ((metric, metric.of(row.base) or 0, metric.of(row.other) or 0) for metric in metrics)
    return [(metric, before, after) for metric, before, after in values if before != after]


def describe_metrics(row: Row, metrics: Sequence[Metric]) -> str:
    return ", ".join(
        f"{metric.title} {metric_cell(metric, before)} -> {metric_cell(metric, after)}"
        for metric, before, after in metric_changes(row, metrics)
    )


def describe_row(
    row: Row, rounded: bool, said_elsewhere: Collection[str] = (), metrics: Sequence[Metric] = ()
) -> Lines:
    lines = [_describe_tie(tie, rounded) for tie in row.ties[:_TIES_SHOWN]]
    if len(row.ties) > _TIES_SHOWN:
        lines.append(f"And {count_of(len(row.ties) - _TIES_SHOWN, 'more tie')}.")
    if not lines and row.verdict != "same-hits":
        effect = describe_metrics(row, metrics)
        lines.append(f"{row.reason} This query's {effect}." if effect else row.reason)
    if row.inferred:
        lines.append("Inferred from an experiment: no scores show the tie.")
    is_said = row.verdict == "not-comparable" or (
        row.verdict == "real-change" and list(row.fields) == ["score"]
    )
    if row.fields and not is_said:
        lines.append(f"{'Also moved' if row.verdict == 'tie-break' else 'Moved'}: {listed(row.fields)}.")
    lines += [line for line in warning_lines(row) if line not in said_elsewhere]
    if causes := [cause for cause in cause_clauses(row) if cause not in said_elsewhere]:
        lines.append(f"Causes: {'; '.join(causes)}")
    return Lines(*lines)


def ranks_of(row: Row) -> list[str]:
    """The expected hit's rank in the base and in the other result. Empty without labels, or if a side is missing."""
    if row.base is None or row.other is None or not row.base.is_labelled or row.verdict == "missing":
        return []
    return [str(query.observed_rank or "none") for query in (row.base, row.other)]


def rank_change(row: Row) -> str:
    return f"rank {' -> '.join(dict.fromkeys(ranks))}" if (ranks := ranks_of(row)) else NOTHING


def token_change(row: Row) -> str:
    if row.verdict != "tie-break":
        return f"{row.real_tokens:+,}" if row.real_tokens else ""
    shares = ((row.tie_tokens, "from the tie"), (row.real_tokens, "outside ties"))
    return ", ".join(f"{signed(tokens)} {share}" for tokens, share in shares if tokens)


def row_cells(row: Row, changed_in: str = "") -> Cells:
    """The cells, by header, that start a differing row's line in any table: repository, query, verdict and so on.

    `changed_in` fills the "changed in" cell: the commit or release in which the row changed.
    """
    return {
        "repository": row.repo,
        "query": Code(row.query),
        "changed in": changed_in,
        "verdict": row.verdict,
        "expected hit": rank_change(row),
        "token change": token_change(row),
    }


def count_verdicts(rows: Iterable[Row]) -> str:
    counts = Counter(row.verdict for row in rows)
    return ", ".join(f"{counts[verdict]:,} {verdict}" for verdict in GRAVEST_FIRST if counts[verdict])


def _shared(rows: Iterable[Row], said_of: Callable[[Row], Sequence[str]]) -> dict[str, Sequence[str]]:
    """Finds the sentences, such as a cause, that all of a platform's `rows` have in common, so they are shown once.

    `said_of` gives one row's sentences. The result is keyed by platform.
    """
    shared: dict[str, Sequence[str]] = {}
    for row in rows:
        if shared.get(row.platform) != []:
            own = said_of(row)
            shared[row.platform] = [cause for cause in shared.get(row.platform, own) if cause in own]
    return shared


def rank_loss(row: Row) -> tuple[bool, float]:
    """A sort key by the change in the expected hit's rank: the worst losses, then gains, then rows with no change."""
    before, after = (1 / q.observed_rank if q and q.observed_rank else 0 for q in (row.base, row.other))
    return before == after, after - before if after < before else 1 - (after - before) / 2


def _in_turns(rows: Sequence[Row], count: int) -> list[Row]:
    """Picks at most `count` rows, from each platform in turn so that none crowds out another. Their order is kept."""
    seen: Counter[str] = Counter()
    turns = []
    for row in rows:
        seen[row.platform] += 1
        turns.append(seen[row.platform])
    return [rows[index] for index in sorted(sorted(range(len(rows)), key=turns.__getitem__)[:count])]


def _group(title: str, tone: Tone, members: Sequence[Row], comparison: Comparison) -> RowGroup:
    labels, metrics = pair_labels(comparison), row_metrics(comparison)
    shared, warnings = _shared(members, cause_clauses), _shared(members, warning_lines)
    said_once = {name: [*warnings[name], *shared[name]] for name in shared}
    rounded = {pair.name: pair.result.tool.scores_rounded for pair in comparison.pairs}
    lines = [
        {
            "platform": labels[row.platform],
            **row_cells(row),
            "what": describe_row(row, rounded[row.platform], said_once[row.platform], metrics),
        }
        for row in _in_turns(sorted(members, key=rank_loss), MAX_ROWS)
    ]
    platforms_of = names_by_fact((labels[name], "; ".join(causes)) for name, causes in shared.items())
    causes = [Phrase(f"{', '.join(names)}: {text}") for text, names in platforms_of.items() if text]
    return RowGroup(
        f"{title} ({len(members):,})",
        tone,
        Table.of(lines, wide=["what"], total=len(members)).without(["verdict"]),
        [*dict.fromkeys(line for said in warnings.values() for line in said), *causes],
    )


def unjudged_groups(comparison: Comparison) -> list[RowGroup]:
    """Tables of the rows that are missing or not comparable, with one line for each platform and reason."""
    labels, groups = pair_labels(comparison), []
    for verdict, title in (("not-comparable", "Not comparable"), ("missing", "Missing")):
        reasons = Counter((row.platform, row.reason) for row in comparison.rows if row.verdict == verdict)
        lines = [
            {"platform": labels[name], "rows": whole(count), "why": Lines(with_code(why))}
            for (name, why), count in reasons.items()
        ]
        if table := Table.of(lines, wide=["why"]):
            groups.append(RowGroup(f"{title} ({reasons.total():,})", "warning", table))
    return groups


def row_groups(comparison: Comparison, assessment: Assessment) -> list[RowGroup]:
    """The differing rows in groups by verdict, those that fail first. Tie-breaks are never mixed with real changes."""
    failing = assessment.reasons_by_row()
    members: dict[tuple[bool, str], list[Row]] = {}
    for row in comparison.rows:
        is_walk_tie = row.verdict == "tie-break" and row.is_confirmed_as("walk-order")
        kind: str = "walk-tie" if is_walk_tie else row.verdict
        members.setdefault((row_key(row) in failing, kind), []).append(row)
    groups = []
    for fails, kind in filter(members.__contains__, product((True, False), _TITLES)):
        rows = members[fails, kind]
        title = (
            "Other tie-breaks" if kind == "tie-break" and (fails, "walk-tie") in members else _TITLES[kind]
        )
        if fails and (gate := failing[row_key(rows[0])].name) not in CHANGED:
            title += f", failing on {gate}"
        groups.append(_group(title, "bad" if fails else "plain", rows, comparison))
    return groups + unjudged_groups(comparison)


def experiment_table(comparison: Comparison) -> Table:
    """The table of experiments: each cause, what was shown of it, and the command that repeats the experiment."""
    tried = names_by_fact(
        (row, (standing(cause), cause.name, cause.command))
        for row in comparison.rows
        for cause in row.causes
        if cause.command
    )
    lines = [
        {
            "cause": name,
            "proof": proof,
            "rows": whole(len(rows)),
            "queries": listed([row.query for row in rows], 2),
            "repeat it with": Lines(Code(command)),
        }
        for (proof, name, command), rows in tried.items()
    ]
    return Table.of(sorted(lines, key=lambda line: line["proof"]), wide=["repeat it with"])


def _movement_cells(movement: Movement) -> Cells:
    metric = metric_spelled(movement.metric)
    digits = 0 if metric is None else 3 if metric.measure.is_fraction else 1
    return {
        "metric": metric.title if metric else "stable tokens",
        "moved": signed(movement.total, digits),
        "from ties": signed(movement.ties, digits),
        "real": signed(movement.real, digits),
        "unknown": signed(movement.unknown, digits),
    }


def movement_table(comparison: Comparison) -> Table:
    labels = pair_labels(comparison)
    moved = [(pair, m) for pair in comparison.pairs for m in movements(pair) if m.ties or m.real or m.unknown]
    table = Table.of([{"platform": labels[pair.name], **_movement_cells(m)} for pair, m in moved], most=None)
    return table if any(movement.unknown for _, movement in moved) else table.without(["unknown"])
