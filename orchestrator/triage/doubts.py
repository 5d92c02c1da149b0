"""Why figures that match may not be the whole story. While any doubt stands, nothing is `reproduced`."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

from orchestrator.compare.labels import listed
from orchestrator.errors import InputError
from orchestrator.triage.claims import is_about
from orchestrator.triage.figures import Key, RunFigures, lay_out
from orchestrator.triage.matching import match_pairs
from orchestrator.triage.measures import BASELINES, is_known
from orchestrator.triage.pairing import Pairing, pair_up
from orchestrator.triage.report import Statement

_LOOKED_AT = 500  # Figures for each remark; with fewer, a remark can only stand that would have fallen.


class Doubt(NamedTuple):
    """`measure` and `row` are names that the reference lacks. `owner` is a figure that may be the reporter's."""

    kind: Literal["screenshot", "attachment", "unread", "complaint", "measure", "row", "owner", "uncompared"]
    statement: Statement


def unplaced(theirs: RunFigures, base: RunFigures, pairing: Pairing) -> Iterator[Doubt]:
    """The reporter's figures that were set against nothing. `uncompared` is what the reference surely lacks."""
    yield from (Doubt("row", each) for each in theirs.foreign if each.is_result)
    for key, each in ((key, each) for key, row in theirs.entries.items() for each in row.statements):
        name, ours = each.measure, base[key].first(each.measure)
        # The reference may have only a total in a figure's place.
        is_covered = any((scope, name) in pairing.covered for scope in (key, Key(key.repo), Key()))
        if each.figure and each.is_result and name not in BASELINES and not is_covered:
            is_astray = name in base.measures and not (ours and ours.source == "bounds")
            yield Doubt("row" if is_astray else "uncompared" if is_known(name) else "measure", each)


def of_others(cited: list[Statement], known: Sequence[RunFigures], repos: Sequence[str]) -> Iterator[Doubt]:
    """Figures given as somebody else's that are none of the `known` ones: they may be the reporter's after all."""
    with suppress(InputError):
        table = lay_out(cited, known[0], repos)
        matches = [match_pairs(pair_up(table, run).pairs, run.volatile) for run in known]
        odd: set[Key] = set.intersection(*({m.pair.key for m in run if not m.agrees} for run in matches))
        for key in filter(odd.__contains__, table.entries):
            ours = known[0].completed(key)
            for each in table[key].statements:
                if each.figure and (figure := ours.first(each.measure)) and each.figure.distance(figure):
                    yield Doubt("owner", each)
    yield from (Doubt("owner", s) for s in cited if s.figure and not s.measure and not s.figure.is_percent)


def remarked(statements: list[Statement], *, differs: bool, is_partial: bool) -> Iterator[Doubt]:
    """A complaint is answered by figures that do differ, or by a whole set of the reporter's own after it."""
    figures = [(at, each) for at, each in enumerate(statements) if each.is_result and each.is_reporters]
    for at, each in ((at, each) for at, each in enumerate(statements) if each.remark):
        later = [other for position, other in figures[-_LOOKED_AT:] if position > at]
        if each.remark in ("screenshot", "attachment", "unread"):
            if is_partial or not any(other.edition > each.edition for other in later):
                yield Doubt(each.remark, each)
        elif not differs and not (each.remark == "claim" and later):
            own = (other for other in later if other.owner == "own")
            if each.remark == "exception" or is_partial or not is_about(each, own):
                yield Doubt("complaint", each)


def stop_for_a_name(doubts: list[Doubt], reference: RunFigures) -> None:
    """For a report of which nothing was compared: stops if a flag would change that."""
    for kind, each in [] if {"screenshot", "attachment"} & {kind for kind, _ in doubts} else doubts:
        problem = f"{each.place}: cannot tell which {kind} {each.text} is a figure of."
        if kind == "measure" and not each.measure:
            raise InputError(problem, f"Name it with --measure: {listed(reference.measures, 6)}.")
        if kind == "row" and not (each.repo or each.query) and (not each.method or reference.named("repo")):
            names = (reference.named("repo") if each.method else reference.named("method")) or reference.repos
            raise InputError(problem, f"Name it with --repo: {listed(names, 6)}.")
