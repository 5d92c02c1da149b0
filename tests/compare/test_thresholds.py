"""--min, --min-each, --max-drop and --allow changes, on results built in memory."""

import itertools

import pytest

import samerun
from orchestrator.compare.rows import compare_platforms
from orchestrator.results import model
from tests.results_support import hits, query, result


@pytest.fixture(autouse=True)
def _outside_any_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def row_at(rank, id, *, scored=True):
    names = [f"f{n}" for n in range(1, rank)] + ["wanted"] + [f"f{n}" for n in range(rank, 6)]
    ranked = [(name, 9.5 - place if scored else None) for place, name in enumerate(names)]
    return query(ranked, id=id, expected_hits=["wanted"])


def at_ranks(*ranks, scored=True, **keys):
    """A result whose queries have the wanted hit at these ranks."""
    return result(*(row_at(rank, f"q{number}", scored=scored) for number, rank in enumerate(ranks)), **keys)


def ending(comparison, **limits):
    """The exit code, the names of the reasons, and those of the limits that were not checked."""
    if isinstance(comparison, model.Result):
        comparison = samerun.compare(comparison)
    assessment = samerun.assess(comparison, **limits)
    unchecked = [check.name for check in assessment.unchecked if check.name != "comparison"]
    return assessment.exit_code, [reason.name for reason in assessment.reasons], unchecked


PASSED = (0, [], [])


@pytest.mark.parametrize(
    ("limits", "expected"),
    [
        ({"min": {"mrr": 0.75}}, PASSED),
        ({"min": ["MRR@10=0.7501"]}, (1, ["min"], [])),
        ({"min": "mrr=0.7, hit@1=0.6"}, (1, ["min"], [])),
        ({"min": {"score": 68}}, PASSED),
        ({"min_each": {"mrr": 0.5}}, PASSED),
        ({"min_each": {"mrr": 0.55}}, (1, ["min-each"], [])),
        ({"max_drop": {"mrr": 0}}, (0, [], ["max-drop"])),
    ],
)
def test_one_result_is_held_to_its_floors(limits, expected):
    assert ending(at_ranks(1, 2), **limits) == expected


def test_a_miss_names_its_figure_and_its_queries():
    comparison = samerun.compare(at_ranks(1, 3, 2))
    assert "0.611" in samerun.assess(comparison, min={"mrr": 0.9}).finding
    assert "q1 (0.333), q2 (0.500)" in samerun.assess(comparison, min_each={"mrr": 0.9}).finding
    assert "is 0.6111" in samerun.assess(comparison, min={"mrr": 0.6113}).finding


@pytest.mark.parametrize("score_by", ["hit", "file"])
def test_no_order_of_a_tie_flips_a_floor(score_by):
    for order in itertools.permutations("abcd"):
        tied = query([(name, 1.0) for name in order], limit=2, expected_hits=["a"], score_by=score_by)
        measured = result(tied, limit=2)
        assert ending(measured, min={"hit@2": 0.5}, min_each={"hit@2": 0.5}) == PASSED
        assert ending(measured, min={"hit@2": 0.51}) == (1, ["min"], [])


def test_a_tie_that_goes_on_past_the_record_is_not_checked():
    for order in ("abcd", "dcba"):
        measured = result(query([(name, 1.0) for name in order], 2, 3, expected_hits=["a"]), limit=2)
        assert ending(measured, min={"hit@2": 0.5}) == (0, [], ["min"])
        assert ending(measured, min_each={"hit@2": 0.5}) == (0, [], ["min-each"])


def test_a_tie_of_which_there_is_no_sign_excuses_no_miss():
    missed = model.QueryResult(id="q", hits=hits(("b", 2.0), ("c", 1.0)), expected_hits=["a"])
    assert ending(result(missed, limit=2), min={"hit@2": 0.5}) == (1, ["min"], [])


def test_hits_without_scores_are_taken_as_observed_and_that_is_said():
    assessment = samerun.assess(samerun.compare(at_ranks(1, 2, scored=False)), min={"mrr": 0.75})
    assert assessment.exit_code == 0
    assert any("as observed" in line for line in assessment.details)


def test_a_floor_without_labels_or_on_a_shard_is_not_checked():
    assert ending(result(query([("a", 1.0)])), min={"mrr": 0.1}) == (0, [], ["min"])
    shard = at_ranks(2, shard=model.Shard(1, 2))
    assert ending(shard, min={"mrr": 0.9}, min_each={"mrr": 0.9}) == (1, ["min-each"], ["min"])


def test_a_failed_query_fails_a_floor_only_if_no_answer_could_have_met_it():
    measured = result(row_at(4, "q0"), model.QueryResult(id="q1", expected_hits=["a"], error="It crashed."))
    assert ending(measured, min={"mrr": 0.5}) == (3, ["missing"], ["min"])
    assert ending(measured, min={"mrr": 0.7}) == (1, ["min", "missing"], [])


@pytest.mark.parametrize(
    ("limits", "expected"),
    [
        ({"max_drop": {"mrr": 0.25}}, PASSED),
        ({"max_drop": {"mrr": 0.24}}, (1, ["max-drop"], [])),
        ({"max_drop": {"recall@5": 0}, "min": {"mrr": 0.75}}, PASSED),
        ({"min": {"mrr": 0.8}}, (1, ["min"], [])),
    ],
)
def test_with_changes_allowed_the_limits_decide(limits, expected):
    comparison = samerun.compare(at_ranks(1, 1), at_ranks(1, 2))
    assert ending(comparison, allow=["changes"], **limits) == expected
    assert "real-change" in ending(comparison, **limits)[1]


def test_an_earlier_version_is_not_held_to_the_floor_but_another_platform_is():
    low, high = at_ranks(3), at_ranks(1, name="mac")
    assert ending(samerun.compare(low, high, reference=True), allow=["changes"], min={"mrr": 1}) == PASSED
    assert ending(samerun.compare(low, high), min={"mrr": 1})[1] == ["real-change", "min"]


def test_platforms_that_disagree_fail_whatever_is_allowed():
    loose = {"allow": ["changes"], "min": {"mrr": 0}}
    linux, mac = at_ranks(2, name="linux"), at_ranks(3, name="mac")
    assert ending(samerun.compare(linux, mac), **loose)[:2] == (1, ["real-change"])
    for reference in (at_ranks(1), at_ranks(2)):
        assert ending(compare_platforms([linux, mac], reference), **loose)[:2] == (1, ["platforms-disagree"])
    assert ending(compare_platforms([linux, at_ranks(2, name="mac")], at_ranks(1)), **loose) == PASSED
    newer = at_ranks(3, name="mac", tool=model.ToolInfo("tool", release="2"))
    assert ending(samerun.compare(linux, newer), **loose) == PASSED
    assert ending(compare_platforms([linux, newer]), **loose)[:2] == (1, ["real-change"])


def test_a_tool_that_disagrees_with_itself_is_not_allowed_to():
    flaky = at_ranks(1)
    flaky.repositories[0].queries[0].other_round = row_at(4, "q0").hits
    assert ending(samerun.compare(at_ranks(1), flaky), allow=["changes"], min={"mrr": 1})[0] == 1


def test_no_change_is_allowed_while_a_limit_is_unchecked():
    limits = {"allow": ["changes"], "max_drop": {"mrr": 0.1}}
    unlabelled = samerun.compare(result(query([("a", 1.0)])), result(query([("b", 2.0)])))
    may_be_a_tie = samerun.compare(at_ranks(1, scored=False), at_ranks(2, scored=False))
    for comparison in (unlabelled, may_be_a_tie):
        assert ending(comparison, **limits) == (1, ["undecided-changes"], ["max-drop"])


def test_a_tie_broken_another_way_is_no_drop():
    before, after = (
        result(query([(name, 1.0) for name in order], expected_hits=["a"])) for order in ("ab", "ba")
    )
    assert ending(samerun.compare(before, after), max_drop={"mrr": 0}) == PASSED


@pytest.mark.parametrize(
    ("limits", "words"),
    [
        ({"allow": ["changes"]}, "--allow changes"),
        ({"min": ["mrr"]}, "METRIC=VALUE"),
        ({"min": ["mrr>=0.5"]}, "METRIC=VALUE"),
        ({"min": ["mmr=0.5"]}, "not a metric"),
        ({"min": ["recall=60"]}, "from 0 to 1"),
        ({"max_drop": ["mrr=nan"]}, "from 0 to 1"),
        ({"min_each": ["recall@50=0.5"]}, "needs 50 hits"),
    ],
)
def test_a_limit_that_makes_no_sense_is_refused(limits, words):
    with pytest.raises(samerun.SamerunError, match=words):
        samerun.exit_code(samerun.compare(at_ranks(1)), **limits)


def test_a_flag_replaces_only_its_own_configured_limit(project):
    project.write("samerun.toml", 'min = { mrr = 0.99, "hit@1" = 0.9 }\n')
    chosen = ["--suite", project.suite(score_by="file"), "--tool", project.tool(), "--profile", "untimed"]
    missed = project.json("matrix", *chosen, "--min", "MRR=0.7", code=1)
    assert [reason["name"] for reason in missed["reasons"]] == ["min"]
    assert "--min hit@1=0.9: top1 is 0.600" in missed["finding"]
    project.samerun("compare", "samerun-results/local.json", "--min", "mrr=0.7", "--min", "top1=0.6")
    assert (
        project.read_json("samerun-results/local.json")["repositories"][0]["queries"][0]["score_by"] == "file"
    )
