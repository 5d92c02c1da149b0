"""Runs the benchmark on one platform. A failure is recorded in that platform's result, and affects no other."""

from __future__ import annotations

import dataclasses
import re
import threading
from collections.abc import Callable, Mapping
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

import msgspec

from orchestrator import __version__
from orchestrator.cache import digest_of
from orchestrator.conditions.registry import declared_causes, platform_under, tool_under
from orchestrator.corpus.fetch import Corpus
from orchestrator.errors import PlatformError
from orchestrator.platforms.model import Platform
from orchestrator.redact import Placeholders, public
from orchestrator.results import model
from orchestrator.results.metrics import coverage_of, derive_figures
from orchestrator.results.tokens import count_tokens
from orchestrator.run import events
from orchestrator.run.baselines import add_baselines
from orchestrator.run.collect import Collector
from orchestrator.run.job import build_job
from orchestrator.run.names import names_to_hide, own_names, without_printed_credentials
from orchestrator.run.plan import Plan
from orchestrator.run.progress import Activity, Pace
from orchestrator.run.traced_pass import trace_of
from orchestrator.suites.beir import DocumentSet
from orchestrator.suites.model import Repository
from orchestrator.tools.shipment import Resolved, resolve_tool, ship, tool_info
from orchestrator.transports.base import Target, Transport
from orchestrator.transports.registry import transport_for
from orchestrator.worker.machine import canonical_arch

NOT_MEASURED = "Not measured: the run was interrupted. Repeat it with --resume."


def _suite_info(plan: Plan) -> model.SuiteInfo:
    suite = plan.suite.suite
    modes = (query.mode for repository in plan.repositories for query in repository.queries)
    coverage = coverage_of(len(plan.repositories), modes)
    return model.SuiteInfo(
        suite.suite_id,
        suite.suite_version,
        suite.revision,
        plan.suite.sha256,
        suite.limit,
        coverage,
        list(suite.metrics),
    )


def _unmeasured(repository: Repository, corpus: Corpus, plan: Plan) -> model.RepositoryResult:
    return model.RepositoryResult(
        id=repository.id,
        source=public(repository.source),
        language=repository.language,
        root=repository.root,
        has_documents=isinstance(repository, DocumentSet),
        pin=repository.pin,
        head=corpus.head,
        parcel=corpus.parcel.digest,
        error=NOT_MEASURED,
        notes=[] if repository.pin else ["is not pinned: give it a `commit` in the suite, or lock its tag"],
        queries=[
            model.QueryResult(
                id=q.id,
                text=q.text,
                mode=q.mode,
                category=q.category,
                expected_hits=q.expected_hits,
                relevant=[model.Label(label.hit, label.grade, label.suffix) for label in q.graded],
                score_by=plan.suite.suite.score_by,
                error=NOT_MEASURED,
            )
            for q in repository.queries
        ],
    )


def resolved_tool(plan: Plan, platform: Platform, known: dict[str, Resolved]) -> Resolved:
    """The tool's files and packages, at the versions that the run's conditions ask for on this platform.

    `known` remembers them, so that each version of the tool is resolved only once.
    """
    tool = dataclasses.replace(plan.tool, pins=tool_under(plan.tool, plan.conditions_on(platform)).pins)
    if (key := repr(tool)) not in known:
        known[key] = resolve_tool(tool)
    return known[key]


def check_target(platform: Platform, environment: model.Environment) -> None:
    expected = (("os", platform.os, environment.os), ("arch", platform.arch, environment.arch))
    for key, wanted, found in expected:
        if wanted is not None and canonical_arch(wanted) != found:
            raise PlatformError(
                f"The platform file says {key} = {wanted}, but the target is {found}.",
                f"Point it at another target, or correct `{key}`.",
            )


class PlatformRun:
    """One platform's run and its growing result. `changed` is called whenever `result` should be saved."""

    def __init__(
        self,
        plan: Plan,
        platform: Platform,
        corpora: Mapping[str, Corpus],
        resolved: Resolved,
        report: Callable[[Activity], None],
        changed: Callable[[model.Result], None],
    ) -> None:
        self._plan, self._platform, self._corpora, self._resolved = plan, platform, corpora, resolved
        self.report, self._changed = report, changed
        self._conditions = plan.conditions_on(platform)
        self._tool = tool_under(plan.tool, self._conditions)
        self._collector = Collector(
            self._tool.tool, plan.suite.suite.limit, plan.profile.timed, self._scrub, {}, plan.keeps_run
        )
        self._started, self._pace = events.Started("", ""), Pace()
        self._transport: Transport | None = None
        self._job: dict[str, Any] = {}
        self._parcels: list[Path] = []
        self._installed = tool_info(self._tool, resolved)
        self._is_resumed = False
        self.waiting = {repository.id: repository for repository in plan.repositories}
        self.result = model.Result(
            samerun_version=__version__,
            created_at=datetime.now(timezone.utc).isoformat(timespec="seconds"),
            plan=self._fingerprint(),
            shard=plan.shard,
            platform=model.PlatformInfo(
                platform.name, platform.kind, platform.optional, bool(self._conditions)
            ),
            conditions=self._conditions,
            declared_causes=declared_causes(plan.tool),
            suite=_suite_info(plan),
            tool=self._installed,
            profile=plan.profile,
            repositories=[
                _unmeasured(repository, corpora[repository.id], plan) for repository in plan.repositories
            ],
        )

    def _fingerprint(self) -> str:
        """A hash of all the inputs that decide this result.

        --resume reuses an earlier result only if its hash is equal.
        """
        plan, suite = self._plan, self._plan.suite.suite
        heads = {name: corpus.head for name, corpus in self._corpora.items()}
        parts = [suite.suite_id, suite.suite_version, suite.revision, heads, self._tool.tool, self._resolved]
        parts += [plan.profile, plan.shard, self._conditions, dict(plan.walks), self._platform, __version__]
        parts += ["traced"] * plan.is_traced
        return digest_of(msgspec.to_builtins(parts))

    def resume_from(self, earlier: model.Result) -> None:
        """Takes over the repositories that the result `earlier` measured completely, so that they are not run again.

        It takes none if `earlier` had other inputs, such as another suite, tool or conditions.
        """
        if earlier.plan != self.result.plan:
            self.report(Activity("the earlier result had another plan; starting afresh"))
            return
        whole = {repository.id: repository for repository in earlier.repositories if repository.is_whole}
        if whole:
            earlier.repositories = [whole.get(repo.id, repo) for repo in self.result.repositories]
            earlier.suite = self.result.suite
            earlier.error, earlier.platform.position = None, self.result.platform.position
            self.result, self._is_resumed = earlier, True
            self.waiting = {name: repo for name, repo in self.waiting.items() if name not in whole}
            self.report(
                Activity(f"resuming: {len(whole)} of {len(earlier.repositories)} repositories are measured")
            )

    def prepare(self) -> Target:
        """Connects to the platform, and prepares the worker's instructions and the archives of the tool and corpora."""
        self.report(Activity("connecting"))
        self._transport = transport_for(platform_under(self._platform, self._plan.tool, self._conditions))
        target = self._transport.connect()
        conditions, result = self._conditions, self.result
        result.environment = environment = msgspec.structs.replace(
            target.probe.environment,
            line_endings=conditions.get("line-endings", "lf"),
            hash_seed=int(conditions.get("hash-seed", 0)),
            encoding=conditions.get("encoding", target.probe.environment.encoding),
        )
        result.platform.emulated, result.platform.details = environment.emulation is not None, target.details
        check_target(self._platform, environment)
        self.report(Activity("preparing the tool"))
        shipment = ship(self._tool, self._resolved, environment)
        self._installed = shipment.info
        if not self._is_resumed:
            result.tool = self._installed
        repositories = list(self.waiting.values())
        self._job = build_job(self._plan, repositories, self._corpora, conditions, shipment, environment)
        parcels = [*shipment.parcels, *(self._corpora[name].parcel for name in self.waiting)]
        self._parcels = [parcel.path for parcel in dict.fromkeys(parcels)]
        return target

    def measure(self, cancelled: threading.Event, busy_mark: Path | None = None) -> None:
        """Runs the worker, which measures the tool on this platform.

        While the path `busy_mark` exists on its machine, the worker waits, so that samerun's own work does not disturb
        the timings.
        """
        assert self._transport is not None
        job = {**self._job, "busy_mark": busy_mark and str(busy_mark)}
        self.report(Activity("starting the worker"))
        self._transport.run(job, self._parcels, events.EventReader(self._handle).receive, cancelled)
        if self.waiting and not cancelled.is_set():
            raise PlatformError("The worker stopped before it had finished.", "Repeat the run with --resume.")

    def _scrub(self, message: str) -> str:
        return public(Placeholders(own_names(self._started)).apply(message))

    def _handle(self, event: events.Event) -> None:
        if isinstance(event, events.Started):
            self._started = event
        elif isinstance(event, events.Progress):
            self._pace.total = total = len(self.result.repositories)
            pace = f" ({self._pace.describe(total - len(self.waiting), 'repositories')})" * (total > 1)
            self.report(Activity(event.text + pace, step=event.text))
        elif isinstance(event, events.ToolSeen):
            self._note_tool(event)
        elif isinstance(event, events.RepositoryRecord):
            self._note_models(event.models)
            if self.waiting.pop(event.id, None) is None:
                raise PlatformError("The target sent a record that was not asked for.", "Repeat the run.")
            event = without_printed_credentials(event, self._corpora[event.id].parcel)
            event.places.update(names_to_hide(self._started, event, self._corpora[event.id].parcel))
            repository = next(measured for measured in self.result.repositories if measured.id == event.id)
            self._collector.fill(repository, event)
            if event.traced is not None:
                event.traced.places.update(event.places)
                repository.trace = trace_of(repository, event.traced, self._collector)
            self._save()
        elif isinstance(event, events.Done) and event.error is not None:
            raise PlatformError(Placeholders(event.places).apply(event.error))

    def _note_models(self, seen: Mapping[str, str]) -> None:
        for name, digest in seen.items():
            if self.result.tool.models.setdefault(self._scrub(name), digest) != digest:
                raise PlatformError(
                    f"The model file {name} is no longer the one that measured the other repositories.",
                    "Keep it from changing, and repeat the run without --resume.",
                )

    def _note_tool(self, seen: events.ToolSeen) -> None:
        self.result.environment.git, self.result.environment.observed = seen.git, seen.observed
        installed = self._installed
        installed.executable_sha256, installed.models = seen.executable_sha256, self.result.tool.models
        if seen.version and seen.version.strip():
            line = self._scrub(Placeholders(seen.places).apply(seen.version.strip().splitlines()[0]))
            number = re.search(r"\d+\.\d[\w.+-]*", line)
            installed.version = number[0] if number else line[:80]
        if self._tool.tool.setup and self._is_resumed:  # Two builds of one source need not be the same bytes.
            installed.executable_sha256 = self.result.tool.executable_sha256
        # The hash that --resume checks cannot cover a tool that is installed on the host, so compare it here.
        if installed != self.result.tool:
            raise PlatformError(
                "The tool on this platform is no longer the one that measured the other repositories.",
                "Put that one back, or repeat the run without --resume.",
            )

    def fail(self, message: str) -> None:
        self.result.error = message = self._scrub(message)
        for repository in self.result.repositories:
            if repository.id in self.waiting:
                repository.error = message
                for query in repository.queries:
                    query.error = message
        self._save()

    def close(self) -> None:
        if self._transport is not None:
            self._transport.close()

    def count(self) -> None:
        """Counts the answers' tokens and what the queries would cost without the tool, then saves the result."""
        if self.result.has_measurements:
            self.report(Activity("counting tokens"))
        if count_tokens(self.result, self._collector.served) and self._plan.baselines:
            add_baselines(self.result)
        self._save()

    def _save(self) -> None:
        derive_figures(self.result)
        self._changed(self.result)
