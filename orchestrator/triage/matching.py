"""Pairs a report's figures with another run's, and tells whether they agree apart from a clock and a counter.

Single queries are compared where both sides have them, and otherwise sums. A timing in the answers (a clock) adds at
most a token to a query. A running total (a counter) is in every answer and only grows, so it moves all answers alike,
and never one row alone.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate
from statistics import median, median_low
from typing import Literal

from orchestrator.compare.fields import COUNTER_WIDTH
from orchestrator.triage.figures import Figures, Key, RowFigures, RunFigures, from_tokens, nth, summed
from orchestrator.triage.measures import BASELINES, CONTEXT, FROM_TOKENS

# How well one run's figures for a query agree with the base's, from best to worst.
Agreement = Literal["equal", "clock", "counter", "differs"]
_WORST_FIRST: tuple[Agreement, ...] = ("differs", "counter", "clock", "equal")
_USUAL_FETCHES = 3
_SERVED = ("tokens", "search_tokens", "fetch_tokens")


@dataclass(frozen=True)
class FigurePair:
    """The user's figures (`theirs`) for one query or total, beside the reference's or an experiment's (`base`).

    `measures` names the metrics and counts to compare. It omits any that is calculated from another, as a ratio is.
    """

    key: Key
    theirs: RowFigures
    base: RowFigures
    measures: list[str]
    queries: int
    # It has under half of the usual query's tokens, so it may have found nothing to fetch.
    is_short: bool = False

    @property
    def top_hits_differ(self) -> bool:
        theirs, ours = (side.facts("top_hit") for side in (self.theirs, self.base))
        return bool(ours) and len({hit.replace("\\", "/").casefold() for hit in theirs + ours}) > 1


@dataclass
class Pairing:
    """The rows of a user's report, each paired with the base's row that it is to be compared with.

    `covered` holds each (row, metric) that is compared, or that can be calculated from one that is.
    """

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
        measures = [
            name for name in figures if name not in implied and _is_worth_comparing(key, name, figures, ours)
        ]
        pairing.covered |= {(key, name) for name in (*measures, *implied)}
        entry, is_short = replace(theirs[key], figures=figures), 2 * (ours.value("tokens") or 0) < usual
        shares_a_hit = entry.facts("top_hit") and ours.facts("top_hit")
        if measures or shares_a_hit or entry.failed or entry.facts("unreadable"):
            pairing.pairs.append(FigurePair(key, entry, ours, measures, queries or 1, is_short))
    return pairing


def _is_worth_comparing(key: Key, measure: str, figures: Figures, ours: RowFigures) -> bool:
    if not (base := ours.first(measure)) or measure in CONTEXT:
        return False
    differs = any(figure.distance(base) for figure in figures[measure])
    if measure in BASELINES:
        # A repository's baseline is ambiguous: it may be for one query or for all.
        return differs and bool(key.query or not key.repo)
    # A value within the bounds proves no match. A value unlike our mean of the rows proves no difference, as the
    # user's total may be calculated another way.
    return differs if base.source == "bounds" else not differs or base.source != "mean"


def _with_sums(key: Key, theirs: RunFigures, base: RunFigures, pairing: Pairing) -> tuple[Figures, set[str]]:
    """Returns the user's figures (`theirs`) for the row `key`, with token totals added up from the rows within it.

    A partial sum, over fewer rows than `base` has, is not offered for comparing. It also returns the names of the
    totals to skip, because `pairing` already compares their rows one by one. If `key` is a single query, its total is
    the tokens of the search plus those of fetching the hits' code.
    """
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
    """Whether the ratio, reduction or mean that a user gave for `measure` agrees with their own token count.

    `known` holds the row's figures, and `queries` is the number of queries in it.
    """
    implied = [
        derived for tokens in known["tokens"] if (derived := from_tokens(measure, tokens, known, queries))
    ]
    return not any(all(map(figure.distance, implied)) for figure in known[measure])


@dataclass(frozen=True)
class Shift:
    """By how many `tokens` a user's token count for one row exceeds the reference's.

    It is measured from the reference's stable tokens, if the reference has those.
    """

    tokens: float
    answers: tuple[int, ...]  # How many answers make up the count; several numbers if that is not known.
    queries: int = 1
    slack: float = 0.0
    reference: float = 0.0  # By how much the reference's own token count exceeds its stable tokens.

    def fits(self, low: int, high: int) -> bool:
        """Whether a row's difference in tokens is small enough to come from text that varies from run to run.

        Two kinds of text are allowed for: a timing, worth at most one token a query, and a running total (such as
        "tokens saved so far") that adds `low` to `high` tokens to each answer.
        """
        room = self.queries + self.slack
        return any(low * answers - room <= self.tokens <= high * answers + room for answers in self.answers)


def fit_counter(shifts: Sequence[Shift]) -> list[bool]:
    """Tells for each row of a user's report whether a counter in the tool's answers explains its extra tokens.

    A counter is a running total, such as "tokens saved so far", so it lengthens every answer alike. `shifts` are the
    rows' differences in tokens from the reference, in the order of the run. The counter length that explains the most
    rows is used. Unless it explains over half of them, every row gets False.
    """
    if not shifts:
        return []
    usual = median_low(round(shift.reference / shift.answers[0]) for shift in shifts)
    # Without stable tokens the reference's counts include its own counter, so either side's may gain digits.
    steps = (1,) if any(shift.reference for shift in shifts) else (1, -1)
    levels = sorted(range(usual - COUNTER_WIDTH, usual + COUNTER_WIDTH + 1), key=lambda n: abs(n - usual))
    fits = [_best_fit(shifts, level, step, steps) for level in levels for step in steps]
    best = max(fits, key=sum)
    return best if 2 * sum(best) > len(shifts) else [False] * len(shifts)


def _best_fit(shifts: Sequence[Shift], level: int, step: int, steps: Sequence[int]) -> list[bool]:
    """Tells for each row whether its extra tokens (`shifts`) fit a counter that adds `level` tokens to every answer.

    A counter is a running total that the tool prints, so it may gain digits: once in the run, `level` may become `level
    + step`, at the row where that explains the most. A new counter also grows during the first query, so there it may
    start at `level - n` tokens, for any n in `steps`.
    """
    before = [shift.fits(level, level) for shift in shifts]
    after = [shift.fits(level + step, level + step) for shift in shifts]
    during = [shift.fits(*sorted((level, level + step))) for shift in shifts]
    # A change in the counter's length must show in two queries before it and two after it. Otherwise it could excuse
    # any single row.
    show_before = list(
        accumulate(s.queries * (d and not a) for s, d, a in zip(shifts, during, after, strict=True))
    )
    show_after = _from_the_end(
        s.queries * (d and not b) for s, d, b in zip(shifts, during, before, strict=True)
    )
    # A new counter starts at zero and gains its digits during the first query.
    before[0] = any(shifts[0].fits(*sorted((level - way, level))) for way in steps)
    fit_before, fit_after = [0, *accumulate(before)], [*_from_the_end(after), 0]
    counts = {len(shifts): sum(before)} | {
        at: fit_before[at] + during[at] + fit_after[at + 1]
        for at in range(len(shifts))
        if show_before[at] > 1 and show_after[at] > 1
    }
    best = max(counts, key=counts.__getitem__)
    return [*before[:best], *during[best : best + 1], *after[best + 1 :]]


def _from_the_end(values: Iterable[int]) -> list[int]:
    """The sum of the values from each position to the end: `[1, 2, 3]` gives `[6, 5, 3]`."""
    return list(accumulate(reversed(list(values))))[::-1]


@dataclass
class Match:
    """Whether a user's figures for one row agree with the base's.

    `repeats` has an item for each run that the user reported: "equal", "differs", or else "clock" or "counter" if a
    timing or a running total in the tool's answers explains the difference.
    """

    pair: FigurePair
    repeats: list[Agreement] = field(default_factory=list)

    @property
    def agreement(self) -> Agreement:
        return next((agreement for agreement in _WORST_FIRST if agreement in self.repeats), "differs")

    @property
    def agrees(self) -> bool:
        return self.agreement != "differs"


def match_pairs(pairs: list[FigurePair], volatile: frozenset[str]) -> list[Match]:
    """Compares the user's figures with the base's in each pair: equal, harmlessly different, or different.

    Token counts differ harmlessly if a timing (`clock`) or a running total (`counter`) in the tool's answers explains
    the difference. `volatile` says which of the two the answers may contain.
    """
    matches = [Match(pair) for pair in pairs]
    runs: defaultdict[tuple[int, bool], list[Match]] = defaultdict(list)
    for match in matches:
        pair = match.pair
        if pair.theirs.failed or pair.theirs.facts("unreadable") or pair.base.failed:
            continue
        for repeat in range(max((len(pair.theirs.figures[name]) for name in pair.measures), default=1)):
            runs[repeat, bool(pair.key.query)].append(match)
    for (repeat, _), run in runs.items():
        counted = [match.pair for match in run if "tokens" in match.pair.measures]
        fits = fit_counter([_shift(pair, repeat) for pair in counted])
        fit = {pair.key for pair, fit in zip(counted, fits, strict=True) if fit and "counter" in volatile}
        for match in run:
            match.repeats.append(_agreement(match.pair, repeat, "clock" in volatile, match.pair.key in fit))
    return matches


def _agreement(pair: FigurePair, repeat: int, has_clock: bool, fits_counter: bool) -> Agreement:
    moved = {
        name: nth(pair.theirs.figures[name], repeat).distance(pair.base.figures[name][0])
        for name in pair.measures
    }
    if pair.top_hits_differ or any(by for name, by in moved.items() if name not in _SERVED):
        return "differs"
    if not any(moved.values()):
        return "equal"
    if not _parts_add_up(pair, repeat):
        return "differs"
    if has_clock and all(abs(distance) <= pair.queries for distance in moved.values()):
        return "clock"
    is_counter = fits_counter and _search_has_its_share(pair, moved.get("search_tokens"), moved["tokens"])
    return "counter" if is_counter else "differs"


def _parts_add_up(pair: FigurePair, repeat: int) -> bool:
    total, search, fetch = (pair.theirs.figures.get(name, []) for name in _SERVED)
    is_given = repeat < len(total) == len(search) == len(fetch)
    return not is_given or not total[repeat].distance(summed((search[repeat], fetch[repeat])))


def _search_has_its_share(pair: FigurePair, search: float | None, total: float) -> bool:
    """Whether a row's extra tokens are spread evenly over the search's answer and the answers that fetch code.

    `search` is the change in the search's tokens and `total` the change in all. A running total printed in every
    answer lengthens them all alike, whereas CRLF line ends lengthen only the fetched code.
    """
    return search is None or any(
        abs(search - total * pair.queries / answers) < 2 * pair.queries for answers in _answers(pair)
    )


def _shift(pair: FigurePair, repeat: int) -> Shift:
    theirs, served = nth(pair.theirs.figures["tokens"], repeat), pair.base.figures["tokens"][0]
    base = pair.base.first("stable_tokens") or served
    slack, reference = theirs.slack + base.slack, served.value - base.value
    return Shift(theirs.value - base.value, _answers(pair), pair.queries, slack, reference)


def _answers(pair: FigurePair) -> tuple[int, ...]:
    for entry in (pair.base, pair.theirs):
        if (fetched := entry.value("fetched")) is not None:
            return (pair.queries + int(fetched),)
        if entry.value("fetch_tokens") == 0:
            return (pair.queries,)
    # A search and three fetches each, but for a few queries that found nothing to fetch.
    most = pair.queries * (1 + _USUAL_FETCHES)
    may_be_empty = (pair.is_short and pair.key.query) or pair.queries > 1
    empty = min(max(1, pair.queries // 5), 50) if may_be_empty else 0
    return tuple(most - _USUAL_FETCHES * count for count in range(empty + 1))
