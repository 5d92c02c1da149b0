"""Runs the benchmark on several platforms at once, without letting timed runs disturb each other."""

from __future__ import annotations

import contextlib
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from orchestrator.cache import scratch_folder
from orchestrator.corpus.fetch import fetch_corpora
from orchestrator.errors import InputError, SamerunError
from orchestrator.platforms.model import Platform
from orchestrator.results.model import Result
from orchestrator.results.vocabulary import token_counter
from orchestrator.run.plan import Plan
from orchestrator.run.platform_run import NOT_MEASURED, PlatformRun, resolved_tool
from orchestrator.run.progress import Activity, Finished
from orchestrator.transports.base import Target
from orchestrator.worker.machine import machine_id

# Called with a platform's name, or "" for the controller, and what it is doing now.
ProgressCallback = Callable[[str, str], None]

_CANCEL_SECONDS = 40


def ignore_progress(_name: str, _text: str) -> None:
    pass


def _try_to_load_vocabulary() -> None:
    # A failure shows when tokens are counted, after the results are saved.
    with contextlib.suppress(BaseException):
        token_counter()


@dataclass(frozen=True)
class Outcome:
    results: list[Result]
    interrupted: bool


class _Scheduler:
    def __init__(self, runs: Sequence[PlatformRun], *, timed: bool) -> None:
        self._runs = runs
        self._timed = timed
        self._cancelled = threading.Event()
        self._machines: dict[str, threading.Lock] = defaultdict(threading.Lock)
        self._controller = machine_id()
        # Installing packages for one platform would disturb the timings of another.
        self._all_prepared = threading.Barrier(len(runs) + 1 if timed else 1)
        self._preparing = {run for run in runs if run.waiting}
        self._errors: list[BaseException] = []
        self._busy_mark: Path | None = None

    def _machine_lock(self, machine: str) -> contextlib.AbstractContextManager[object]:
        return self._machines[machine] if self._timed else contextlib.nullcontext()

    @contextlib.contextmanager
    def _recording_failure(self, run: PlatformRun) -> Iterator[None]:
        try:
            yield
        except SamerunError as error:
            run.fail(str(error))
        except Exception as error:
            # An unexpected error on one platform must not lose the others' results.
            run.fail(f"Unexpected {type(error).__name__}: {error}. Run `samerun doctor` for this platform.")

    def _wait_for_the_others(self) -> None:
        with contextlib.suppress(threading.BrokenBarrierError):
            self._all_prepared.wait()

    def _load_vocabulary(self) -> None:
        """Loads the tokenizer while the platforms connect, or while the first worker starts if all are local.

        No timed step begins before it is loaded.
        """
        if self._timed and all(run.result.platform.kind == "local" for run in self._runs):
            with contextlib.suppress(OSError), scratch_folder() as self._busy_mark:
                self._wait_for_the_others()
                _try_to_load_vocabulary()
        if self._busy_mark is None:
            _try_to_load_vocabulary()
            self._wait_for_the_others()

    def _prepare_and_measure(self, run: PlatformRun) -> None:
        target: Target | None = None
        try:
            with self._recording_failure(run):
                target = run.prepare() if run.waiting else None
        finally:
            self._preparing.discard(run)
            self._wait_for_the_others()
        if target is not None:
            if self._timed and len(self._runs) > 1:
                run.report(Activity("waiting for its machine"))
            machine = self._controller if target.on_controller else target.probe.machine
            with self._machine_lock(machine), self._recording_failure(run):
                if not self._cancelled.is_set():
                    run.measure(self._cancelled, self._busy_mark)
        if run.waiting and run.result.error is None:
            run.fail(NOT_MEASURED)

    def _run_platform(self, run: PlatformRun, finished: threading.Event) -> None:
        try:
            try:
                self._prepare_and_measure(run)
            finally:
                run.close()
            with self._machine_lock(self._controller):
                run.count()
            run.report(Finished("done" if run.result.is_whole else f"failed: {run.result.first_error}"))
        except BaseException as error:  # A panic in a Rust library is no `Exception`.
            self._errors.append(error)
        finally:
            finished.set()

    def run(self) -> bool:
        """Runs every platform in a thread of its own. Returns whether Ctrl-C interrupted them."""
        # Events are used because an interrupted `join` can report a running thread as finished.
        finished = [threading.Event() for _ in self._runs]
        loading = threading.Thread(target=self._load_vocabulary, daemon=True)
        try:
            loading.start()
            for run, event in zip(self._runs, finished, strict=True):
                threading.Thread(target=self._run_platform, args=(run, event), daemon=True).start()
            for event in finished:
                while not event.wait(0.5):  # On Windows a wait without a timeout is deaf to Ctrl-C.
                    pass
            if (
                self._timed
            ):  # If every platform failed early, it would still be busy during the next timed run.
                loading.join()
        except KeyboardInterrupt:
            self._cancelled.set()
            self._all_prepared.abort()
            deadline = time.monotonic() + _CANCEL_SECONDS
            for run, event in zip(self._runs, finished, strict=True):
                # One that is still connecting, or building an image, has no worker to wait for.
                if run in self._preparing or not event.wait(max(0.0, deadline - time.monotonic())):
                    run.fail(NOT_MEASURED)
        if self._errors:
            raise self._errors[0]
        return self._cancelled.is_set()


def _platform_runs(
    plan: Plan, platforms: Sequence[Platform], report: ProgressCallback, save: Callable[[Result], None]
) -> list[PlatformRun]:
    """Resolves the tool and fetches the corpora, and returns a run for each platform, not yet started."""
    line_endings = [plan.conditions_on(platform).get("line-endings", "lf") for platform in platforms]
    report("", Activity("resolving the tool and fetching the corpora"))
    known = {} if plan.resolved_tools is None else plan.resolved_tools
    tools = [resolved_tool(plan, platform, known) for platform in platforms]
    corpora = {kind: fetch_corpora(plan.suite, plan.repositories, kind) for kind in set(line_endings)}
    report("", Finished("done"))
    runs = []
    for position, (platform, kind) in enumerate(zip(platforms, line_endings, strict=True)):
        run = PlatformRun(
            plan, platform, corpora[kind], tools[position], partial(report, platform.name), save
        )
        run.result.platform.position = position
        runs.append(run)
    return runs


def run_matrix(
    plan: Plan,
    platforms: Sequence[Platform],
    *,
    report: ProgressCallback = ignore_progress,
    save: Callable[[Result], None] = lambda _: None,
    earlier: Mapping[str, Result] | None = None,
) -> Outcome:
    """Runs the benchmark that `plan` describes on every platform, and returns their results in the same order.

    `save` is called with a result whenever it has grown. `earlier` holds results to resume, by platform name.
    """
    for name, count in Counter(platform.name.lower() for platform in platforms).items():
        if count > 1:
            raise InputError(
                f"The platform `{name}` is given {count} times.", "Give each a `name` of its own."
            )
    runs = _platform_runs(plan, platforms, report, save)
    for run, platform in zip(runs, platforms, strict=True):
        if earlier and platform.name in earlier:
            run.resume_from(earlier[platform.name])
    interrupted = _Scheduler(runs, timed=plan.profile.timed).run()
    return Outcome([run.result for run in runs], interrupted)


def run_once(plan: Plan, platform: Platform, report: ProgressCallback = ignore_progress) -> Result:
    outcome = run_matrix(plan, [platform], report=report)
    if outcome.interrupted:
        raise KeyboardInterrupt
    return outcome.results[0]


def run_side_by_side(plans: Sequence[Plan], platform: Platform) -> list[Result]:
    """Runs several benchmarks (`plans`) on one platform at the same time, and returns their results in order.

    None of them may measure times, since they would slow each other down.
    """
    assert not any(plan.profile.timed for plan in plans), "timed runs never share a machine"
    runs = [
        run for plan in plans for run in _platform_runs(plan, [platform], ignore_progress, lambda _: None)
    ]
    if _Scheduler(runs, timed=False).run():
        raise KeyboardInterrupt
    return [run.result for run in runs]
