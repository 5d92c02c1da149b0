from orchestrator.results import model
from orchestrator.results.payloads import find_volatile, pinned
from tests.results_support import query, result


def at_rank(rank, id):
    return query([f"f{n}" for n in range(1, 13)], limit=12, id=id, expected_hits=[f"f{rank}:1"])


def test_eleven_first_places_and_a_second_score_95():
    quality = result(at_rank(2, "second"), *(at_rank(1, str(n)) for n in range(11))).quality
    assert (round(quality.top1, 3), quality.top3, round(quality.mrr, 3), quality.score) == (
        0.917,
        1,
        0.958,
        95,
    )


def test_halves_round_up():
    assert result(at_rank(4, "7.5"), at_rank(11, "0"), at_rank(12, "0 too")).quality.score == 3


def test_mrr_stops_at_ten_and_lines_must_match_exactly():
    assert result(at_rank(11, "deep")).quality.mrr == 0
    assert result(query(["f"], expected_hits=["f:2"])).quality.top1 == 0
    assert result(query(["f"], expected_hits=["f"])).quality.top1 == 1


def test_a_failed_query_is_a_miss_and_unlabelled_ones_are_left_out():
    failed = query([], id="failed", expected_hits=["f:1"], error="crashed")
    assert result(at_rank(1, "hit"), failed, query(["f"], id="unlabelled")).quality.top1 == 0.5
    assert result(query(["f"])).quality is None


def test_search_times_are_averaged_per_query_then_per_repository():
    timed = result(query([], id="a", search_ms=[1, 1, 1]), query([], id="b", search_ms=[3]))
    assert timed.timing.warm_search_ms == 2


def test_pinning_keeps_the_layout_and_spares_source_code():
    text = '{\n "ms": 12.5, "code": "x = {\\"ms\\": 7}", "in": {"ms": [1, 2]}, "at": "noon"\n}'
    payload = model.Payload("search", text, volatile=find_volatile(text, {"ms": "clock", "at": "stamp"}, {}))
    assert (
        pinned(payload, keep_stamps=True)
        == '{\n "ms": 0, "code": "x = {\\"ms\\": 7}", "in": {"ms": 0}, "at": "noon"\n}'
    )
    assert pinned(payload).endswith('"at": 0\n}')


def test_a_pattern_pins_plain_text():
    text = "3 hits in 41 ms"
    spans = find_volatile(text, {"took": "clock"}, {"took": r"in (\d+) ms"})
    assert pinned(model.Payload("search", text, volatile=spans)) == "3 hits in 0 ms"
