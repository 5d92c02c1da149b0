"""A row is as grave as its gravest round."""

import pytest

from orchestrator.compare.assessment import assess
from orchestrator.compare.rows import compare
from orchestrator.results.rounds import record_rounds
from tests.results_support import query, result

FIRST = [("a", 3.0), ("b", 2.0), ("c", 2.0)]
TIE_TURNED = [("a", 3.0), ("c", 2.0), ("b", 2.0)]
RESCORED = [("a", 3.5), ("b", 2.0), ("c", 2.0)]


def with_rounds(*rounds):
    answer = query(FIRST)
    record_rounds(answer, [query(ranked).hits for ranked in rounds], 1e-6)
    return result(answer)


@pytest.mark.parametrize("flaky_side", [0, 1])
@pytest.mark.parametrize(
    ("rounds", "verdict", "code"),
    [
        ([RESCORED], "same-hits", 0),
        ([TIE_TURNED], "tie-break", 0),
        ([FIRST[1:]], "real-change", 1),
        ([[]], "real-change", 1),
        ([TIE_TURNED, FIRST, FIRST[1:], RESCORED], "real-change", 1),
    ],
)
def test_the_gravest_round_of_either_side_gives_the_verdict(rounds, verdict, code, flaky_side):
    sides = [with_rounds(FIRST), with_rounds(FIRST)]
    sides[flaky_side] = with_rounds(*rounds)
    comparison = compare(sides[0], sides[1:])
    (row,) = comparison.rows
    assert (row.verdict, row.is_confirmed_as("flaky")) == (verdict, True)
    assert assess(comparison).exit_code == code


def test_a_ranking_is_stored_once():
    ((_, answer),) = with_rounds(FIRST, TIE_TURNED, TIE_TURNED, RESCORED).rows()
    assert answer.other_rounds == [query(TIE_TURNED).hits, query(RESCORED).hits]


def test_a_round_without_scores_takes_them_from_the_first():
    (row,) = compare(with_rounds(), [with_rounds(["a", "b", "c"], ["a", "c", "b"])]).rows
    assert row.verdict == "tie-break"
