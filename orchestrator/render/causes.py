"""Why a row differs, in words: its causes, what the tool said, and the pointers at the top of a page."""

from __future__ import annotations

from collections.abc import Iterator

from orchestrator.compare.labels import base_label, pair_labels
from orchestrator.compare.model import CHANGED, Cause, Comparison, Row, Tried, gravity
from orchestrator.conditions.leads import LEAD_KINDS
from orchestrator.render.table import Code, Phrase
from orchestrator.text import count_of
from orchestrator.worker.messages import is_warning

_TRIED: dict[Tried, str] = {
    "reproduced": "reproduces the row, but is not proved",
    "inconclusive": "differs, but is not proved",
    "moved": "was tried, and moved the row, but did not reproduce it",
    "no-effect": "was tried, and did not reproduce the row",
}
# These causes are inferred from the answers. They are not conditions that differ between machines.
_SYMPTOMS = ("flaky", "float")
_SOURCES = {"stderr": "printed", "answer": "answered"}


def standing(cause: Cause) -> str:
    """How far a cause is proved, as the words that follow its name: "confirmed", "differs, but was not tested"."""
    if cause.proof != "consistent":
        return cause.proof.replace("-", " ")
    if cause.tried:
        return _TRIED[cause.tried]
    if cause.name == "tool-version":  # "Not tested" alone would read as if the version had not been measured.
        return "differs, but was not tested as the cause"
    return f"{'is suspected' if cause.name in _SYMPTOMS else 'differs'}, but was not tested"


def _describe_cause(cause: Cause) -> str:
    detail = "; ".join(filter(None, [cause.detail, cause.location]))
    return f"{cause.name} {standing(cause)}" + (f" ({detail})" if detail else "")


def cause_clauses(row: Row) -> list[str]:
    clauses = [_describe_cause(cause) for cause in row.causes if cause.proof != "ruled-out"]
    if ruled_out := [cause.name for cause in row.causes if cause.proof == "ruled-out"]:
        clauses.append(f"ruled out: {', '.join(dict.fromkeys(ruled_out))}")
    return [*clauses, *filter(None, [row.note])]


def warning_lines(row: Row, base: str = "the base", other: str = "") -> list[Phrase]:
    """A line for each warning that the tool gave for this row on only one of the two compared platforms.

    The warning's text is wrapped in `Code`, so it is never read as markup.
    """
    names = {"base": base, "other": other or row.platform}
    return [
        Phrase(f"Only on {names[warning.side]}, the tool {_SOURCES[warning.source]}: ", Code(warning.text))
        for warning in row.warnings
    ]


def _pointer(row: Row) -> str | None:
    """A clause on where to look for why a row differs, or None.

    It gives the line in the tool's code if one was located, or else a confirmed cause, or else the first suspect from a
    trace of what the tool used.
    """
    if located := next((cause for cause in row.causes if cause.location), None):
        return f"{located.name} is located: {'files are ' if located.where else ''}{located.location}"
    first = next(iter(row.causes), None)
    if first and first.proof == "confirmed" and first.name not in LEAD_KINDS and row.verdict in CHANGED:
        return f"the confirmed cause is {first.name}" + (f" ({first.detail})" if first.detail else "")
    if (
        first is None
        or first.name not in LEAD_KINDS
        or first.proof == "ruled-out"
        or first.tried == "no-effect"
    ):
        return None
    return f"the {'confirmed cause' if first.proof == 'confirmed' else 'first lead'} is that {first.detail}"


def pointers(comparison: Comparison) -> Iterator[Phrase]:
    """Yields up to two hints for the top of a summary on where to look first: a cause, and a warning by the tool.

    Each comes from the most serious row that has one.
    """
    rows = [row for row in comparison.rows if row.causes or row.warnings]
    rows.sort(key=lambda row: -gravity(row.verdict))
    labels = pair_labels(comparison)
    pointed = [(labels[row.platform], text) for row in rows if (text := _pointer(row))]
    if pointed:
        platform, text = pointed[0]
        yield Phrase(f"For {count_of(pointed.count(pointed[0]), 'row')} of {platform}, {text}.")
    if warned := next((row for row in rows if row.warnings and is_warning(row.warnings[0].text)), None):
        yield warning_lines(warned, base_label(comparison), labels[warned.platform])[0]
