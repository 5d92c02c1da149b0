"""Bisect's search, on made-up histories."""

import operator
import random
from itertools import combinations

from orchestrator.history.search import VersionSearch

LINE = [str(number) for number in range(64)]


class History:
    """`changes` holds, for each row, the versions that change it. `answer` may replace that rule."""

    def __init__(self, changes, broken=(), budget=999, answer=None):
        self.changes, self.broken, self.budget, self.runs = changes, broken, budget, []
        self.answer = answer or (lambda row, version: sum(at <= int(version) for at in changes[row]))
        self.search = VersionSearch(self.measure, operator.ne)

    def measure(self, runs):
        assert not set(runs) & set(self.runs)
        runs = runs[: max(0, self.budget - len(self.runs))]
        self.runs += runs
        return {
            run: {
                query: self.answer((repo, query), run.version)
                for repo, query in self.changes
                if repo == run.repo and run.version not in self.broken
            }
            for run in runs
        }

    def find(self, line=LINE, **options):
        found = self.search.find(line, list(self.changes), **options)
        return {row: [list(each.candidates) for each in boundaries] for row, boundaries in found.items()}


def test_two_changes_and_a_broken_commit_in_64_take_at_most_16_revisions():
    chance = random.Random(0)
    for first, second in chance.sample(list(combinations(range(1, 64), 2)), 300):
        rows = {("a", "x"): [first], (chance.choice("ab"), "y"): [second]}
        unbroken = History(rows)
        unbroken.find()
        # Only a version that the search asks for can cost it anything.
        broken = chance.choice(sorted({run.version for run in unbroken.runs} - {"0", "63"}))
        history = History(rows, [broken])
        for (candidates,), (at,) in zip(history.find().values(), rows.values(), strict=True):
            assert str(at) in candidates
            assert len(candidates) == 1 + (int(broken) in (at - 1, at))
        assert len({run.version for run in history.runs}) <= 16


def test_every_change_of_a_row_is_found_whatever_does_not_build():
    chance = random.Random(1)
    for _ in range(200):
        changes = sorted(chance.sample(range(1, 64), chance.randint(1, 5)))
        broken = chance.sample(LINE[1:-1], chance.randint(0, 30))
        (found,) = History({("a", "x"): changes}, broken).find().values()
        assert all(any(str(at) in candidates for candidates in found) for at in changes)
        assert all(set(candidates[:-1]) <= set(broken) for candidates in found)
        assert all(any(str(at) in candidates for at in changes) for candidates in found)


def test_rows_share_runs_and_a_repository_is_run_only_where_it_changed():
    alone, together = (
        History({("a", "x"): [9]}),
        History({("a", "x"): [9], ("a", "y"): [9], ("b", "z"): [50]}),
    )
    alone.find(), together.find()
    assert [run for run in together.runs if run.repo == "a"] == alone.runs


def test_a_spent_budget_leaves_a_range_that_is_not_confirmed():
    history = History({("a", "x"): [40]}, budget=6)
    ((boundary,),) = history.search.find(LINE, [("a", "x")]).values()
    assert (boundary.before, boundary.after) == ("31", "47")
    assert not history.search.is_confirmed(("a", "x"), boundary)


def test_a_coin_of_any_bias_is_rarely_taken_for_a_change():
    chance, blamed = random.Random(2), 0
    for _ in range(2000):
        bias = chance.random()
        history = History({("a", "x"): []}, answer=lambda *_, bias=bias: chance.random() < bias)
        blamed += any(history.find(LINE[: chance.choice([2, 3, 64])]).values())
    assert blamed < 20


def test_a_row_that_turns_flaky_names_no_version_and_spares_the_others():
    chance = random.Random(3)
    steady = History({("a", "x"): [9]}).answer
    history = History(
        {("a", "x"): [9], ("a", "y"): []},
        answer=lambda row, version: (
            steady(row, version) if row[1] == "x" else int(version) > 20 and chance.random()
        ),
    )
    assert history.find() == {("a", "x"): [["9"]]}
    assert history.search.flaky == {("a", "y"): "63"}


def test_a_merge_is_followed_into_its_branch_unless_it_needed_both_parents():
    has_it = {"x": {"side2", "side3", "merge", "tip"}, "y": {"merge", "tip"}}
    history = History({("a", "x"): [], ("a", "y"): []}, answer=lambda row, version: version in has_it[row[1]])
    branches = {"merge": ["root", "side1", "side2", "side3"]}
    found = history.find(
        ["root", "main", "merge", "tip"], branch_of=lambda version: branches.get(version, ())
    )
    assert found == {("a", "x"): [["side2"]], ("a", "y"): [["merge"]]}


def test_a_change_that_no_single_step_makes_is_laid_to_the_steps_that_drift():
    history = History({("a", "x"): [10, 50]})
    history.search = VersionSearch(history.measure, lambda one, another: abs(one - another) > 1)
    assert history.find(drift=operator.ne) == {("a", "x"): [["10"], ["50"]]}


def stages_of(history):
    """What each stage of the search had found, and how many runs it had taken by then."""
    history.search = VersionSearch(history.measure, operator.ne, lambda one, another: abs(one - another))
    return [
        ({row: [each.after for each in boundaries] for row, boundaries in found.items()}, len(history.runs))
        for found in history.search.find_in_stages(LINE, list(history.changes))
    ]


def test_a_rows_largest_change_is_known_after_one_search_however_often_it_changed():
    stages = stages_of(History({("a", "x"): [*range(3, 60, 8), *[40] * 20]}))
    # Both ends twice, six halvings, and three repeats on each side.
    assert stages[0] == ({("a", "x"): ["40"]}, 4 + 6 + 6)
    assert [len(found["a", "x"]) for found, _ in stages[:9]] == [1, 2, 3, 4, 5, 6, 7, 8, 9]


def test_every_row_gets_its_largest_change_confirmed_before_the_budget_goes_to_small_ones():
    rows = {("a", "x"): [*range(3, 60, 4), *[40] * 30], ("a", "y"): [21]}
    history = History(rows, budget=30)
    stages_of(history)
    found = history.search.find(LINE, list(rows))
    confirmed = {
        (row[1], each.after) for row in rows for each in found[row] if history.search.is_confirmed(row, each)
    }
    assert confirmed >= {("x", "40"), ("y", "21")}


def test_a_search_in_stages_ends_with_every_change_and_withdraws_none():
    chance = random.Random(4)
    for _ in range(50):
        rows = {
            (chance.choice("ab"), str(number)): chance.choices(range(1, 64), k=chance.randint(1, 6))
            for number in range(chance.randint(1, 6))
        }
        stages = [found for found, _ in stages_of(History(rows))]
        assert stages[-1] == {row: [str(at) for at in sorted(set(changes))] for row, changes in rows.items()}
        assert all(set(changes) <= set(stages[-1][row]) for found in stages for row, changes in found.items())
