"""Chooses what to compare: single queries where both sides have them, else sums of them."""

from dataclasses import dataclass, field, replace
from statistics import median

from orchestrator.triage.figures import Key, RowFigures, RunFigures
from orchestrator.triage.report import QUALITY, TOKEN_COUNTS, Figure, Measure

_BASELINE_OF: dict[Measure, Measure] = {"grep_ratio": "grep_tokens", "read_all_ratio": "read_all_tokens"}


@dataclass(frozen=True)
class FigurePair:
    key: Key
    theirs: RowFigures
    base: RowFigures
    queries: int
    is_short: bool = False  # Beside the other queries, so that it may have found nothing to fetch.

    @property
    def top_hits_differ(self) -> bool:
        hits = (self.theirs.top_hit, self.base.top_hit)
        return len({hit.replace("\\", "/").casefold() for hit in hits if hit}) > 1

    @property
    def measures(self) -> list[Measure]:
        return [
            name
            for name in (*TOKEN_COUNTS, *QUALITY)
            if name in self.theirs.figures and name in self.base.figures
        ]


@dataclass
class Pairing:
    pairs: list[FigurePair] = field(default_factory=list)
    caveats: list[str] = field(default_factory=list)


def pair_up(theirs: RunFigures, base: RunFigures) -> Pairing:
    pairing = Pairing()
    usual = median(
        [tokens for key, e in base.entries.items() if key.query and (tokens := e.value("tokens"))] or [0]
    )
    for key, entry in theirs.entries.items():
        if key.query and (ours := base.entries.get(key)):
            is_short = 2 * (ours.value("tokens") or 0) < usual
            _add(pairing, FigurePair(key, _with_tokens(entry, ours, 1), ours, 1, is_short))
    for scope in [*map(Key, base.repos), Key()]:
        _add(pairing, _pair_of_sums(scope, theirs, base, pairing))
    return pairing


def _add(pairing: Pairing, pair: FigurePair) -> None:
    shares_a_hit = pair.theirs.top_hit and pair.base.top_hit
    if pair.measures or shares_a_hit or pair.theirs.failed or pair.theirs.unreadable:
        pairing.pairs.append(pair)


def _pair_of_sums(scope: Key, theirs: RunFigures, base: RunFigures, pairing: Pairing) -> FigurePair:
    base_entry, queries = base.summed(scope), base.query_count(scope)
    stated, summed = theirs.entries.get(scope, RowFigures()), theirs.summed(scope)
    compared = sum(
        p.queries for p in pairing.pairs if scope.contains(p.key) and set(p.measures) & {*TOKEN_COUNTS}
    )
    total, parts = stated.first("tokens"), summed.first("tokens")
    adds_up = total is None or parts is None or not total.distance(parts)
    held = theirs.query_count(scope)
    if compared and (adds_up or compared >= queries):
        if not adds_up and total and parts:
            pairing.caveats.append(
                f"The stated total, {total.value:,.0f}, is not the sum of its rows, {parts.value:,.0f}."
            )
        entry = _without_tokens(stated)
    elif not adds_up or (held in (0, queries) or not queries):
        entry = _with_tokens(summed if adds_up else stated, base_entry, queries)
    else:
        if parts and (scope.repo or not base.repos):
            pairing.caveats.append(f"A sum over {held} queries cannot be set against one over {queries}.")
        entry = _without_tokens(stated)
    return FigurePair(scope, entry, base_entry, queries or held or 1)


def _without_tokens(entry: RowFigures) -> RowFigures:
    return replace(
        entry, figures={name: figures for name, figures in entry.figures.items() if name in QUALITY}
    )


def _with_tokens(entry: RowFigures, base: RowFigures, queries: int) -> RowFigures:
    """`entry` with a token count worked out from what it gives instead, as exact as that was printed."""
    if "tokens" in entry.figures:
        return entry
    parts = zip(entry.figures.get("search_tokens", ()), entry.figures.get("fetch_tokens", ()), strict=False)
    counts = [Figure(search.value + fetch.value, search.slack + fetch.slack) for search, fetch in parts]
    if queries:
        counts = counts or [
            Figure(f.value * queries, f.slack * queries) for f in entry.figures.get("mean_tokens", ())
        ]
    for ratio, baseline in _BASELINE_OF.items():
        if not counts and (tokens := base.value(baseline)):
            counts = [
                Figure(round(tokens / f.value), tokens / (f.value - f.slack) - tokens / f.value + 0.5)
                for f in entry.figures.get(ratio, ())
            ]
    return replace(entry, figures={**entry.figures, "tokens": counts}) if counts else entry
