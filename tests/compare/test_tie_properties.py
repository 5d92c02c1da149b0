"""The two promises on which everything else rests, from a tool's printed answer to its verdict."""

import json

from hypothesis import assume, given, settings
from hypothesis import strategies as st

from orchestrator.compare.rows import compare
from orchestrator.results.model import QueryResult, RepositoryResult
from orchestrator.run.collect import Collector
from orchestrator.run.events import QueryRecord, RepositoryRecord
from orchestrator.tools.model import Hits, Tool
from tests.results_support import result

scores = st.sampled_from([-2.5, 0.0, 1e-9, 1.0, 1.00001, 2.0, 7.25, 1e9])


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
        return json.dumps([{"path": path, "score": score} for path, score in ranking[:count]])

    tool = Tool(
        name="tool", search=["tool", "{limit}", "{query}"], hits=Hits(score="score"), max_limit=max_limit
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
