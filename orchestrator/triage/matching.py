"""Whether a report's figures are another run's, once the clock and the counter are allowed for."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Literal

from orchestrator.triage.figures import nth, summed
from orchestrator.triage.pairing import FigurePair
from orchestrator.triage.volatility import Shift, fit_counter

# What a count says about one run of a query, from the best agreement to none.
Agreement = Literal["equal", "clock", "counter", "differs"]
_WORST_FIRST: tuple[Agreement, ...] = ("differs", "counter", "clock", "equal")
_USUAL_FETCHES = 3
_SERVED = ("tokens", "search_tokens", "fetch_tokens")


@dataclass
class Match:
    """How each repeat of a row agrees with the other run."""

    pair: FigurePair
    repeats: list[Agreement] = field(default_factory=list)

    @property
    def agreement(self) -> Agreement:
        return next((agreement for agreement in _WORST_FIRST if agreement in self.repeats), "differs")

    @property
    def agrees(self) -> bool:
        return self.agreement != "differs"


def match_pairs(pairs: list[FigurePair], volatile: frozenset[str]) -> list[Match]:
    """`volatile` holds `clock` and `counter` if the tool's answers may contain them."""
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
    """A counter widens the search's answer as much as each fetch's; CRLF widens only the fetches."""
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
