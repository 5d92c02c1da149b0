"""`samerun verify`: whether a tool gives the same answers every time, and which conditions change them."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace

from orchestrator.compare.assessment import Assessment, assess_checks
from orchestrator.compare.causes import differs_by_rounding
from orchestrator.compare.checks import Check
from orchestrator.compare.evidence import DIFFERING, MAY_BE_TIES, conclude
from orchestrator.compare.finding import as_lines
from orchestrator.compare.gates import failed_gate
from orchestrator.compare.labels import listed
from orchestrator.compare.model import UNJUDGED, Cause, Comparison, Pair, Row, gravity
from orchestrator.compare.rows import compare_pair
from orchestrator.conditions.base import Change, Observation, compatible_groups
from orchestrator.conditions.differences import Difference
from orchestrator.conditions.registry import BUILTIN, WALK, sweep
from orchestrator.explain.cause_search import CauseSearch, Changes
from orchestrator.explain.flakiness import why_flaky
from orchestrator.explain.investigation import changes_with_effect
from orchestrator.explain.row_experiment import RowExperiment
from orchestrator.explain.runner import ExperimentRunner, Trial
from orchestrator.explain.statement import in_words, statement, walk_token_range
from orchestrator.results.model import Result
from orchestrator.results.payloads import pinned
from orchestrator.text import count_of

DEFAULT_REPEATS = 5
_CAP_HINT = "Sort the files before any cap or fusion of ranks, and report when a cap was reached."
_ROUNDING_HINT = "Only the last digits of scores moved: add their terms in a fixed order, or round them."
_PAYLOAD_HINT = "The hits stayed as they were: sort whatever else the answer lists or numbers."


@dataclass
class Sensitivity:
    """What `verify` found for one changed condition: the rows that it moved, alone or `together` with others.

    `obstacle` says why the condition could not be tested, if so.
    """

    change: Change
    command: str
    together: Changes = ()
    rows: list[Row] = field(default_factory=list)
    obstacle: str | None = None
    result: Result | None = None

    @property
    def hint(self) -> str:
        own, verdicts = self.change.condition, {row.verdict for row in self.rows}
        if not self.rows or own not in BUILTIN.values():
            return own.hint if self.rows else ""
        if all(map(differs_by_rounding, self.rows)):
            return _ROUNDING_HINT
        if self.change.key != WALK:
            return own.hint
        return (
            _CAP_HINT
            if "real-change" in verdicts
            else own.hint
            if verdicts & {*MAY_BE_TIES}
            else _PAYLOAD_HINT
        )


@dataclass
class Verification:
    """What `samerun verify` found.

    `repeats` holds, for each row, the two runs under equal conditions that differed most. Of the `runs`, `extra_runs`
    were not asked for with --repeats, but were needed for a proof.
    """

    repeats: Comparison
    runs: int
    gates: Collection[str] = ()
    sensitivities: list[Sensitivity] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    statement: str | None = None
    extra_runs: int = 0

    @property
    def unjudged(self) -> list[Row]:
        return [row for row in self.repeats.rows if row.verdict in UNJUDGED]

    @property
    def unsteady(self) -> list[Row]:
        return [row for row in self.repeats.rows if row.verdict in DIFFERING]

    @property
    def disagreements(self) -> list[Row]:
        """The rows whose hits, scores or stable tokens differed between repeated runs under the same conditions.

        If tokens were not counted, any change in the text of the tool's answer is included.
        """
        has_tokens = self.repeats.base.tokenizer is not None
        return [
            row
            for row in self.unsteady
            if row.verdict != "same-hits" or "score" in row.fields or row.real_tokens or not has_tokens
        ]

    def _checks(self) -> Iterator[Check]:
        """The checks that decide `verify`'s exit code.

        If a row differs only when a condition is changed, it fails a check only if --fail-on asks for that.
        """
        total = count_of(sum(1 for _ in self.repeats.rows), "query", "queries")
        if rows := self.disagreements:
            moved = listed(
                [name for row in rows for name in ["hits"] * (row.verdict != "same-hits") + row.fields]
            )
            text = (
                f"the tool is not deterministic: repeated runs differed in {len(rows):,} of {total} ({moved})"
            )
            yield Check("flaky", "failed", text, "flaky", rows)
            return
        if rows := self.unjudged:
            text = f"{len(rows):,} of {total} could not be compared, so the tool is not verified"
            yield Check("missing", "broke", text, "not verified")
            return
        rows = [*self.unsteady, *(row for sensitivity in self.sensitivities for row in sensitivity.rows)]
        for gate in dict.fromkeys(filter(None, (failed_gate(row, self.gates) for row in rows))):
            yield Check(gate, "failed", f"a change of conditions moves rows (--fail-on {gate})", gate)
        agreed = "hits"
        if any(query.payloads for _, query in self.repeats.base.rows()):
            agreed += " and stable tokens" if self.repeats.base.tokenizer else " and output"
        extra = f" ({self.runs - self.extra_runs} asked for, {self.extra_runs} more for proofs)"
        runs = count_of(self.runs, "run") + (extra if self.extra_runs else "")
        text = f"The tool's answers agreed in {runs}, with the same {agreed} for {total}"
        yield Check("repeats", "passed", text, f"agreed in {self.runs} runs")
        if not self.sensitivities:
            yield Check("conditions", "unchecked", "the conditions of other machines were not tried")
        elif untested := [
            sensitivity.change.key for sensitivity in self.sensitivities if sensitivity.obstacle
        ]:
            yield Check("conditions", "unchecked", f"{listed(untested)} could not be tried here")

    @property
    def assessment(self) -> Assessment:
        moving = dict.fromkeys(
            sensitivity.change.key for sensitivity in self.sensitivities if sensitivity.rows
        )
        remarks = [f"it is sensitive to {', '.join(moving)}"] if moving else []
        checks = list(self._checks())
        assessment = assess_checks(checks, self.gates, remarks)
        # Even if a gate failed, tell the reader that the repeats agreed.
        passed = [check.text for check in checks if check.state == "passed" and assessment.exit_code]
        return replace(assessment, details=[*as_lines(passed), *assessment.details])


class _Verifier:
    def __init__(self, runner: ExperimentRunner) -> None:
        self._runner = runner
        self._control: list[Change] = []
        self._noise: dict[tuple[str, str], set[str]] = {}
        self.notes: list[str] = []

    def _result(self, changes: Changes = (), attempt: int = 0) -> Result:
        setup = self._runner.setup(self._control, changes)
        return self._runner.result(
            [Trial(repository.id, setup, attempt) for repository in self._runner.plan.repositories]
        )

    def repeat(self, times: int) -> None:
        results = [self._result((), 0)]
        results += [self._result((), attempt) for attempt in range(1, times) if results[0].has_measurements]
        walks = [
            [repository.walk for repository in result.repositories] for result in results if result.is_whole
        ]
        if not self._control and any(walk != walks[0] for walk in walks):
            self.notes.append("This file system has no steady walk order, so `sorted` stood in for it.")
            self._control, self._runner.outcomes = [Change(BUILTIN[WALK], "sorted")], {}
            self.repeat(times)

    def repeats(self) -> tuple[Comparison, int]:
        """Compares every repeated run with the first one under the same conditions, to find flaky rows.

        Returns a comparison with each row's worst difference, and how often the whole suite ran with no condition
        changed.
        """
        runner, first = self._runner, self._result()
        rows = {(row.repo, row.query): row for row in compare_pair(first, first).rows}
        control, attempts = runner.setup(self._control), {0}
        for trial in [trial for trial in runner.outcomes if trial.attempt]:
            pair = compare_pair(runner.result([trial._replace(attempt=0)]), runner.result([trial]))
            attempts.update([trial.attempt] * (trial.setup == control))
            flaky = [Cause("flaky", "confirmed", command=runner.command(trial.setup))]
            for row in (
                pair.rows if trial.setup == control else (r for r in pair.rows if r.verdict in DIFFERING)
            ):
                if _gravity(row) > _gravity(rows[row.repo, row.query]):
                    rows[row.repo, row.query] = (
                        replace(row, causes=flaky) if row.verdict in DIFFERING else row
                    )
        self._noise = {key: set(row.fields) for key, row in rows.items() if row.verdict == "same-hits"}
        whole = [
            n for n in attempts if all(Trial(r.id, control, n) in runner.outcomes for r in first.repositories)
        ]
        return Comparison(first, [Pair(first.platform.name, first, list(rows.values()), [])]), len(whole)

    def _moved(self, changes: Changes) -> list[Row]:
        causes = {change.cause for change in changes}
        return [
            row
            for row in compare_pair(self._result(), self._result(changes), str(changes[0])).rows
            if not (
                row.verdict == "same-hits"
                and set(row.fields) <= self._noise.get((row.repo, row.query), set())
            )
            and not _is_echo(row, changes)
            and (row.verdict != "same" or any(cause.name in causes for cause in row.causes))
        ]

    def _proved(self, changes: Changes, rows: Sequence[Row]) -> list[Row]:
        """Repeats the runs with `changes` to confirm that they moved `rows`, and returns the rows with their causes.

        Rows that prove flaky are left out.
        """
        tried = [Difference(change.condition, str(change), change) for change in changes]
        searches = (CauseSearch(self._runner, (row.repo, row.query), self._control) for row in rows)
        # Drop the rows' suspected causes: only `changes` differ between these runs.
        plain = [row if row.verdict == "same" else replace(row, causes=[]) for row in rows]
        tests = [
            RowExperiment(row, search, tried, False).test for row, search in zip(plain, searches, strict=True)
        ]
        limit, tolerance = self._runner.comparer.limit, self._runner.comparer.tolerance
        found = zip(rows, self._runner.run_searches(tests) or (), strict=False)
        return [conclude(row, evidence, limit, tolerance) for row, evidence in found if not evidence.is_flaky]

    def _sensitivities(self, group: Changes) -> list[Sensitivity]:
        moving = changes_with_effect(
            group, lambda changes: not self._runner.flaky and bool(self._moved(changes))
        )
        found = []
        for change in group:
            made = next((changes for changes in moving if change in changes), None)
            rows = self._moved(made) if made else []
            command = self._runner.command(self._runner.setup(self._control, made or [change]))
            sensitivity = Sensitivity(change, command, tuple(c for c in made or () if c != change))
            sensitivity.rows = self._proved(made or (), [row for row in rows if row.verdict != "missing"])
            run = self._result(made or self._subset_without_effect(change, group))
            reasons = [row.reason for row in rows if row.verdict == "missing"]
            reasons += filter(
                None,
                (
                    change.condition.without_effect(change.value or "", Observation(run, r))
                    for r in run.repositories
                ),
            )
            sensitivity.obstacle, sensitivity.result = (
                next(iter(reasons), None),
                run if run.is_whole else None,
            )
            found.append(sensitivity)
        return found

    def _subset_without_effect(self, change: Change, group: Changes) -> Changes:
        """Returns the set of conditions, `change` among them, whose run showed that `change` moves no row.

        `verify` tries a whole `group` of conditions in one run, and halves it while rows move. This retraces those
        steps, so it makes no new run.
        """
        while len(group) > 1 and self._moved(group):
            half = len(group) // 2
            group = group[:half] if change in group[:half] else group[half:]
        return group

    def sweep(self, changes: Sequence[Change]) -> list[Sensitivity]:
        first = self._result()
        seen = [Observation(first, repository) for repository in first.repositories]
        changes = [
            c
            for c in changes
            if any(c.condition.is_worth_sweeping(c.value or "", observation) for observation in seen)
        ]
        found = [
            sensitivity
            for c in changes
            if c.key == WALK and not self._runner.flaky
            for sensitivity in self._sensitivities((c,))
        ]
        # A tool that sorts by itself may stop doing so under another condition, such as the absence of git.
        calm = [
            sensitivity.change
            for sensitivity in found[1:2]
            if not any(sensitivity.rows or sensitivity.obstacle for sensitivity in found)
        ]
        for group in compatible_groups([change for change in changes if change.key != WALK]):
            if not self._runner.flaky:
                found += [
                    sensitivity
                    for sensitivity in self._sensitivities((*calm, *group))
                    if sensitivity.rows or sensitivity.change not in calm
                ]
        return found


def _is_echo(row: Row, changes: Changes) -> bool:
    """Whether a row differs only because the tool printed back the changed input, such as a file name's spelling."""
    if row.verdict != "same-hits" or row.base is None or row.other is None:
        return False
    before, after = ([pinned(payload) for payload in side.payloads] for side in (row.base, row.other))
    rules = (change.condition.without_echo for change in changes)
    return before != after and any([*map(rule, before)] == [*map(rule, after)] for rule in rules)


def _explain_flakiness(runner: ExperimentRunner, verification: Verification) -> None:
    causes, note = why_flaky(runner, runner.flaky)
    (pair,) = verification.repeats.pairs
    pair.rows = [
        replace(row, causes=[*row.causes, *causes.get((row.repo, row.query), ())]) for row in pair.rows
    ]
    not_swept = "What would move it on another machine cannot be told until it repeats on this one."
    verification.notes.append(f"{note} {not_swept}".strip())


def _gravity(row: Row) -> tuple[bool, int, bool, bool]:
    """A sort key that is higher the more seriously a repeated run's row differs from the first run's.

    A changed answer sorts above a query that failed, because only a changed answer proves that the tool is flaky.
    """
    # Later repeats keep no list past the limit, so their ties are `undetermined` and add nothing to a known tie.
    lacks_list = row.verdict == "undetermined" and row.other is not None and row.other.ranking is None
    moves_figures = bool(row.real_tokens or "score" in row.fields)
    return (
        row.verdict in DIFFERING,
        gravity("tie-break" if lacks_list else row.verdict),
        not lacks_list,
        moves_figures,
    )


def _conclude(verification: Verification) -> None:
    first, swept = verification.repeats.base, verification.sensitivities
    walked = [
        first,
        *(
            sensitivity.result
            for sensitivity in swept
            if sensitivity.change.key == WALK and sensitivity.result and not sensitivity.together
        ),
    ]
    if len(totals := [total for result in walked if (total := result.usage.stable_tokens) is not None]) > 1:
        verification.notes.append(walk_token_range(totals))
    moving = [sensitivity for sensitivity in swept if any(row.verdict != "same" for row in sensitivity.rows)]
    unsettled = {
        sensitivity.change.key for sensitivity in swept if sensitivity in moving or sensitivity.obstacle
    }
    where = f"in {count_of(verification.runs, 'run')} on {first.platform.label}"
    if steady := [sensitivity.change for sensitivity in swept if sensitivity.change.key not in unsettled]:
        where += f" and under imitated changes of {in_words(steady)}"
    results = [sensitivity.result for sensitivity in moving if sensitivity.result]
    verification.statement = statement(first, where, [sensitivity.change for sensitivity in moving], results)


def verify(
    runner: ExperimentRunner, *, repeats: int, with_sweep: bool, gates: Collection[str] = ()
) -> Verification:
    verifier, changes = _Verifier(runner), sweep(runner.plan.tool) if with_sweep else []
    then = f", and under up to {count_of(len(changes), 'condition')}, repeating what moves" if changes else ""
    runner.say(f"Plan: run the suite {count_of(repeats, 'time')} on {runner.platform.name}{then}.")
    # Each walk order has a run of its own, and the other changes share a few.
    runs = repeats + sum(change.key == WALK for change in changes) + len(list(compatible_groups(changes)))
    runner.pace.total = runs * len(runner.plan.repositories)
    # Keep some repeats until the conditions have been tried, or answers that drift over time would be blamed on them.
    verifier.repeat(max(2, repeats - 2) if changes else repeats)
    verification, swept = Verification(*verifier.repeats()), []
    if changes and not verification.unjudged:
        swept = verifier.sweep(changes)
        verifier.repeat(repeats)
        verification = Verification(*verifier.repeats())
    verification.gates, verification.notes = gates, verifier.notes
    verification.extra_runs = max(0, verification.runs - repeats)
    if changes and runner.flaky:
        _explain_flakiness(runner, verification)
    verification.sensitivities = [] if runner.flaky else swept
    if not verification.disagreements and not verification.unjudged:
        _conclude(verification)
    return verification
