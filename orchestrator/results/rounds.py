"""Detects a flaky tool: one that ranks a query differently when it is asked again under equal conditions."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from orchestrator.results.model import Hit, QueryResult
from orchestrator.results.scores import equal_scores, noise_floor, without_noise
from orchestrator.results.targets import Targets


def ranks_alike(first: Sequence[Hit], second: Sequence[Hit], tolerance: float) -> bool:
    """Whether two lists of hits name the same files and lines in the same order, with the same scores.

    Scores are compared within `tolerance`, and only where both hits have one.
    """
    floor = noise_floor(first)
    return len(first) == len(second) and all(
        one.location == another.location
        and (None in (one.score, another.score) or equal_scores(one.score, another.score, tolerance))
        for one, another in zip(without_noise(first, floor), without_noise(second, floor), strict=True)
    )


def disagree(answers: Sequence[QueryResult], tolerance: float) -> bool:
    """Whether these answers to one query show a flaky tool: they rank differently, or one did when it was repeated."""
    given = [answer for answer in answers if answer.error is None]
    return any(answer.is_flaky or not ranks_alike(given[0].hits, answer.hits, tolerance) for answer in given)


def record_rounds(query: QueryResult, rounds: Iterable[Sequence[Hit]], tolerance: float) -> None:
    """Records a flaky query's other rankings: adds to `query` each list of hits in `rounds` that it lacks so far.

    `rounds` are the hits from repeats of the same search.
    """
    for hits in rounds:
        if any(ranks_alike(known, hits, tolerance) for known in (query.hits, *query.other_rounds)):
            continue
        if query.other_round is None:
            query.other_round = list(hits)
        else:
            query.more_rounds.append(list(hits))


def later_answers(query: QueryResult) -> list[QueryResult]:
    """Returns a flaky query's other answers: a copy of `query` for each repeat that ranked differently from the first.

    The copies have hits but no payloads. Empty if the query was not flaky.
    """
    if not query.is_flaky:
        return []
    deep = query.ranking.hits if query.ranking else query.hits
    scores = {hit.location: hit.score for hit in deep}
    answers = []
    for found in query.other_rounds:
        # Some tools give scores only in the list past the limit.
        hits = [replace(hit, score=scores.get(hit.location)) if hit.score is None else hit for hit in found]
        # The list past the limit was recorded for the first search. It also fits a repeat that only reordered ties.
        ranking = None
        if query.ranking and [hit.score for hit in hits] == [hit.score for hit in query.hits]:
            shown = {hit.location for hit in hits}
            ranking = replace(query.ranking, hits=hits + [hit for hit in deep if hit.location not in shown])
        answer = replace(query, hits=hits, ranking=ranking, payloads=[], entries=[])
        answer.top_hit = hits[0].location if hits else None
        answer.observed_rank = Targets(query).first_rank(hits)
        answers.append(answer)
    return answers
