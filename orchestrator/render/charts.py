"""The bars of the charts, as shares of a panel's width."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from orchestrator.compare.labels import LabelledResult, tool_labels
from orchestrator.render.savings import Saving
from orchestrator.render.timings import STEPS, timings_of
from orchestrator.results.model import Usage

_MOST_REPOSITORIES = 8
_CHARACTERS_PER_LINE = 44
_MARKS = ("simulated", "emulated", "provisional")


@dataclass(frozen=True)
class Bar:
    """`length` and `whisker` are in per cent. `kind` is a class of the style sheet."""

    label: str
    value: str
    length: float
    kind: str
    whisker: tuple[float, float] | None = None

    @property
    def short_label(self) -> str:
        """What fits beside the value. The words that say it is not the real thing are never cut."""
        room = _CHARACTERS_PER_LINE - len(self.value)
        if len(self.label) <= room:
            return self.label
        marks = "".join(f" ({mark})" for mark in _MARKS if mark in self.label and mark not in self.value)
        return f"{self.label[: max(6, room - len(marks) - 1)].partition(' (')[0]}…{marks}"


@dataclass(frozen=True)
class Panel:
    title: str
    bars: list[Bar]
    caption: str = ""


def _share(value: float, longest: float) -> float:
    return round(100 * max(value, 0) / longest, 2) if longest > 0 else 0


def timing_panels(named: Sequence[LabelledResult]) -> list[Panel]:
    timings = [(name, timings_of(result)) for name, result in named]
    panels = []
    for step in STEPS:
        timed = [(name, each) for name, steps in timings if (each := steps[step])]
        longest = max((each.mean + (each.deviation or 0) for _, each in timed), default=0)
        bars = [
            Bar(
                name,
                f"{each}{', unstable' if each.is_unstable else ''}",
                _share(each.mean, longest),
                "emulated" if each.emulated else "tool",
                None
                if each.deviation is None
                else (
                    _share(each.mean - each.deviation, longest),
                    _share(each.mean + each.deviation, longest),
                ),
            )
            for name, each in timed
        ]
        panels += [Panel(step.capitalize(), bars)] if bars else []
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
    """Each tool's total on the first platform that has one; for a single tool, its repositories too."""
    counted = [each for each in named if each.result.usage.grep_tokens]
    firsts: dict[str, LabelledResult] = {}
    for tool, each in zip(tool_labels([result for _, result in counted]), counted, strict=True):
        firsts.setdefault(tool, each)
    panels = []
    for tool, (name, result) in firsts.items():
        panels += _token_panel(f"Total: {name}", tool, result.usage)
        if len(firsts) == 1 and 1 < len(result.repositories) <= _MOST_REPOSITORIES:
            panels += [panel for r in result.repositories for panel in _token_panel(r.id, tool, r.usage)]
    return panels
