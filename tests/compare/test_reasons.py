"""A real change's sentence leads with a hit that moved."""

import random

import pytest

from orchestrator.compare.answers import judge
from tests.results_support import query

BASE = [("a", 9.0), ("b", 8.0), ("c", 7.0), ("d", 6.0), ("e", 5.0)]


def reason(base, other, limit=3, depth=250):
    return judge(query(base, limit, depth), query(other, limit, depth), limit, 1e-6).reason


@pytest.mark.parametrize(
    ("other", "depth", "sentence"),
    [
        (
            [("a", 9.1), ("e", 8.5), ("b", 8.1), ("c", 7.1), ("d", 6.1)],
            9,
            "e:1 rose from rank 5 to 2 (score 5 to 8.5).",
        ),
        ([BASE[0], *BASE[2:], ("b", 1.0)], 9, "b:1 fell from rank 2 to 5 (score 8 to 1)."),
        ([BASE[0], *BASE[2:], ("b", 1.0)], 4, "b:1 fell from rank 2 to below rank 4 (score 8)."),
        ([BASE[0], *BASE[2:]], 9, "b:1 is gone from rank 2 (score 8)."),
        ([("z", 10.0), *BASE], 9, "z:1 is new at rank 1 (score 10)."),
        ([("e", 10.0), *BASE[:4]], 4, "e:1 rose from below rank 4 to rank 1 (score 10)."),
        (BASE[:2], 9, "c:1 is gone from rank 3 (score 7). The base shows 3 hits and this result 2."),
    ],
)
def test_the_sentence_says_what_became_of_the_hit(other, depth, sentence):
    assert reason(BASE, other, depth=depth) == sentence


def test_a_move_within_a_tie_is_followed_by_the_evidence():
    base, other = [("a", 3.0), ("b", 2.0), ("c", 2.0)], [("a", 4.0), ("c", 2.0), ("b", 2.0)]
    assert reason(base, other) == "b:1 fell from rank 2 to 3 (score 2). a:1 kept rank 1 (score 3 to 4)."


def test_rescoring_every_hit_never_names_one_that_stayed():
    chance = random.Random(18)
    for _ in range(200):
        base = [(f"f{n}", 20.0 - n) for n in range(15)]
        other = sorted(((path, s + chance.uniform(-0.8, 0.8)) for path, s in base), key=lambda hit: -hit[1])
        before, after = ([f"{path}:1" for path, _ in side] for side in (base, other))
        if before[:10] != after[:10]:
            named = reason(base, other, limit=10).split()[0]
            assert before.index(named) != after.index(named)
