"""Computes the bar charts of timings and tokens in the HTML report."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from orchestrator.compare.labels import LabelledResult, marks_of, tool_labels
from orchestrator.render.savings import Saving
from orchestrator.render.timings import STEPS, MeanTime, timings_of
from orchestrator.results.content import gives_only_places
from orchestrator.results.model import Result, Usage

_MOST_REPOSITORIES = 8
_CHARACTERS_PER_LINE = 44


@dataclass(frozen=True)
class Bar:
    """One bar of a chart. `length` and the ends of its error bar, `whisker`, are per cent of the chart's width.

    `kind` is a CSS class.
    """

    label: str
    value: str
    length: float
    kind: str
    whisker: tuple[float, float] | None = None
    marks: Sequence[str] = ()

    @property
    def short_label(self) -> str:
        """The label, shortened to fit beside the value. Marks such as "(simulated)" are never cut."""
        room = _CHARACTERS_PER_LINE - len(self.value)
        if len(self.label) <= room:
            return self.label
        marks = "".join(f" ({mark})" for mark in self.marks)
        return f"{self.label[: max(6, room - len(marks) - 1)].partition(' (')[0]}…{marks}"


@dataclass(frozen=True)
class Panel:
    title: str
    bars: list[Bar]
    caption: str = ""


def _share(value: float, longest: float) -> float:
    return round(100 * max(value, 0) / longest, 2) if longest > 0 else 0


def _timing_bar(name: str, result: Result, time: MeanTime, longest: float) -> Bar:
    value = f"{time}{', unstable' if time.is_unstable else ''}"
    whisker = None
    if time.deviation is not None:
        whisker = _share(time.mean - time.deviation, longest), _share(time.mean + time.deviation, longest)
    # An emulated timing says so in its value.
    marks = [mark for mark, applies in marks_of(result).items() if applies and mark != "emulated"]
    return Bar(
        name, value, _share(time.mean, longest), "emulated" if time.emulated else "tool", whisker, marks
    )


def timing_panels(named: Sequence[LabelledResult]) -> list[Panel]:
    timings = [(name, result, timings_of(result)) for name, result in named]
    panels = []
    for step in STEPS:
        if timed := [(name, result, time) for name, result, steps in timings if (time := steps[step])]:
            longest = max(time.mean + (time.deviation or 0) for _, _, time in timed)
            panels.append(Panel(step.capitalize(), [_timing_bar(*bar, longest) for bar in timed]))
    return panels


def _token_panel(title: str, tool: str, usage: Usage) -> list[Panel]:
    if usage.tokens is None or not usage.grep_tokens or usage.read_all_tokens is None:
        return []
    counts = [
        (tool, usage.tokens, "tool"),
        ("grep-top-3", usage.grep_tokens, "baseline"),
        ("read-all (ceiling)", usage.read_all_tokens, "ceiling"),
    ]
    longest = max(count for _, count, _ in counts)
    bars = [Bar(label, f"{count:,}", _share(count, longest), kind) for label, count, kind in counts]
    return [Panel(title, bars, f"{Saving.of(usage.tokens, usage.grep_tokens)} than grep-top-3")]


def token_panels(named: Sequence[LabelledResult]) -> list[Panel]:
    """Bar charts of a tool's tokens beside two baselines: reading the files that grep finds, and reading all files.

    There is one for each tool's total and, for a single tool with a few repositories, one for each repository.
    """
    counted = [
        labelled
        for labelled in named
        if labelled.result.usage.grep_tokens and not gives_only_places(labelled.result)
    ]
    firsts: dict[str, LabelledResult] = {}
    for tool, labelled in zip(tool_labels([result for _, result in counted]), counted, strict=True):
        firsts.setdefault(tool, labelled)
    panels = []
    for tool, (name, result) in firsts.items():
        panels += _token_panel(f"Total: {name}", tool, result.usage)
        if len(firsts) == 1 and 1 < len(result.repositories) <= _MOST_REPOSITORIES:
            panels += [panel for r in result.repositories for panel in _token_panel(r.id, tool, r.usage)]
    return panels
