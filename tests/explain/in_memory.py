"""Experiments on a tool that is a function, so that nothing is started."""

import msgspec

from orchestrator.compare.evidence_store import with_evidence
from orchestrator.compare.rows import compare
from orchestrator.conditions.registry import declared_causes
from orchestrator.errors import PlatformError
from orchestrator.explain import run_cache
from orchestrator.explain import runner as runner_module
from orchestrator.explain.experiment import Experiment
from orchestrator.explain.runner import ExperimentRunner
from orchestrator.platforms.model import LocalPlatform
from orchestrator.results import model
from orchestrator.run.plan import PROFILES, Plan
from orchestrator.suites.load import load_suite
from orchestrator.tools.load import load_tool
from tests.results_support import query, result
from tests.support import Project

NAMES = [f"c{n}" for n in range(8)]
NATIVE = {"threads": "2", "cpu": "x86-64-v3", "locale": "C", "git-config": "default", "mtime": "pinned"}


class MadeUpTool:
    """`rank(conditions)` gives each query's whole ranking, by id. The definition declares NAMES."""

    def __init__(self, folder, monkeypatch, rank, *, declared=NAMES, has_git=True):
        project = Project(folder)
        monkeypatch.chdir(folder)
        suite = project.suite({"id": "repo", "url": "unused", "queries": [{"id": "q", "text": "q"}]})
        tool = project.tool(conditions={name: {"values": [1]} for name in declared})
        self.plan = Plan(load_suite(suite), load_tool(tool), PROFILES["untimed"])
        self.rank, self.has_git, self.runs = rank, has_git, []
        self.lacks, self.fails_under = [], {}
        self.is_crowded, self.crowded_runs = False, []
        monkeypatch.setattr(runner_module, "run_once", self._run_once)
        monkeypatch.setattr(runner_module, "run_side_by_side", self._run_side_by_side)
        monkeypatch.setattr(run_cache, "probe_installation", lambda *_: self._result({}, []))
        monkeypatch.setattr(run_cache.RunCache, "__init__", lambda *_: None)
        monkeypatch.setattr(run_cache.RunCache, "remember", lambda *_: None)

    def _result(self, conditions, queries):
        environment = model.Environment(
            git=self.has_git and "git" not in conditions,
            line_endings=conditions.get("line-endings", "lf"),
            hash_seed=int(conditions.get("hash-seed", 0)),
            arch="x86_64",
            observed={**NATIVE, **{k: v for k, v in conditions.items() if k in NATIVE.keys() - self.lacks}},
        )
        made = result(*queries, conditions=dict(conditions), environment=environment)
        order = conditions.get("walk-order", "sorted")
        made.repositories[0].walk, made.declared_causes = (
            model.Walk(order, order),
            declared_causes(self.plan.tool),
        )
        return made

    def _run_once(self, plan, _platform):
        self.runs.append(plan.conditions)
        if plan.conditions.items() & self.fails_under.items():
            raise PlatformError("That cannot be had here.", "Install it.")
        made = self.measure(plan.conditions, plan.tool.tool.depth)
        first = self._last
        rounds = (self.rank(plan.conditions) for _ in range(plan.profile.search_runs - 1))
        if later := next((ranked for ranked in rounds if ranked != first), None):
            for each in made.repositories[0].queries:
                each.other_round = query(later[each.id]).hits if later[each.id] != first[each.id] else None
        return made

    def _run_side_by_side(self, plans, platform):
        self.crowded_runs.append([plan.conditions for plan in plans])
        self.is_crowded = True
        try:
            return [runner_module.run_once(plan, platform) for plan in plans]
        finally:
            self.is_crowded = False

    def measure(self, conditions, depth=250):
        ranked = self._last = self.rank(conditions)
        return self._result(conditions, [query(hits, depth=depth, id=id) for id, hits in ranked.items()])

    def runner(self, **options):
        return ExperimentRunner(self.plan, LocalPlatform(name="local"), use_cache=False, **options)

    def explain(self, base, other, *, walk_only=False, **options):
        """Of two results, or of the conditions under which to measure them."""
        sides = [each if isinstance(each, msgspec.Struct) else self.measure(each) for each in (base, other)]
        comparison = compare(sides[0], sides[1:])
        experiment = Experiment(comparison, self.runner(**options), walk_only=walk_only)
        return with_evidence(comparison, [experiment.run()])


def proofs_of(row):
    return {cause.name: cause.proof for cause in row.causes}
