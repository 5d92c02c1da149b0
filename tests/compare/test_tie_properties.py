"""The promises on which everything else rests, from a tool's printed answer to its verdict."""

import json

from hypothesis import assume, given, settings
from hypothesis import strategies as st

from orchestrator.compare.rows import compare
from orchestrator.results.model import QueryResult, RepositoryResult
from orchestrator.run.collect import Collector
from orchestrator.run.events import QueryRecord, RepositoryRecord
from orchestrator.tools.model import Hits, Tool
from tests.results_support import result

scores = st.sampled_from([-2.5, 0.0, 1e-3, 1.0, 1.00001, 2.0, 7.25, 2000000, 2000001])


@st.composite
def searches(draw):
    """The score of each file, the limit, the tool's `max_limit`, and whether scores descend."""
    values = draw(st.lists(scores, min_size=1, max_size=24))
    limit = draw(st.integers(1, 8))
    max_limit = draw(st.none() | st.integers(limit, 16))
    return {f"f{n}": value for n, value in enumerate(values)}, limit, max_limit, draw(st.booleans())


def ranked(draw, scored, descending):
    return sorted(draw(st.permutations(list(scored.items()))), key=lambda hit: hit[1], reverse=descending)


def measured(ranking, limit, max_limit):
    def answer(count):
        return json.dumps([dict(zip(("path", "score", "id"), hit, strict=False)) for hit in ranking[:count]])

    tool = Tool(
        name="tool",
        search=["tool", "{limit}", "{query}"],
        hits=Hits(score="score", id="id"),
        max_limit=max_limit,
    )
    repository = RepositoryResult(id="repo", queries=[QueryResult(id="q")])
    row = QueryRecord("q", [1.0], answer=answer(limit), deep_answer=answer(max_limit))
    Collector(tool, limit, False, str, {}).fill(repository, RepositoryRecord("repo", {}, [], queries=[row]))
    return result(*repository.queries, limit=limit)


def verdicts(first, second, limit, max_limit):
    one, another = measured(first, limit, max_limit), measured(second, limit, max_limit)
    return {row.verdict for pair in ((one, [another]), (another, [one])) for row in compare(*pair).rows}


@settings(max_examples=400)
@given(searches(), st.data())
def test_no_permutation_within_ties_is_a_real_change(search, data):
    scored, limit, max_limit, descending = search
    first, second = (ranked(data.draw, scored, descending) for _ in range(2))
    found = verdicts(first, second, limit, max_limit)
    if first[:limit] == second[:limit]:
        assert found == {"same"}
    elif max_limit is None:
        assert found == {"tie-break"}
    else:
        assert found in ({"tie-break"}, {"undetermined"})


@settings(max_examples=400)
@given(searches(), scores | st.none(), st.data())
def test_no_change_to_a_shown_hit_is_a_tie_break(search, new_score, data):
    scored, limit, max_limit, descending = search
    first = ranked(data.draw, scored, descending)
    name, old_score = data.draw(st.sampled_from(first[:limit]))
    assume(new_score != old_score)
    changed = {key: value for key, value in {**scored, name: new_score}.items() if value is not None}
    found = verdicts(first, ranked(data.draw, changed, descending), limit, max_limit)
    assert len(found) == 1
    assert found <= (
        {"real-change", "same-hits"} if max_limit is None else {"real-change", "same-hits", "undetermined"}
    )


def numbered(ranking, ids):
    return [(*hit, id) for hit, id in zip(ranking, ids, strict=False)]


@st.composite
def lists_with_duplicates(draw):
    hits = draw(st.lists(st.tuples(st.sampled_from("abc"), scores), min_size=1, max_size=8))
    return sorted(hits, key=lambda hit: -hit[1])


@given(lists_with_duplicates(), st.integers(1, 8), st.integers(1, 9))
def test_renumbered_ids_leave_the_same_hits(hits, limit, shift):
    first, second = numbered(hits, range(8)), numbered(hits, range(shift, 99))
    assert verdicts(first, second, limit, None) == {"same-hits"}


@given(lists_with_duplicates(), lists_with_duplicates(), st.integers(1, 8), st.permutations(range(8)))
def test_whatever_the_ids_the_same_hits_are_at_the_same_places(first, second, limit, ids):
    found = verdicts(numbered(first, range(8)), numbered(second, ids), limit, None)
    places, values = ([[hit[part] for hit in side[:limit]] for side in (first, second)] for part in (0, 1))
    assert len(found) == 1
    if found & {"same", "same-hits"}:
        assert places[0] == places[1]
    if found == {"tie-break"}:
        assert values[0] == values[1]
        assert set(first[:limit]) <= set(second)


@given(lists_with_duplicates(), st.integers(1, 8), st.booleans(), st.data())
def test_a_tie_among_duplicates_is_no_real_change(hits, limit, has_ids, data):
    first = numbered(hits, range(8)) if has_ids else hits
    second = sorted(data.draw(st.permutations(first)), key=lambda hit: -hit[1])
    assert verdicts(first, second, limit, None) == {
        "same" if first[:limit] == second[:limit] else "tie-break"
    }


@given(st.lists(st.sampled_from([0.5, 0.7, 0.9]), min_size=3, max_size=9), st.integers(1, 8), st.data())
def test_scores_that_do_not_order_the_list_show_no_tie(values, limit, data):
    assume(values not in (sorted(values), sorted(values, reverse=True)))
    first = [(f"f{n}", score) for n, score in enumerate(values)]
    shuffled = data.draw(st.permutations(first))
    among_equals = {score: iter([hit for hit in shuffled if hit[1] == score]) for score in values}
    second = [next(among_equals[score]) for score in values]
    assert verdicts(first, second, limit, None) == {
        "same" if first[:limit] == second[:limit] else "undetermined"
    }


@given(st.integers(0, 2**52))
def test_whole_numbers_never_tie_with_their_neighbours(score):
    assert verdicts([("a", score + 1), ("b", score)], [("b", score + 1), ("a", score)], 2, None) == {
        "real-change"
    }
