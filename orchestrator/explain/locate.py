"""`explain --locate`: finds the listing calls and the folders through which walk order changes a ranking."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import PurePosixPath

import msgspec

from orchestrator.compare.evidence import RowEvidence
from orchestrator.compare.model import ListingCall
from orchestrator.conditions.base import Change
from orchestrator.conditions.registry import BUILTIN, WALK
from orchestrator.explain.cause_search import Changes
from orchestrator.explain.investigation import Unmeasured, investigate, narrow
from orchestrator.explain.row_experiment import RowExperiment
from orchestrator.explain.runner import ExperimentRunner
from orchestrator.parcels import Parcel
from orchestrator.results.model import QueryResult, Walk
from orchestrator.run.plan import Relisting
from orchestrator.worker.parcel import read_entries
from orchestrator.worker.walk_order import Listings, arranger, is_git_data


def _names_by_folder(corpus: Parcel) -> dict[str, set[str]]:
    names = defaultdict(set)
    for entry in read_entries(corpus.path):
        path = entry.path
        while path:
            path, _, name = path.rpartition("/")
            names[path].add(name)
    return {folder: entries for folder, entries in sorted(names.items()) if not is_git_data(folder)}


class _Locator:
    """Finds which folders, and which listing calls in the tool's code, make one row depend on walk order.

    It reruns the tool with the other side's order applied to only some of them. Any other changed conditions that the
    row needs stay in place.
    """

    def __init__(self, experiment: RowExperiment, found: Changes) -> None:
        assert experiment.row.other is not None
        self._search, self._other, self._found = experiment.search, experiment.row.other, found
        self._context = tuple(change for change in found if change.key != WALK)
        self._alike = self._search.runner.comparer.distinguishing_test(
            self._search.answer(self._context), self._other
        )
        self.obstacle = ""

    @cached_property
    def _orders(self) -> list[Listings]:
        sides = [self._search.observation(changes).repository for changes in (self._context, self._found)]
        names = _names_by_folder(Parcel(sides[0].parcel or ""))
        arrangers = [arranger(side.walk.order, side.walk.listings) for side in sides if side.walk]
        return [
            {folder: arrange(folder, entries) for folder, entries in names.items()} for arrange in arrangers
        ]

    def _changes_for_walk(self, walk: Walk, what: str) -> Changes:
        return (*self._context, Change(BUILTIN[WALK], f"recorded:{what}", {self._search.key[0]: walk}))

    def _reproduces(self, answer: QueryResult) -> bool:
        return self._alike(self._other, answer)

    def _reordered_in_calls(self, calls: Sequence[str] | None) -> Changes:
        base, other = self._orders
        walk = Relisting(
            "other", "", listings=base, other=other, calls=None if calls is None else sorted(calls)
        )
        return self._changes_for_walk(walk, f"the other order through {', '.join(calls or ['every call'])}")

    def calls(self) -> list[ListingCall]:
        walk = self._search.observation(self._reordered_in_calls(None)).repository.walk
        made = tuple(walk.calls or ()) if walk else ()

        def run(calls: tuple[str, ...], attempt: int) -> QueryResult:
            changes = self._reordered_in_calls(None if calls == made else calls) if calls else self._context
            return self._search.answer(changes, attempt)

        investigation = investigate(
            run,
            made,
            is_control=lambda answer: not self._reproduces(answer),
            reproduces=self._reproduces,
            same=self._alike,
            controls=0,
        )
        if not investigation.confirmed:
            self.obstacle = str(
                investigation.obstacle or "The order does not reach it through Python's os module alone."
            )
        return [
            ListingCall(file, int(line))
            for file, _, line in (call.rpartition(":") for call in investigation.needed)
        ]

    def _reordered_in_folders(self, folders: Sequence[str]) -> Changes:
        base, other = self._orders
        walk = Walk("other", "", listings={**base, **{folder: other[folder] for folder in folders}})
        named = (
            ", ".join(folder or "." for folder in folders) if len(folders) < 4 else f"{len(folders)} folders"
        )
        return self._changes_for_walk(walk, f"the other order in {named}")

    def folders(self) -> list[str]:
        """Finds a minimal set of the corpus's folders that must be listed in the other side's order to reproduce a row.

        The tool is known not to be flaky by now, so each step of the bisection takes one run, and one more confirms it.
        """
        base, other = self._orders
        differing = tuple(folder for folder in base if base[folder] != other[folder])

        def reproduces(folders: Sequence[str], attempt: int = 0) -> bool:
            changes = self._found if folders == differing else self._reordered_in_folders(folders)
            return bool(folders) and self._reproduces(self._search.answer(changes, attempt))

        # Among ties, only the folders above the hits that moved decide which is met first.
        pairs = zip(self._search.answer(self._context).hits, self._other.hits, strict=False)
        moved = {hit.path for pair in pairs if pair[0].location != pair[1].location for hit in pair}
        above = {str(parent) for path in moved for parent in PurePosixPath(path).parents}
        likely = tuple(folder for folder in differing if (folder or ".") in above)
        try:
            found = narrow(likely if reproduces(likely) else differing, reproduces)
            return [folder or "." for folder in found] if reproduces(found, attempt=1) else []
        except Unmeasured as error:
            self.obstacle = str(error)
            return []


def with_walk_orders_located(
    runner: ExperimentRunner, experiments: Sequence[RowExperiment], found: Sequence[RowEvidence]
) -> list[RowEvidence] | None:
    """Adds to each confirmed walk-order cause in `found` the folders, and the tool's listing calls, that matter.

    This is `explain --locate`. `found` is the evidence on each row. Returns None if the tool turns out to be flaky.
    """
    locators = {
        index: _Locator(experiment, changes)
        for index, experiment in enumerate(experiments)
        for changes in [
            c for c in experiment.investigation.confirmed if any(change.key == WALK for change in c)
        ][:1]
    }
    # The calls first: they are what a maintainer can fix, and the budget may not reach the folders.
    calls = runner.run_searches([locator.calls for locator in locators.values()])
    folders = runner.run_searches([locator.folders for locator in locators.values()])
    if calls is None or folders is None:
        return None
    results = list(found)
    for (index, locator), where, within in zip(locators.items(), calls, folders, strict=True):
        evidence = found[index]
        causes = [
            replace(c, where=tuple(where), folders=tuple(within)) if c.name == WALK else c
            for c in evidence.causes
        ]
        lacking = " and ".join(name for name, known in (("call", where), ("folder", within)) if not known)
        note = (
            f"{evidence.note} No {lacking} was located. {locator.obstacle}".strip()
            if lacking
            else evidence.note
        )
        results[index] = msgspec.structs.replace(evidence, causes=causes, note=note)
    return results
