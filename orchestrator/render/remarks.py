"""The notes under a page's figures: errors, simulated platforms, unstable timings and the like."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from orchestrator.compare.labels import LabelledResult, listed, names_by_fact
from orchestrator.render.savings import savings_remarks
from orchestrator.render.table import Code, Phrase, with_code
from orchestrator.render.timings import timings_of
from orchestrator.results.definition_hints import definition_hints
from orchestrator.results.model import Result
from orchestrator.results.trec import is_run_file
from orchestrator.results.vocabulary import HOW_TO_SUPPLY
from orchestrator.text import count_of

NO_RESULT = "No result arrived."
_MOST_OF_A_KIND = 10
_ERRORS_UNDER_A_FINDING = 2


def lacks_vocabulary(results: Sequence[Result]) -> bool:
    return any(r.has_measurements and r.usage.bytes is not None and r.tokenizer is None for r in results)


def first_few(remarks: Sequence[str], most: int, noun: str, where: str = "in the result file") -> list[str]:
    rest = len(remarks) - most
    return [
        *remarks[:most],
        *([f"{count_of(rest, f'more {noun} is', f'more {noun}s are')} {where}."] * (rest > 0)),
    ]


def _errors(result: Result, *, is_committed: bool = False) -> list[str]:
    errors: dict[str, str] = {result.error: result.error} if result.error else {}
    for repository in result.repositories:
        if repository.error:
            errors.setdefault(repository.error, f"{repository.id}: {repository.error}")
        for query in repository.queries:
            if query.error is not None and query.error not in errors:
                parts = (query.error,) if is_committed else with_code(query.error).parts
                errors[query.error] = Phrase(f"{repository.id} ", Code(query.id), ": ", *parts)
    return first_few(list(errors.values()), _MOST_OF_A_KIND, "error")


def _remarks_on(result: Result, *, is_committed: bool) -> list[str]:
    remarks = []
    if result.provisional:
        remarks.append(f"Provisional, not fit to publish: {' '.join(result.objections)}")
    if is_run_file(result) and result.quality is None:
        remarks.append("A TREC run has no metrics without its labels. Add --qrels FILE.")
    if result.platform.emulated:
        how = f" ({result.environment.emulation})" if result.environment.emulation else ""
        remarks.append(f"Emulated{how}: timings say nothing about real hardware.")
    if result.has_measurements or is_committed:  # Beside a failed run's error, this would read as its cause.
        reasons = dict.fromkeys(filter(None, (r.indexed.completeness_unknown for r in result.repositories)))
        remarks += [f"Whether the tool left files out is not known: {reason}" for reason in reasons]
    notes = [f"{repository.id}: {note}" for repository in result.repositories for note in repository.notes]
    return (
        remarks
        + _errors(result, is_committed=is_committed)
        + definition_hints(result)
        + first_few(notes, _MOST_OF_A_KIND, "note")
        + savings_remarks(result)
    )


def _simulations(named: Sequence[LabelledResult]) -> list[str]:
    imitated = [
        f"{name} has {', '.join(f'{key}={value}' for key, value in result.conditions.items())}"
        for name, result in named
        if result.conditions
    ]
    return (
        [Phrase(f"Simulated, not a measurement of another system: {'; '.join(imitated)}.")]
        if imitated
        else []
    )


def timing_remarks(named: Sequence[LabelledResult]) -> list[str]:
    timings = [(name, {step: t for step, t in timings_of(result).items() if t}) for name, result in named]
    every = [timed for _, steps in timings for timed in steps.values()]
    remarks: list[str] = []
    for name, steps in timings:
        if unstable := [f"{step} ±{timed.spread:.0%}" for step, timed in steps.items() if timed.is_unstable]:
            remedy = "Measure on an idle machine before quoting them."
            remarks.append(Phrase(f"{name}: Unstable timings ({', '.join(unstable)}). {remedy}"))
    if any(timed.spread is not None for timed in every):
        remarks.append("± is the standard deviation between repeats; a timing without it was not repeated.")
    elif every:
        remarks.append("Timings were not repeated; `--profile default` gives their spread.")
    return remarks


def _with_names(
    named: Sequence[LabelledResult], remarks_on: Callable[[Result], list[str]]
) -> dict[str, Phrase]:
    """Maps each remark to a line that starts with the names of the results that it holds for."""
    platforms_of = names_by_fact((name, remark) for name, result in named for remark in remarks_on(result))
    lines = {}
    for remark, names in platforms_of.items():
        who = "In every result" if len(names) == len(named) > 1 else listed(names, len(names))
        lines[remark] = Phrase(f"{who}: ", remark)
    return lines


def first_errors(named: Sequence[LabelledResult]) -> list[Phrase]:
    """The first errors of the results that failed, to show directly under the finding. `remarks` has all of them."""
    lines = _with_names(named, _errors)
    firsts = dict.fromkeys(error for _, result in named for error in _errors(result)[:1])
    return [lines[error] for error in firsts][:_ERRORS_UNDER_A_FINDING]


def remarks(
    named: Sequence[LabelledResult], absent: Sequence[str] = (), *, is_committed: bool = False
) -> list[str]:
    """The notes to show with these results, such as errors, or that a platform was emulated or simulated.

    A note that holds for several platforms is given once, with their names. Each platform in `absent` gets a note that
    it has no result.

    `is_committed` is for a table that users keep in a README, whose notes must stay as they were released.
    """
    found: list[str] = [Phrase(f"{name}: {NO_RESULT} See that job's log.") for name in absent]
    found += _with_names(named, partial(_remarks_on, is_committed=is_committed)).values()
    supply = [HOW_TO_SUPPLY] if lacks_vocabulary([result for _, result in named]) else []
    return found + _simulations(named) + supply
