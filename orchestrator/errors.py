"""Every error that a user can cause. Each carries its remedy and exit code, and `main` catches them once."""

from __future__ import annotations

import difflib
from collections.abc import Iterable

EXIT_OK = 0
EXIT_CHANGED = 1
EXIT_BAD_INPUT = 2
EXIT_NOT_COMPARABLE = 3
EXIT_INTERRUPTED = 130


class SamerunError(Exception):
    """An error for the user to read. `problem` and `remedy` are whole sentences."""

    exit_code = EXIT_BAD_INPUT

    def __init__(self, problem: str, remedy: str = "") -> None:
        super().__init__(f"{problem} {remedy}".strip())
        self.problem = problem
        self.remedy = remedy


class InputError(SamerunError):
    """A file or an argument that cannot be used."""


class PlatformError(SamerunError):
    """One platform cannot be measured. A matrix records it as that platform's result and goes on."""

    exit_code = EXIT_NOT_COMPARABLE


class RefusalError(SamerunError):
    """A measurement is not fit to be published or compared."""

    exit_code = EXIT_NOT_COMPARABLE


class Interrupted(KeyboardInterrupt):
    """Raised on Ctrl-C. `args` holds the result or comparison of what had been measured, which is saved."""


def suggest(word: str, known: Iterable[str]) -> str:
    """Advice for a mistyped `word`: "Did you mean ...?" with the nearest `known` name, or a list of them all."""
    choices = sorted(known)
    near = difflib.get_close_matches(word.lower(), choices, n=1)
    if near:
        return f"Did you mean `{near[0]}`?"
    return f"Use one of: {', '.join(choices)}." if choices else "There are none to choose from."
