import pytest

from orchestrator.api import exit_code
from orchestrator.compare.movement import movements
from orchestrator.compare.rows import compare, compare_platforms
from orchestrator.compare.trend import trends
from orchestrator.results import model
from orchestrator.results.payloads import find_volatile
from tests.results_support import hits, query, result

A, B, C, D = ("a", 3.0), ("b", 2.0), ("c", 2.0), ("d", 1.0)


def row_of(base, other, limit=10):
    (row,) = compare(result(base, limit=limit), [result(other, limit=limit)]).rows
    return row


def with_payload(row, text, tokens, stable_tokens):
    volatile = find_volatile(text, {"ms": "clock", "saved": "counter", "at": "stamp"}, {})
    row.payloads = [model.Payload("search", text, volatile=volatile, stable_tokens=stable_tokens)]
    row.usage = model.Usage(tokens=tokens, stable_tokens=stable_tokens)
    return row


@pytest.mark.parametrize(
    ("base", "other", "limit", "verdict"),
    [
        ([A, B, C], [A, B, C], 10, "same"),
        ([], [], 10, "same"),
        ([A, B], [A, ("b", 2.0000001)], 10, "same"),
        ([A, B], [A, ("b", 2.5)], 10, "same-hits"),
        ([A, B, C, D], [A, C, B, D], 10, "tie-break"),
        ([A, B, C, D], [A, C, B, D], 2, "tie-break"),
        ([D, B, C, A], [D, C, B, A], 2, "tie-break"),
        ([A, B, C], [A, B], 10, "real-change"),
        ([A, B, C], [A, C, ("b", 1.9)], 10, "real-change"),
        ([A, B], [A, C], 10, "real-change"),
        ([A, B, D], [A, C, D], 2, "real-change"),
        ([A, B], [B, A], 10, "real-change"),
        (["a", "b"], ["b", "a"], 10, "undetermined"),
        (["a", "b"], ["a", "c"], 10, "real-change"),
        ([B, C], ["c", "b"], 10, "undetermined"),
        ([B, B, C], [B, C, C], 10, "real-change"),
        ([B, A, D, C], [C, A, D, B], 10, "undetermined"),
        ([B, C, D, A], [C, B, D, A], 2, "undetermined"),
        ([B, C, D], [C, B, A], 2, "undetermined"),
        ([("a", 2000001.0), ("b", 2000000.0)], [("b", 2000001.0), ("a", 2000000.0)], 10, "real-change"),
        ([A, ("b", 1e-17), ("c", 0.0)], [A, ("c", 1e-17), ("b", 0.0)], 10, "tie-break"),
        ([A, ("b", 1e-17), ("c", 0.0)], [A, ("c", 0.0), ("b", -1e-17)], 2, "tie-break"),
        ([("b", 2e-17), ("c", 1e-17)], [("c", 2e-17), ("b", 1e-17)], 10, "real-change"),
    ],
)
def test_verdict_in_both_directions(base, other, limit, verdict):
    for first, second in ((base, other), (other, base)):
        assert row_of(query(first, limit), query(second, limit), limit).verdict == verdict


def test_a_tie_deeper_than_the_evidence_is_undetermined():
    tied = [(f"f{n}", 1.0) for n in range(600)]
    assert row_of(query(tied), query(tied[::-1])).verdict == "undetermined"


def test_a_deep_list_that_disagrees_with_the_counted_one_is_undetermined():
    other = query([A, C, B])
    other.ranking.hits = hits(A, B, C)
    assert row_of(query([A, B, C]), other).verdict == "undetermined"


def test_a_tie_names_its_hits_its_score_and_the_limit():
    (tie,) = row_of(query([A, B, C, D], 2), query([A, C, B, D], 2), 2).ties
    assert (tie.score, tie.base, tie.other, tie.size, tie.crosses_limit) == (2.0, ["b:1"], ["c:1"], 2, True)


@pytest.mark.parametrize(
    ("base", "other", "verdict", "fields"),
    [
        ([(1, "x", 1.0)], [(2, "x", 1.0)], "real-change", []),
        ([(1, "x", 1.0)], [(1, "y", 1.0)], "same-hits", ["id"]),
        ([(1, "x", 1.0)], [(1, None, 1.0)], "same", []),
        ([(1, "x", 1.0), (1, "y", 1.0)], [(1, "y", 1.0), (1, "x", 1.0)], "tie-break", []),
        ([(1, "x", 2.0), (1, "y", 1.0)], [(1, "y", 2.0), (1, "x", 1.0)], "real-change", ["score"]),
        ([(1, "1", 2.0), (1, "2", 1.0)], [(1, "2", 2.0), (1, "3", 1.0)], "same-hits", ["id"]),
    ],
)
def test_a_hit_is_its_place_and_ids_tell_apart_hits_at_one_place(base, other, verdict, fields):
    row = row_of(
        *(model.QueryResult(id="q", hits=[model.Hit("a", *h) for h in side]) for side in (base, other))
    )
    assert (row.verdict, row.fields) == (verdict, fields)


@pytest.mark.parametrize(
    ("other", "tokens", "verdict", "fields", "real_tokens"),
    [
        ('{"s":0.5234571,"z":1e-17,"v":"1.10","n":2000000}', 23, "same", [], 0),
        ('{"s":0.5234571,"z":0,"v":"1.10","n":2000001}', 21, "same-hits", ["search.n"], 0),
        ('{"s":0.5234571,"z":0,"v":"1.10 beta","n":2000000}', 22, "same-hits", ["search.v"], 1),
        ('{"s":0.523457,"z":0,"v":"1.1","n":2000000}', 20, "same-hits", ["search.v"], 0),
        ('{"s":0.5235571,"z":0,"v":"1.10","n":2000000}', 21, "same-hits", ["search.s"], 1),
    ],
)
def test_digits_within_the_tolerance_are_no_change(other, tokens, verdict, fields, real_tokens):
    base = with_payload(query([A]), '{"s":0.523457,"z":0,"v":"1.10","n":2000000}', 20, 20)
    row = row_of(base, with_payload(query([A]), other, tokens, tokens))
    assert (row.verdict, row.fields, row.real_tokens) == (verdict, fields, real_tokens)


@pytest.mark.parametrize(("last", "changed"), [([B], ["real-change"]), ([A], [])])
def test_a_trend_looks_past_releases_in_which_the_query_failed(last, changed):
    answers = [query([A]), query([], error="down"), query([], error="down"), query(last)]
    releases = [
        result(each, query([A], id="sound"), tool=model.ToolInfo("tool", version=str(number)))
        for number, each in enumerate(answers)
    ]
    (trend,) = trends(releases)
    found = [[row.verdict for row in step.changed] for step in trend.steps]
    assert found == [[], ["missing"], ["missing"], changed]


def test_one_result_cannot_widen_the_tolerance():
    lax = result(query([("b", 2.0), ("a", 2.1)]), tool=model.ToolInfo("tool", score_tolerance=0.5))
    (row,) = compare(result(query([("a", 2.2), ("b", 2.0)])), [lax]).rows
    assert row.verdict == "real-change"


@pytest.mark.parametrize(
    ("other", "cause"), [('{"ms":1234.5,"saved":1}', "clock"), ('{"ms":2.5,"saved":123456}', "counter")]
)
def test_tokens_from_a_volatile_field_are_attributed_to_it(other, cause):
    row = row_of(
        with_payload(query([A]), '{"ms":1.5,"saved":1}', 10, 8), with_payload(query([A]), other, 11, 8)
    )
    assert (row.verdict, [each.name for each in row.causes]) == ("same", [cause])


def test_a_stamp_never_makes_a_row_differ():
    row = row_of(
        with_payload(query([]), '{"at":"1:00"}', 9, 9), with_payload(query([]), '{"at":"11:00:01"}', 11, 11)
    )
    assert (row.verdict, row.real_tokens) == ("same", 0)


def test_moved_payload_fields_are_named_and_gate_only_a_reference():
    base = result(with_payload(query([A]), '{"r":[{"doc":"x"}]}', 9, 9))
    other = result(with_payload(query([A]), '{"r":[{"doc":"x y"}]}', 10, 10))
    comparison = compare(base, [other])
    assert [(row.verdict, row.fields) for row in comparison.rows] == [("same-hits", ["search.r[].doc"])]
    assert (exit_code(comparison), exit_code(comparison, ["tokens"])) == (0, 1)
    assert exit_code(compare(base, [other], against_reference=True)) == 1


def test_a_change_in_a_shared_hit_is_not_booked_to_the_tie():
    base, other = with_payload(query([A, B, C], 2), "", 20, 20), with_payload(query([A, C, B], 2), "", 27, 27)
    base.entries = [model.Payload("entry", '{"doc":"x"}', 0, stable_tokens=4)]
    other.entries = [model.Payload("entry", '{"doc":"x y z"}', 0, stable_tokens=6)]
    row = row_of(base, other, 2)
    assert (row.verdict, row.fields, row.tie_tokens, row.real_tokens) == ("tie-break", ["entry.doc"], 5, 2)


@pytest.mark.parametrize(
    ("field", "change"),
    [
        ("suite_version", lambda r: setattr(r.suite, "version", 2)),
        ("suite revision", lambda r: setattr(r.suite, "revision", "x" * 64)),
        ("limit", lambda r: setattr(r.suite, "limit", 5)),
        ("tokenizer", lambda r: setattr(r, "tokenizer", "o200k_base")),
        ("commit", lambda r: setattr(r.repositories[0], "head", "b" * 40)),
        ("complete", lambda r: setattr(r.repositories[0].indexed, "complete", False)),
    ],
)
def test_not_comparable_names_the_field(field, change):
    base, other = (result(query([A]), tokenizer="cl100k_base") for _ in range(2))
    change(other)
    comparison = compare(base, [other])
    assert [(row.verdict, row.fields) for row in comparison.rows] == [("not-comparable", [field])]
    assert exit_code(comparison) == 3


def test_an_unknown_head_or_completeness_is_only_a_caveat():
    other = result(query([A]))
    other.repositories[0].head = other.repositories[0].indexed.complete = None
    comparison = compare(result(query([A])), [other])
    assert exit_code(comparison) == 0
    assert len(comparison.pairs[0].caveats) == 2


def test_a_real_change_wins_over_a_missing_row_and_an_optional_platform_may_fail():
    base, failed = result(query([A])), result(query([], error="down"), name="down")
    assert exit_code(compare(base, [failed])) == 3
    assert exit_code(compare(base, [failed, result(query([B]))])) == 1
    failed.platform.optional = True
    assert exit_code(compare(base, [failed])) == 0
    assert exit_code(compare(base, [failed]), ["missing"]) == 1


def test_a_failed_first_platform_does_not_hide_a_change_between_the_others():
    results = [
        result(query([], error="down"), name="down"),
        result(query([A]), name="one"),
        result(query([B]), name="two"),
    ]
    comparison = compare_platforms(results)
    assert {row.platform: row.verdict for row in comparison.rows} == {"down": "missing", "two": "real-change"}


def test_movement_is_split_between_ties_and_real_changes():
    def rows(tied, changed):
        return query(tied, id="tie", expected_hits=["c:1"]), query(changed, id="real", expected_hits=["a:1"])

    (pair,) = compare(result(*rows([B, C], [A])), [result(*rows([C, B], [D]))]).pairs
    moved = {each.metric: (each.ties, each.real) for each in movements(pair)}
    assert moved == {"top1": (0.5, -0.5), "top3": (0, -0.5), "mrr": (0.25, -0.5), "score": (32.5, -50)}
