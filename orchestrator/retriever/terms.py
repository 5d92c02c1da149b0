"""Turns identifiers, prose and queries into terms."""

from __future__ import annotations

import re

# Letters are spelled out as ranges: what `\w` matches grows with each Python's Unicode tables.
# U+2000 to U+303F is punctuation and symbols, and U+FFFD stands for a byte that was not UTF-8.
WORD = re.compile("[^\x00-\x2f\x3a-\x40\x5b-\x5e\x60\x7b-\xbf\u2000-\u303f\ufffd]+")
PART = re.compile("[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+|[^\x00-\x7f]+")


def split_terms(text: str) -> list[str]:
    """Split on camel and snake case; a compound also counts whole, so that an exact name ranks first."""
    terms: list[str] = []
    for word in WORD.findall(text):
        parts = [part.lower() for part in PART.findall(word)]
        terms.extend(singular(part) for part in parts)
        if len(parts) > 1:
            terms.append("".join(parts))
    return terms


def singular(word: str) -> str:
    """Strip an English plural, the only stemming that is done."""
    if len(word) <= 3 or not word.endswith("s") or word.endswith(("ss", "us", "is")):
        return word
    if word.endswith("ies"):
        return word[:-3] + "y"
    return word[:-2] if word.endswith(("sses", "shes", "xes")) else word[:-1]
