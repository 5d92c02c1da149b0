"""Fits a command's finding into one short sentence. What does not fit follows on lines of its own."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from orchestrator.compare.checks import Check
from orchestrator.compare.labels import listed

MOST_WORDS = 35
MOST_WORDS_OF_NAMES = 7


def _fits(*clauses: str) -> bool:
    return sum(len(clause.split()) for clause in clauses) <= MOST_WORDS


def few_names(names: Sequence[str]) -> str:
    """Lists as many of the names as fit in a one-sentence finding, and counts the rest: "a, b and 3 more"."""
    lists = (listed(names, most) for most in (4, 2))
    return next((text for text in lists if len(text.split()) <= MOST_WORDS_OF_NAMES), listed(names, 1))


def as_lines(clauses: Iterable[str], names: Sequence[str] = ()) -> list[str]:
    """Turns each distinct clause into a sentence, with a capital and a full stop.

    A clause that begins with one of the platforms' `names` keeps its case.
    """
    return [
        f"{clause if clause.startswith(tuple(names)) else clause[:1].upper() + clause[1:]}."
        for clause in dict.fromkeys(clauses)
    ]


def compose(
    lead: str, remarks: Sequence[str], unchecked: Sequence[Check], *, is_about_unchecked: bool = True
) -> tuple[str, list[str]]:
    """Builds the finding from the main clause `lead` and as many `remarks` as fit in its word limit.

    Returns the sentence and the clauses left over. The sentence always names the `unchecked` checks. It says why they
    were not made only if `is_about_unchecked`, so that they do not draw the eye from a failure.
    """
    names = [check.name.replace("-", " ") for check in unchecked]
    mention = [f"not checked: {listed(names, 2)}"] if unchecked else []
    clauses = [lead]
    left_over: list[str] = []
    for remark in remarks:
        (clauses if _fits(*clauses, remark, *mention) else left_over).append(remark)
    in_full = [check.text for check in unchecked]
    if is_about_unchecked and _fits(*clauses, *in_full):
        return f"{'; '.join([*clauses, *in_full])}.", left_over
    return f"{'; '.join([*clauses, *mention])}.", [*left_over, *in_full]
