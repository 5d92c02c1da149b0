"""Making the last runs of a proof side by side, and noticing when they disturb each other.

Two runs with the change and two without share the machine, and the earlier ones had no partner. So both sides of
a proof meet the same loads, and a load cannot pass for the effect of the change.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Literal, TypeVar

from orchestrator.conditions.base import Change, Observation
from orchestrator.explain.comparer import AnswerComparer
from orchestrator.results.model import QueryResult, RepositoryResult
from orchestrator.tools.model import Tool
from orchestrator.tools.steps import placeholders_in

Run = TypeVar("Run")
Fault = Literal["failed", "differs"]

_CONDITIONS_ABOUT_LOAD = {"threads", "clock", "timeout"}
# A second try is a second chance for a tool that answers at random. Three passes make that chance negligible.
_PASSES_ALONE = 3


def can_share_the_machine(tool: Tool, changes: Iterable[Change]) -> bool:
    """Whether two runs of the tool on one repository can run at the same time, with no known way to disturb each other.

    False if they would share the `{cache}` folder, the host's build caches in `setup`, or a service that `pass_env`
    names, or if both are HTTP servers, which could be given the same free port. Also False if `changes` sets a
    condition that depends on the machine's load: `threads`, `clock` or `timeout`.
    """
    shares_something = tool.setup or tool.pass_env or tool.kind == "http" or "cache" in placeholders_in(tool)
    return not shares_something and _CONDITIONS_ABOUT_LOAD.isdisjoint(change.key for change in changes)


def _answers(run: RepositoryResult) -> dict[str, QueryResult]:
    return {query.id: query for query in run.queries if query.error is None}


class Pairing:
    """Runs an experiment's repeated runs of the tool in parallel, for as long as that does not change the answers.

    Each repeat is checked against the first run, which ran alone. Once one fails or differs, later repeats run one at a
    time. `was_disturbed` says that parallel repeats were discarded, because the tool is steady only when it runs alone.
    """

    def __init__(self, comparer: AnswerComparer) -> None:
        self._comparer = comparer
        self._is_trusted = True
        self._unsteady_payloads: set[tuple[str, str]] = set()
        self.was_disturbed = False

    def note_repeat(self, first: RepositoryResult, again: RepositoryResult) -> None:
        """Notes the queries whose answers differ between two runs, `first` and `again`, that each ran alone.

        Their text changes anyway, as when it holds a timing that the tool's definition does not declare. So later
        repeats of these queries are compared by ranking only.
        """
        self._unsteady_payloads.update((first.id, query) for query in self._differing(first, again))

    def _differing(self, first: RepositoryResult, again: RepositoryResult) -> list[str]:
        before, after = _answers(first), _answers(again)

        def is_alike(query: str) -> bool:
            if (first.id, query) in self._unsteady_payloads:
                return self._comparer.same_ranking(before[query], after[query])
            return self._comparer.same_with_counters(before[query], after[query])

        return [query for query in before.keys() & after.keys() if not is_alike(query)]

    def _fault(self, first: RepositoryResult, again: RepositoryResult) -> Fault | None:
        if self._differing(first, again):
            return "differs"
        has_failed = again.not_run != "out-of-budget" and _answers(first).keys() - _answers(again).keys()
        return "failed" if has_failed else None

    def run(
        self,
        side_by_side: Callable[[], Mapping[Run, Observation]],
        one_at_a_time: Callable[[], Mapping[Run, Observation]],
        first_runs: Mapping[Run, Observation],
    ) -> Mapping[Run, Observation]:
        """Repeats some runs of the tool, in parallel unless that has disturbed it, and returns the repeats to use.

        Each call of `side_by_side` makes all the repeats in parallel, and each call of `one_at_a_time` in turn. A
        repeat is checked against its entry in `first_runs`, the first run under the same conditions. If one fails or
        differs, all are made again, to tell a flaky tool from one that parallel runs disturb.
        """

        def faults(outcomes: Mapping[Run, Observation]) -> set[Fault]:
            found = (
                self._fault(first_runs[run].repository, again.repository) for run, again in outcomes.items()
            )
            return set(filter(None, found))

        if not self._is_trusted:
            return one_at_a_time()
        outcomes = side_by_side()
        if not (found := faults(outcomes)):
            return outcomes
        self._is_trusted = False
        # If sharing the machine does not do it again, the tool may be flaky, and that evidence must stand.
        if "differs" in found and not faults(side_by_side()):
            return outcomes
        for _ in range(_PASSES_ALONE if "differs" in found else 1):
            if faults(outcomes := one_at_a_time()):
                return outcomes
        self.was_disturbed = True
        return outcomes
