"""What a triage finding leaves open: as notes for the maintainer, and as questions for the reporter."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from orchestrator.render.triage_wording import listed, printed_like, row_name
from orchestrator.text import count_of
from orchestrator.triage.doubts import Doubt, DoubtKind
from orchestrator.triage.finding import Finding
from orchestrator.triage.measures import title_of
from orchestrator.triage.published import Cell
from orchestrator.triage.report import Statement

_NOTES: dict[DoubtKind, str] = {
    "screenshot": "Figures in a screenshot cannot be read.",
    "attachment": "The attached or linked file was not opened. Save it in a folder with the text, and give that.",
    "unread": "The figures in {text} could not be read.",
    "complaint": "No figure of the reporter's goes with {text}.",
    "copy": "This is a copy of the reference. If the reporter's own run printed it, say so with `--lines all`.",
    "measure": "Nothing says which metric {figure} is.",
    "row": "The reference has nothing to set {figure} against.",
    "which-row": "{figure} may be of more than one row.",
    "owner": "{figure} is not the reference's figure, and may or may not be the reporter's.",
}
# A prompt, a flag, a call or a setting, as in a pasted command or script.
_COMMAND = re.compile(r"\$ \w|\w --[a-z]|\w\.\w+\(|^\s*[a-z./][\w./-]+ .*(?: -\w+ |\w=[a-z/])")
_MOST_NAMED = 3


def _code(text: str) -> str:
    text = " ".join(text[:400].replace("`", "").split()).rstrip(".:;")
    return f"`{text if len(text) <= 100 else text[:97] + '...'}`"


def _figure(said: Statement) -> str:
    return _code(f"{title_of(said.measure)[:40]} {said.text}")


def _row_in(said: Statement) -> str:
    return " ".join(filter(None, (said.method, said.repo, said.query)))


def notes(finding: Finding) -> list[str]:
    """A sentence for the maintainer on each thing in a report that triage could not read for sure, with its line."""
    sentences = []
    for kind, said, _ in finding.doubts:
        figure = _figure(said) + f" for {_code(_row_in(said))}" * bool(_row_in(said))
        sentences.append(f"{said.place}: " + _NOTES[kind].format(text=_code(said.text), figure=figure))
    return list(dict.fromkeys(sentences))


def questions(finding: Finding) -> list[str]:
    """The questions for triage's reply, on what was unclear in the report.

    If its figures are already known to differ, only questions that could reveal a further difference are asked.
    """
    has_difference = any(run.has_differences for run in finding.runs)
    doubts = [doubt for doubt in finding.doubts if not has_difference or _may_be_a_difference(doubt)]
    asked = [_question(finding, kind, [d for d in doubts if d.kind == kind]) for kind in _kinds(doubts)]
    return [] if finding.report.is_solved else [question for question in asked if question]


def _may_be_a_difference(doubt: Doubt) -> bool:
    """Whether an unclear figure in a report could hide a difference from the reference.

    That is so if it may belong to another row, or misquotes the reference.
    """
    return bool(doubt.cells) and doubt.statement.guess != "owner"


def _kinds(doubts: Iterable[Doubt]) -> list[DoubtKind]:
    return list(dict.fromkeys(doubt.kind for doubt in doubts))


def _question(finding: Finding, kind: DoubtKind, doubts: list[Doubt]) -> str:
    """The question to ask a report's author about the unclear points (`doubts`) of one kind, such as unnamed metrics.

    Empty if no question is needed, because the reply asks for the full output of their run anyway.
    """
    said, has_rows = doubts[0].statement, any(finding.rows)
    figures = listed((_figure(doubt.statement) for doubt in doubts), _MOST_NAMED)
    is_or_are = "is" if len({_figure(doubt.statement) for doubt in doubts}) == 1 else "are"
    ours = [
        f"{row_name(cell.key)} (we publish {printed_like(cell.figure, said)})" for cell in doubts[0].cells
    ]
    if kind == "which-row":
        return f"Is {_figure(said)} for {' or for '.join(ours[: _MOST_NAMED + 1])}?"
    if kind == "owner" and ours:
        cell = doubts[0].cells[0]
        published = f"we publish {title_of(cell.measure)} {printed_like(cell.figure, said)}"
        where = "Is it from a run of yours, or where did you find it?"
        return f"For {row_name(cell.key)} {published}, and your report also has {_code(said.text)}. {where}"
    if kind in ("measure", "owner"):
        return f"Which metric {is_or_are} {figures}, and {'is it' if is_or_are == 'is' else 'are they'} from your run?"
    if kind == "row":
        rows = listed(finding.reference.table.repos, 8)
        names = listed((_code(name) for doubt in doubts if (name := _row_in(doubt.statement))), _MOST_NAMED)
        if names:
            return (
                f"We publish nothing under {names}. Is that one of our rows" + f" ({rows})" * bool(rows) + "?"
            )
        return f"Which of our rows {is_or_are} {figures} for" + f" ({rows})" * bool(rows) + "?"
    if kind == "unread":
        return f"Could you paste this part again, in full: {_code(said.text)}?"
    besides = {
        "screenshot": "Could you paste the figures in the image as text too?",
        "attachment": "Does the linked file have other figures? If so, could you paste them?",
        "complaint": "If other figures differ for you, could you paste those too?",
    }
    has_others = any(doubt.kind not in (*besides, "copy") for doubt in finding.doubts)
    return besides.get(kind, "") if has_rows or has_others else ""


def missing(finding: Finding) -> str:
    """A list, in words, of what the report leaves out and would help to explain a difference, such as its version."""
    stated = [run.run.stated for run in finding.runs] or [finding.report.stated]
    lines = (line for source in finding.report.lines.values() for line in source.values())
    has_command = any(_COMMAND.search(line[:400]) for line in lines)
    wanted = {
        "which version or commit you ran": not any(run.versions for run in stated),
        "which suite or split you used": not has_command and not any(run.suite_id for run in stated),
        "your command with its settings": not has_command,
        "your operating system": bool(finding.reference.stated.os) and not any(run.os for run in stated),
    }
    return listed((what for what, is_missing in wanted.items() if is_missing), 5)


def lookalikes(finding: Finding) -> list[str]:
    """Sentences on reported numbers that equal a published figure of another row, metric or release."""
    releases = Counter(cell.elsewhere for said, cell in finding.lookalikes.items() if said.is_reporters)
    many = {name: count for name, count in releases.items() if name and count > 1}
    sentences = [f"{count_of(count, 'figure')} of yours are those of {name}." for name, count in many.items()]
    single = ((said, cell) for said, cell in finding.lookalikes.items() if cell.elsewhere not in many)
    return [*sentences, *dict.fromkeys(_about_lookalikes(single))][:_MOST_NAMED]


def _about_lookalikes(lookalikes: Iterable[tuple[Statement, Cell]]) -> Iterator[str]:
    for said, cell in lookalikes:
        where = f"in {cell.elsewhere}" if cell.elsewhere else f"for {row_name(cell.key)}"
        given = f" for {_code(_row_in(said))}" * bool(_row_in(said))
        whose = "in your report" if said.is_reporters else "that you quote"
        ours = f"our {title_of(cell.measure)} {where}"
        yield f"The {_figure(said)} {whose}{given} equals {ours}. That may be a mix-up, or chance."
