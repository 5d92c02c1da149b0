"""Causes beyond the first few: those that nothing recorded, those of flakiness, and those that cannot be imitated."""

import functools
import random

import pytest

from orchestrator.compare.evidence_store import with_evidence
from orchestrator.compare.rows import compare
from orchestrator.conditions.base import Observation
from orchestrator.conditions.differences import unrecorded
from orchestrator.explain import runner
from orchestrator.explain.experiment import Experiment
from orchestrator.explain.verify import verify
from orchestrator.platforms.model import LocalPlatform
from orchestrator.results import model
from tests.explain.in_memory import MadeUpTool, proofs_of

pytestmark = pytest.mark.quick

OLD_CPU = {"cpu": "x86-64-v2"}


@pytest.fixture
def tool_that(tmp_path, monkeypatch):
    return functools.partial(MadeUpTool, tmp_path, monkeypatch, declared=())


def moved_by(*names):
    return lambda conditions: {"q": [("new" if conditions.keys() & names else "old", 1.0)]}


def only_row(comparison):
    (row,) = comparison.rows
    return row


def confirmed(row):
    return {cause.name for cause in row.causes if cause.proof == "confirmed"}


def unrecording(tool, conditions):
    """As a result that was stored before conditions were observed."""
    result = tool.measure(conditions)
    result.conditions, result.environment.observed = {}, {}
    return result


def forged(tool, conditions):
    """The answers under `conditions`, with the record of a plain run."""
    result = tool.measure({})
    result.repositories[0].queries = tool.measure(conditions).repositories[0].queries
    return result


@pytest.mark.parametrize(
    "other",
    [
        OLD_CPU,
        {"threads": "1"},
        {"locale": "en_US.UTF-8"},
        {"mtime": "today"},
        {"git-config": "core.quotepath=false"},
    ],
)
def test_a_recorded_condition_is_confirmed_without_a_guess(tool_that, other):
    tool = tool_that(moved_by(*other))
    assert confirmed(only_row(tool.explain({}, other))) == set(other)
    assert len(tool.runs) <= 10


@pytest.mark.parametrize("is_base", [False, True])
@pytest.mark.parametrize("hidden", [OLD_CPU, {"timeout": "all"}, {"c": "1"}])
def test_what_neither_side_recorded_is_found_on_either(tool_that, hidden, is_base):
    tool = tool_that(moved_by(*hidden), declared=["c"])
    sides = [unrecording(tool, {}), unrecording(tool, hidden)]
    row = only_row(tool.explain(*sides[:: -1 if is_base else 1]))
    assert confirmed(row) == set(hidden)
    assert "not recorded" in row.causes[0].detail


def test_a_guess_joins_the_recorded_differences(tool_that):
    tool = tool_that(lambda c: {"q": [(f"{'cpu' in c} {'line-endings' in c}", 1.0)]})
    sides = unrecording(tool, {}), unrecording(tool, {**OLD_CPU, "line-endings": "crlf"})
    assert confirmed(only_row(tool.explain(*sides))) == {"cpu", "line-endings"}


@pytest.mark.parametrize(
    "hidden", [OLD_CPU, {"threads": "1"}, {"git": "absent"}, {"hash-seed": "1"}, {"mtime": "ascending"}]
)
def test_no_guess_contradicts_the_record(tool_that, hidden):
    tool = tool_that(moved_by(*hidden))
    row = only_row(tool.explain(tool.measure({}), forged(tool, hidden)))
    assert confirmed(row) == set()
    assert "Unexplained" in row.note and "samerun verify" in row.note


def test_the_count_of_cores_in_an_older_result_is_a_record(tool_that):
    tool = tool_that(moved_by("threads"))
    sides = unrecording(tool, {}), unrecording(tool, {"threads": "1"})
    sides[0].environment.cpu_count = sides[1].environment.cpu_count = 2
    assert confirmed(only_row(tool.explain(*sides))) == set()
    sides[1].environment.cpu_count = 1
    assert confirmed(only_row(tool.explain(*sides))) == {"threads"}


def test_another_model_of_cpu_leaves_its_routines_open(tool_that):
    tool = tool_that(moved_by("cpu"))
    sides = tool.measure({}), forged(tool, OLD_CPU)
    sides[0].environment.cpu, sides[1].environment.cpu = "one", "another"
    assert proofs_of(only_row(compare(sides[0], sides[1:]))) == {"cpu": "consistent"}
    assert confirmed(only_row(tool.explain(*sides))) == {"cpu"}


XEON, INTEL_ON_WINDOWS = (
    "Intel(R) Xeon(R) CPU E5-2673 v4",
    "Intel64 Family 6 Model 79 Stepping 1, GenuineIntel",
)


@pytest.mark.parametrize(
    ("one", "another", "is_offered"),
    [
        (XEON, INTEL_ON_WINDOWS, False),
        (XEON, "Intel Xeon CPU  E5-2673 v4", False),
        ("AMD EPYC 7763 64-Core Processor", "AMD64 Family 25 Model 1 Stepping 1, AuthenticAMD", False),
        ("Apple M1", "0x000", False),
        ("AMD EPYC 7763 64-Core Processor", INTEL_ON_WINDOWS, True),
        (INTEL_ON_WINDOWS, INTEL_ON_WINDOWS.replace("79", "106"), True),
        ("0xd0c", "0xd49", True),
    ],
)
def test_two_names_of_one_processor_are_no_difference(tool_that, one, another, is_offered):
    tool = tool_that(moved_by("odd"))
    sides = tool.measure({}), forged(tool, {"odd": "1"})
    sides[0].environment.cpu, sides[1].environment.cpu = one, another
    assert ("cpu" in proofs_of(only_row(compare(sides[0], sides[1:])))) == is_offered


def test_suspects_that_were_tried_in_vain_come_last(tool_that):
    tool = tool_that(lambda c: {"q": [(f"{'odd' in c} {'git' in c}", 1.0)]})
    recorded = {"hash-seed": "1", "git": "absent", "locale": "en_US.UTF-8"}
    sides = tool.measure({}), tool.measure({**recorded, "odd": "1"})
    del sides[1].conditions["odd"]
    tool.lacks = ["locale"]
    assert {cause.tried for cause in only_row(compare(sides[0], sides[1:])).causes} == {None}
    causes = only_row(tool.explain(*sides)).causes
    assert [(c.name, c.tried) for c in causes] == [
        ("locale", None),
        ("git", "moved"),
        ("hash-seed", "no-effect"),
    ]
    assert {cause.proof for cause in causes} == {"consistent"}


def test_a_suspect_that_the_budget_left_out_is_not_called_tried(tool_that):
    tool = tool_that(moved_by("odd"))
    sides = tool.measure({}), tool.measure({"hash-seed": "1", "odd": "1"})
    del sides[1].conditions["odd"]
    assert [cause.tried for cause in only_row(tool.explain(*sides, budget=2)).causes] == [None]


def test_a_timed_run_that_was_quick_is_not_blamed_on_a_timeout(tool_that):
    tool = tool_that(moved_by("timeout"))
    other = forged(tool, {"timeout": "all"})
    for milliseconds, causes in ((40.0, set()), (3040.0, {"timeout"})):
        other.repositories[0].queries[0].search_ms = [milliseconds]
        assert confirmed(only_row(tool.explain({}, other))) == causes


@pytest.mark.parametrize(
    ("system", "moves_there", "causes"),
    [
        ("windows", True, {"system": "confirmed"}),
        ("windows", False, {}),
        (None, True, {"machine": "consistent"}),
    ],
)
def test_the_other_platform_shows_whether_the_system_is_what_remains(
    tool_that, monkeypatch, system, moves_there, causes
):
    tool = tool_that(moved_by("system"))
    comparison = compare(tool.measure({}), [forged(tool, {"system": "1"})])

    def run_once(plan, platform):
        is_there = moves_there and platform.name == "windows"
        return forged(tool, {"system": "1"}) if is_there else tool.measure(plan.conditions)

    monkeypatch.setattr(runner, "run_once", run_once)
    there = runner.ExperimentRunner(tool.plan, LocalPlatform(name="windows"), use_cache=False)
    there.probe().environment.os = system
    row = only_row(with_evidence(comparison, [Experiment(comparison, tool.runner(), there=there).run()]))
    assert proofs_of(row) == causes
    assert ("the system alone is not the cause" in row.note) != moves_there


def test_rival_guesses_confirm_nothing(tool_that):
    tool = tool_that(moved_by("cpu", "timeout"))
    row = only_row(tool.explain(unrecording(tool, {}), unrecording(tool, OLD_CPU)))
    assert proofs_of(row) == {"cpu": "consistent", "timeout": "consistent"}


def test_a_guess_that_only_moves_the_row_is_the_next_thing_to_try(tool_that):
    tool = tool_that(lambda c: {"q": [(c.get("locale", "C"), 1.0)]})
    row = only_row(tool.explain(unrecording(tool, {}), unrecording(tool, {"locale": "sv_SE.UTF-8"})))
    assert confirmed(row) == set()
    assert "It moves with locale" in row.note


def test_guesses_that_move_nothing_are_screened_in_a_few_runs(tool_that):
    tool = tool_that(moved_by("unheard-of"), declared=[f"c{n}" for n in range(8)])
    tool.explain(unrecording(tool, {}), unrecording(tool, {"unheard-of": "1"}))
    assert len(tool.runs) <= 14


def test_a_declared_condition_wins_over_the_built_in_one_of_its_name(tool_that):
    tool = tool_that(lambda c: {"q": [("new" if c.get("cpu") == "1" else "old", 1.0)]}, declared=["cpu"])
    assert confirmed(only_row(tool.explain({}, {"cpu": "1"}))) == {"cpu"}
    seen = Observation(result := unrecording(tool, {}), result.repositories[0])
    assert [c.value for c in unrecorded(seen, seen, tool.plan.tool) if c.key == "cpu"] == ["1"]


def test_a_lever_without_effect_is_untested_and_not_ruled_out(tool_that):
    tool = tool_that(moved_by("line-endings"))
    sides = tool.measure({}), tool.measure({"line-endings": "crlf", "locale": "en_US.UTF-8"})
    tool.lacks = ["locale"]
    cause = next(each for each in only_row(tool.explain(*sides)).causes if each.name == "locale")
    assert (cause.proof, "untested" in cause.detail) == ("consistent", True)


@pytest.mark.parametrize("odds", [0.5, 0.07])
@pytest.mark.parametrize("cause", ["threads", "clock", "random"])
def test_a_flaky_tool_gets_the_cause_that_steadies_it(tool_that, cause, odds):
    generator = random.Random(3)
    tool = tool_that(moved_by("odd"))
    sides = tool.measure({}), forged(tool, {"odd": "1"})
    tool.rank = lambda c: moved_by("odd")({"odd": 1} if cause not in c and generator.random() < odds else {})
    assert proofs_of(only_row(tool.explain(*sides))) == {"flaky": "confirmed", cause: "confirmed"}


def test_a_tool_that_is_flaky_in_two_ways_gets_both_causes(tool_that):
    generator = random.Random(3)
    tool = tool_that(
        lambda c: {"q": [("a" if c.keys() >= {"clock", "random"} else str(generator.random()), 1.0)]}
    )
    assert confirmed(verify(tool.runner(), repeats=5, with_sweep=True).unsteady[0]) == {
        "flaky",
        "clock",
        "random",
    }


def test_batches_that_each_agree_on_another_answer_prove_nothing(tool_that):
    generator = random.Random(3)

    def rank(conditions):
        batch = sum("clock" in run for run in tool.runs[:-1]) // 2
        return {"q": [(str(batch if "clock" in conditions else generator.random()), 1.0)]}

    tool = tool_that(rank)
    assert confirmed(verify(tool.runner(), repeats=5, with_sweep=True).unsteady[0]) == {"flaky"}


@pytest.mark.parametrize("odds", [0.5, 0.1, 0.01])
def test_a_tool_that_nothing_steadies_gets_no_cause_by_luck(tool_that, odds):
    generator = random.Random(4)
    tool = tool_that(moved_by("odd"))
    sides = tool.measure({}), forged(tool, {"odd": "1"})
    tool.rank = lambda _: moved_by("odd")({"odd": 1} if generator.random() < odds else {})
    assert all(confirmed(only_row(tool.explain(*sides))) <= {"flaky"} for _ in range(15))


def test_a_row_that_first_disagrees_while_threads_are_tested_gets_that_cause_too(tool_that):
    tool = tool_that(lambda c: {id: [("odd" if c else "usual", 1.0)] for id in ("early", "late")})
    sides, generator = (tool.measure({}), forged(tool, {"odd": "1"})), random.Random(6)

    def rank(conditions):
        unsteady = [] if "threads" in conditions else ["early", "late"][: 1 + (len(tool.runs) > 6)]
        return {
            id: [(str(generator.random()) if id in unsteady else "usual", 1.0)] for id in ("early", "late")
        }

    tool.rank = rank
    assert [confirmed(row) for row in tool.explain(*sides).rows] == [{"flaky", "threads"}] * 2


def test_verify_says_why_a_tool_is_flaky(tool_that):
    generator = random.Random(5)
    tool = tool_that(lambda c: {"q": [("a" if "threads" in c else str(generator.random()), 1.0)]})
    found = verify(tool.runner(), repeats=5, with_sweep=True)
    assert confirmed(found.unsteady[0]) == {"flaky", "threads"}
    assert "steady with threads=1" in found.notes[0]


def test_last_digits_get_no_hint_about_ties(tool_that):
    tool = tool_that(lambda c: {"q": [("a", 2.0 + 2e-5 * (c.get("walk-order") == "reversed")), ("b", 1.0)]})
    found = verify(tool.runner(), repeats=5, with_sweep=True)
    (hint,) = {each.hint for each in found.sensitivities if each.rows}
    assert "last digits" in hint


def test_a_dependency_is_named_and_is_no_other_version_of_the_tool(tool_that):
    tool = tool_that(moved_by("dependency:stemmer"))
    sides = tool.measure({}), forged(tool, {"dependency:stemmer": "2"})
    for side, version in zip(sides, "32", strict=True):
        side.tool.packages = [model.Package(name, version, "") for name in ("numpy", "stemmer")]
    tool.rank = lambda c: {"q": [("new" if c.get("dependency:stemmer") == "2" else "old", 1.0)]}
    proved = [(c.name, c.detail) for c in only_row(tool.explain(*sides)).causes if c.proof != "ruled-out"]
    assert proved == [("dependency", "stemmer 3 -> 2")]


@pytest.mark.parametrize("is_base", [False, True])
def test_a_python_that_cannot_be_had_keeps_no_other_causes_from_being_proved(tool_that, is_base):
    tool = tool_that(lambda c: {"q": [(f"{'git' in c} {'line-endings' in c}", 1.0)]})
    sides = tool.measure({}), tool.measure({"git": "absent", "line-endings": "crlf"})
    sides[is_base].environment.python, sides[not is_base].environment.python = "3.11.1", "3.99.0"
    tool.fails_under = {"python-version": "3.99"}
    row = only_row(tool.explain(*sides))
    assert confirmed(row) == {"git", "line-endings"}
    assert "untested" in next(each.detail for each in row.causes if each.name == "python-version")


@pytest.mark.parametrize(
    ("system", "hits", "error", "cause"),
    [
        ("windows", [], None, None),
        ("windows", ["src/a.py"], None, None),
        ("windows", ["top.py"], None, "paths"),
        ("windows", [], "FileNotFoundError: [Errno 2] No such file or directory", "paths"),
        ("windows", [], "[WinError 206] The filename or extension is too long", "paths"),
        ("windows", [], "out of memory", None),
        ("macos", ["src/a.py", "src/B.py"], None, "case"),
        ("linux", [], None, None),
    ],
)
def test_what_cannot_be_imitated_is_named_where_the_results_point_to_it(
    tool_that, system, hits, error, cause
):
    tool = tool_that(
        lambda c: {"q": [(path, 1.0) for path in (hits if "x" in c else ["src/B.py", "src/a.py"])]}
    )
    sides = tool.measure({}), forged(tool, {"x": "1"})
    sides[0].environment.os, sides[1].environment.os = "linux", system
    sides[1].repositories[0].queries[0].error = error
    assert proofs_of(only_row(tool.explain(*sides))) == ({cause: "consistent"} if cause else {})
