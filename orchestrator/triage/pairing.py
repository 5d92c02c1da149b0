"""Chooses what to compare: single queries where both sides have them, else sums of them."""

from dataclasses import dataclass, field, replace
from statistics import median

from orchestrator.triage.figures import Figures, Key, RowFigures, RunFigures, from_tokens, summed
from orchestrator.triage.measures import BASELINES, CONTEXT, FROM_TOKENS


@dataclass(frozen=True)
class FigurePair:
    """One row on both sides. `measures` are those to compare: none that merely follows from another."""

    key: Key
    theirs: RowFigures
    base: RowFigures
    measures: list[str]
    queries: int
    is_short: bool = False  # Beside the other queries, so that it may have found nothing to fetch.

    @property
    def top_hits_differ(self) -> bool:
        theirs, ours = (side.facts("top_hit") for side in (self.theirs, self.base))
        return bool(ours) and len({hit.replace("\\", "/").casefold() for hit in theirs + ours}) > 1


@dataclass
class Pairing:
    """`covered` holds each row and measure that was compared, or that follows from what was."""

    pairs: list[FigurePair] = field(default_factory=list)
    covered: set[tuple[Key, str]] = field(default_factory=set)


def pair_up(theirs: RunFigures, base: RunFigures) -> Pairing:
    pairing = Pairing()
    usual = median([n for key in base.entries if key.query and (n := base[key].value("tokens"))] or [0])
    shared = [key for key in theirs.entries if key.query and key in base.entries]
    for key in [*shared, *map(Key, base.repos), Key()]:
        ours, queries = base.completed(key), base.query_count(key) or theirs.query_count(key)
        figures, implied = _with_sums(key, theirs, base, pairing)
        if "tokens" in figures and "tokens" in ours.figures:
            known = ours.figures | figures
            implied |= {name for name in FROM_TOKENS if name in figures and _follows(name, known, queries)}
        measures = [name for name in figures if name not in implied and _is_telling(key, name, figures, ours)]
        pairing.covered |= {(key, name) for name in (*measures, *implied)}
        entry, is_short = replace(theirs[key], figures=figures), 2 * (ours.value("tokens") or 0) < usual
        shares_a_hit = entry.facts("top_hit") and ours.facts("top_hit")
        if measures or shares_a_hit or entry.failed or entry.facts("unreadable"):
            pairing.pairs.append(FigurePair(key, entry, ours, measures, queries or 1, is_short))
    return pairing


def _is_telling(key: Key, measure: str, figures: Figures, ours: RowFigures) -> bool:
    if not (base := ours.first(measure)) or measure in CONTEXT:
        return False
    differs = any(figure.distance(base) for figure in figures[measure])
    if measure in BASELINES:
        return differs and bool(key.query or not key.repo)  # A repository's may be of one query or of all.
    # Bounds can only refute. The mean of the reference's rows may not be how it made its total.
    return differs if base.source == "bounds" else not differs or base.source != "mean"


def _with_sums(key: Key, theirs: RunFigures, base: RunFigures, pairing: Pairing) -> tuple[Figures, set[str]]:
    """A row's figures with the sums of its parts, and which of them say no more than parts that were compared."""
    figures, implied = dict(theirs[key].figures), set[str]()
    held, queries = theirs.query_count(key), base.query_count(key)
    is_whole = (held in (0, queries) or not queries) and (bool(key.repo) or {*base.repos} <= {*theirs.repos})
    for measure, sums in theirs.sums(key).items():
        is_compared = any((part, measure) in pairing.covered for part in theirs.parts[key])
        others = [stated for stated in figures.pop(measure, []) if all(map(stated.distance, sums))]
        if is_compared and not others:
            figures[measure], implied = sums, implied | {measure}
        elif others or is_whole:
            figures[measure] = others + sums * (is_whole and not is_compared)
    if key.query and "tokens" not in figures and figures.keys() >= {"search_tokens", "fetch_tokens"}:
        parts = zip(figures["search_tokens"], figures["fetch_tokens"], strict=False)
        figures["tokens"] = list(map(summed, parts))
    return figures, implied


def _follows(measure: str, known: Figures, queries: int) -> bool:
    """Whether a ratio or the like is what the reporter's token count gives."""
    implied = [each for tokens in known["tokens"] if (each := from_tokens(measure, tokens, known, queries))]
    return not any(all(map(figure.distance, implied)) for figure in known[measure])
