"""Packed hits must give the very same answers as lists of hits, whatever a run looks like."""

import random
import tracemalloc

import msgspec
import pytest

import samerun
from orchestrator.compare.evidence_store import _row_contents
from orchestrator.compare.tie_ranges import row_ranges
from orchestrator.errors import InputError
from orchestrator.results import hit_lists, run_lines
from orchestrator.results.metric_table import metric_named
from orchestrator.results.model import Hit, Label, QueryResult, Ranking
from orchestrator.results.opening import open_results
from orchestrator.results.store import load_result

METRICS = ["ndcg@10", "map", "recall@1000", "f1"]
# Exact ties, ties within the tolerance, zeros of both signs, and rounding noise.
SCORES = ["3", "2", "2.0", "1.5", "1.5000001", "1.5000012", "0.25", "0", "-0.0", "1e-15", "-4"]
NAMES = [*map(str, range(1, 14)), "a.py:3", "é/ü", "x#1"]


def random_run(chance, like=None):
    """The scores of a run by query and document. If it is `like` another, most are the same as there."""
    run = {}
    for query in ("q1", "q2", "q3", "q4"):
        names = chance.sample(NAMES, chance.choice([1, 5, 12, 12]))
        run[query] = {name: chance.choice(SCORES) for name in names}
        if like and chance.random() < 0.8:
            changed = dict.fromkeys(chance.sample(list(like[query]), 1), chance.choice(SCORES))
            run[query] = {**like[query], **(changed if chance.random() < 0.7 else {})}
    return run


def ranked(scores):
    return sorted(((float(score), name) for name, score in scores.items()), reverse=True)


def lines_of(run, chance, *, has_scores=True):
    lines = [
        f"{query} Q0 {name} {rank} {scores[name]} tag\n" if has_scores else f"{query} {name} {rank}\n"
        for query, scores in run.items()
        for rank, (_, name) in enumerate(ranked(scores), 1)
    ]
    return chance.sample(lines, len(lines)) if chance.random() < 0.5 else lines


def saved(path, lines):
    path.write_text("".join(lines), encoding="utf-8")
    return path


@pytest.mark.parametrize("scores", [[2.0, 2.0, -0.0, -1.0], None])
def test_packed_hits_read_as_the_list_does(scores):
    paths = ["b", "a", "ab", "é"]
    plain = [Hit(path, score=scores and scores[index]) for index, path in enumerate(paths)]
    packed = hit_lists.PackedHits(paths, scores)
    assert (packed, plain, len(packed), repr(packed)) == (plain, packed, 4, repr(plain))
    assert packed not in (plain[:3], plain[::-1], hit_lists.PackedHits(paths, [9.0] * 4))
    for index in (*range(-4, 4), slice(1, 3), slice(2, 99), slice(None, None, -1), slice(3, 1)):
        assert packed[index] == plain[index]
    with pytest.raises(IndexError):
        packed[4]
    for read in (hit_lists.scores_of, hit_lists.locations_of, hit_lists.has_scores, hit_lists.has_ids):
        assert read(packed) == read(plain)
    for wanted in (set(), {"a"}, {"é", "b", "z"}, {"b a", ""}, {"ab", *"cdefghijb"}):
        assert list(hit_lists.hits_in_files(packed, wanted)) == list(hit_lists.hits_in_files(plain, wanted))


def test_what_packed_hits_remember_is_never_given_for_another_question():
    chance = random.Random(0)
    packed = hit_lists.PackedHits(list("abcde"), [3.0, 2.0000001, 2.0, 1.0, 1.0])
    for _ in range(400):
        metric, tolerance = metric_named(chance.choice(["map", "ndcg@2"])), chance.choice([0, 1e-6])
        labels = [Label(chance.choice("cez"), chance.randint(1, 2)), Label("b")]
        depth, exhausted, goes_on = chance.choice([0, 5]), chance.random() < 0.5, chance.random() < 0.2
        answers = []
        for hits in (packed, list(packed)):
            deep = [*hits, Hit("z", score=1.0)] if goes_on else hits
            query = QueryResult(id="q", hits=hits, relevant=labels, ranking=Ranking(deep, depth, exhausted))
            answers.append((metric.of(query), row_ranges([metric], query, 5, tolerance)))
        assert answers[0] == answers[1]


def test_lines_in_any_order_and_blocks_of_any_size_give_trec_evals_ranking(tmp_path, monkeypatch):
    chance = random.Random(0)
    for _ in range(60):
        monkeypatch.setattr(run_lines, "_BLOCK_CHARACTERS", chance.choice([60, 400, 9000]))
        run = random_run(chance)
        lines = lines_of(run, chance)
        lines.insert(chance.randint(1, len(lines)), chance.choice(["", "\n", "# a comment\n"]))
        result = load_result(saved(tmp_path / "a.trec", lines), packed=True)
        assert {query.id: [(hit.score, hit.path) for hit in query.hits] for _, query in result.rows()} == {
            query: ranked(scores) for query, scores in run.items()
        }
        lines = "".join(lines).splitlines(keepends=True)
        at = chance.randint(1, len(lines))
        lines.insert(at, chance.choice([line for line in lines[:at] if "Q0" in line]))
        with pytest.raises(InputError, match=f"line {at + 1}: ranks {lines[at].split()[2]} again"):
            load_result(saved(tmp_path / "a.trec", lines))


def everything_shown(paths, qrels, formats, *, packed):
    results = open_results(paths, metrics=METRICS, qrels=qrels, packed=packed)
    comparison = samerun.compare(*results)
    digests = [list(_row_contents(result, {("topics", "q1")})) for result in results]
    subjects = (results, comparison)
    return digests, [samerun.render(subject, format) for subject in subjects for format in formats]


def test_packed_runs_are_reported_and_compared_as_lists_are(tmp_path):
    for seed in range(24):
        chance = random.Random(seed)
        first = random_run(chance)
        paths = [
            saved(tmp_path / name, lines_of(run, chance, has_scores=chance.random() < 0.85))
            for name, run in (("a.trec", first), ("b.trec", random_run(chance, like=first)))
        ]
        labels = [
            f"{query} 0 {name} {chance.randint(0, 2)}\n"
            for query in ("q1", "q2", "q3", "absent")
            for name in chance.sample(NAMES, 3)
        ]
        qrels = saved(tmp_path / "qrels.txt", labels)
        formats = ["json", ("text", "markdown", "html", "csv", "junit", "badge")[seed % 6]]
        plain = everything_shown(paths, qrels, formats, packed=False)
        assert everything_shown(paths, qrels, formats, packed=True) == plain, seed


def test_the_api_gives_lists_that_can_be_changed_and_stored(tmp_path):
    result = samerun.load(saved(tmp_path / "a.trec", ["q Q0 a 1 2 tag\n"]))
    result.repositories[0].queries[0].hits.append(Hit("b"))
    stored = msgspec.to_builtins(result)["repositories"][0]["queries"][0]
    assert stored["hits"] == [{"path": "a", "score": 2.0}, {"path": "b"}]


def test_a_packed_run_keeps_no_object_for_each_line(tmp_path):
    lines = [f"q{number // 1000} Q0 d{number} 1 {number}.5 tag\n" for number in range(10_000)]
    path = saved(tmp_path / "a.trec", lines)
    tracemalloc.start()
    try:
        result = load_result(path, packed=True)
        assert tracemalloc.get_traced_memory()[0] < 40 * len(lines)
    finally:
        tracemalloc.stop()
    assert sum(len(query.hits) for _, query in result.rows()) == len(lines)
