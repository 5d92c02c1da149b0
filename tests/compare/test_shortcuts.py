"""Work that is done once for equal answers must give what doing it for every platform gives."""

import json
import random

import msgspec
import pytest

from orchestrator.compare.answers import judge
from orchestrator.compare.memo import Memo
from orchestrator.compare.rows import compare, compare_pair
from orchestrator.compare.tie_ranges import ranges_of
from orchestrator.errors import InputError
from orchestrator.results import model
from orchestrator.results.payloads import find_volatile
from orchestrator.results.store import load_result, load_results, save_result
from tests.results_support import hits, query, result

RANKED = [("a", 3.0), ("b", 2.0), ("c", 2.0), ("d", 2.0), ("e", 1.0)]
RANKINGS = [
    RANKED,
    [RANKED[n] for n in (0, 2, 1, 3, 4)],
    [RANKED[n] for n in (0, 3, 2, 1, 4)],
    [("a", 3.0000001), *RANKED[1:]],
    [("z", 3.0), *RANKED[1:]],
    [("b", 3.0), *RANKED[1:]],
]


def rarely(chance, usual, other):
    return other if chance.random() < 0.08 else usual


def made_up_answer(chance, id):
    """An answer that is often another platform's but for its clock, and now and then differs in one more way."""
    ranked = chance.choice(RANKINGS)
    ranked = rarely(chance, ranked, [*ranked[:3], ("y", 2.0)])
    said = {"hits": [name for name, _ in ranked[:3]], "ms": chance.choice([1, 20, 3000])}
    text = json.dumps(rarely(chance, said, {**said, "warning": "no index"}))
    text = rarely(chance, text, "warning: a")
    return query(
        ranked,
        limit=3,
        depth=rarely(chance, 250, 3),
        id=id,
        hits=hits(*rarely(chance, ranked[:3], ranked[2::-1])),
        expected_hits=[rarely(chance, "c:1", "a:1")],
        score_by=rarely(chance, "hit", "file"),
        usage=model.Usage(tokens=chance.choice([50, 51]), stable_tokens=rarely(chance, 48, 49)),
        payloads=[
            model.Payload("search", text, None, find_volatile(text, {"ms": "clock"}, {}), 40),
            model.Payload("fetch", rarely(chance, "x", "y"), rarely(chance, 0, 1), [], rarely(chance, 8, 9)),
        ],
        entries=[model.Payload("entry", rarely(chance, "a", "warning: a"), 0, [], 4)],
    )


def made_up_matrix(seed):
    chance = random.Random(seed)
    return [
        result(
            *(made_up_answer(chance, f"q{number}") for number in range(8)),
            name=f"platform-{position}",
            limit=3,
            tool=model.ToolInfo("tool", score_tolerance=rarely(chance, 1e-6, 0.0)),
        )
        for position in range(20)
    ]


@pytest.mark.parametrize("seed", range(10))
def test_rows_and_ranges_are_those_of_each_platform_by_itself(seed, monkeypatch):
    base, *others = made_up_matrix(seed)
    known = Memo()
    pairs, ranges = compare(base, others).pairs, [ranges_of(other, known) for other in others]
    moves = [list(map(pair.move_of, pair.rows)) for pair in pairs]
    monkeypatch.setattr(Memo, "get", lambda _memo, _query, _inputs, work_out: work_out())
    monkeypatch.setattr("orchestrator.compare.rows.judge_unless_known", lambda *given: judge(*given[:-1]))
    assert pairs == [compare_pair(base, other) for other in others]
    assert moves == [list(map(pair.move_of, pair.rows)) for pair in pairs]
    assert ranges == list(map(ranges_of, others))


def test_an_answer_that_another_platform_gave_is_not_judged_again(monkeypatch):
    judged = []
    monkeypatch.setattr(
        "orchestrator.compare.answers.judge", lambda *given: judged.append(given) or judge(*given)
    )
    others = [result(query(RANKINGS[1]), name=name) for name in ("one", "two", "three")]
    rows = list(compare(result(query(RANKED)), others).rows)
    assert [(row.platform, row.verdict) for row in rows] == [
        (name, "tie-break") for name in ("one", "two", "three")
    ]
    assert len(judged) == 1


@pytest.mark.parametrize("seed", range(3))
def test_results_that_are_loaded_together_equal_those_loaded_alone(seed, tmp_path):
    results = made_up_matrix(seed)
    paths = [tmp_path / f"{number}.json" for number in range(len(results))]
    for made, path in zip(results, paths, strict=True):
        save_result(made, path)
    loaded = load_results(paths)
    assert loaded == results == list(map(load_result, paths))
    assert len({id(answer.hits) for one in loaded for _, answer in one.rows()}) < 8 * len(results)


def test_a_damaged_hit_is_named_by_its_place_in_the_file(tmp_path):
    stored = msgspec.to_builtins(result(query(RANKED)))
    stored["repositories"][0]["queries"][0]["ranking"]["hits"][2]["score"] = "high"
    (tmp_path / "damaged.json").write_text(json.dumps(stored))
    with pytest.raises(InputError, match=r"repositories\[0\]\.queries\[0\]\.ranking\.hits\[2\]\.score"):
        load_results([tmp_path / "damaged.json"])
