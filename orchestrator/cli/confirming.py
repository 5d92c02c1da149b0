"""Asks the maintainer, on a terminal, whether a report was read correctly."""

from __future__ import annotations

import sys

from orchestrator.commands.triage_answers import Answers, Reading
from orchestrator.errors import InputError
from orchestrator.render.escape import visible
from orchestrator.triage.measures import title_of
from orchestrator.triage.report import Statement

_HELP = """\
To correct a line, type its number and a word: theirs, ours, skip, total, a row or a metric.
`7 ours` changes all of line 7, `7.2 MRR` its second figure, and `3-5 skip` three lines."""
_PROMPT = "Are these the reporter's figures, and all of them? [Y]es, [n]ot sure, or a correction: "
_SHORT = {"t": "theirs", "o": "ours", "s": "skip"}


def can_ask() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty() and sys.stderr.isatty()


def ask(reading: Reading, given: Answers) -> Answers:
    """Shows the maintainer the figures that triage read from a report, and takes corrections on the terminal.

    Returns the resulting values of --lines and --read if the maintainer accepts them, or else `given`.
    """
    answers = given._replace(lines=reading.proposed_lines())
    if not reading.figures(answers):
        return given
    _show(reading, answers)
    while True:
        sys.stderr.write(_PROMPT)
        sys.stderr.flush()
        typed = sys.stdin.readline()
        if not typed or typed.strip().lower() in ("n", "no", "q"):
            _say("Not confirmed.\n")
            return given
        if typed.strip().lower() in ("", "y", "yes"):
            _say(f"To repeat these answers, add: {answers.flags}\n")
            return answers
        where, _, what = typed.strip().replace("=", " ", 1).partition(" ")
        corrected = answers._replace(
            read=[*answers.read, f"{where}={_SHORT.get(what.strip(), what.strip())}"]
        )
        try:
            _show(reading, corrected)
            answers = corrected
        except InputError as error:
            _say(f"{error.problem} {error.remedy}")


def _show(reading: Reading, answers: Answers) -> None:
    for name, figures in reading.figures(answers).items():
        _say(f"{name:>5}  {reading.report.line_of(figures[0]).strip()[:110]}")
        for number, said in enumerate(figures, start=1):
            _say(f"{'':7}{f'{name}.{number}':<9}{_described(said)}")
    for said in reading.remarks[:5]:
        _say(f"Accepting sets aside the {said.remark} in {said.place}.")
    _say(_HELP)


def _described(said: Statement) -> str:
    row = " ".join(filter(None, (said.method, said.repo, said.query))) or "total"
    whose = "theirs" if said.is_reporters else "not theirs"
    measure = title_of(said.measure) if said.measure and said.guess != "measure" else "?"
    return f"{said.text[:20]:<10} {whose:<11} {'?' if said.guess == 'row' else row[:60]:<24} {measure}"


def _say(text: str) -> None:
    sys.stderr.write("".join(f"{visible(line)}\n" for line in text.split("\n")))
