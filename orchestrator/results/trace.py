"""The format of a trace: the programs, files and branches that a tool used on one repository. See docs/traces.md."""

from __future__ import annotations

from typing import Literal

import msgspec

from orchestrator import limits

TracedStep = Literal["index", "search"]
UseKind = Literal["program", "library", "file", "variable", "service"]
Outcome = Literal[
    "found", "missing", "unreadable", "set", "unset", "connected", "refused", "unreachable", "failing"
]


class Use(msgspec.Struct, omit_defaults=True, gc=False):
    """A program, library, file, variable or service that the tool used or looked for, and whether it was there.

    `steps` says whether that was in indexing or in searching. It is empty for a variable that the tool was given and
    was not seen to read. `is_background` marks what differs between any two systems, such as the C library.
    """

    kind: UseKind
    name: str
    outcome: Outcome
    steps: list[TracedStep] = []
    sha256: str | None = None
    version: str | None = None
    is_background: bool = False

    @property
    def is_available(self) -> bool:
        return self.outcome in ("found", "set", "connected")


class CodeRun(msgspec.Struct, omit_defaults=True, gc=False):
    """The code coverage of one of the tool's source files, while indexing or while searching.

    For Python, `branches` holds the branches that were taken. For Node, `not_run` holds the code that did not run.
    """

    file: str
    step: TracedStep
    sha256: str
    branches: str = ""
    not_run: str | None = None


class Trace(msgspec.Struct, omit_defaults=True, gc=False):
    """A record of what a tool used and which of its code ran.

    `watchers` names what observed it: `python 3.11`, `node 20`, `strace`. `unusable` is why it cannot be used.
    """

    watchers: list[str] = []
    uses: list[Use] = []
    code: list[CodeRun] = []
    unusable: str | None = None

    @property
    def unseen(self) -> str | None:
        """A sentence on what this trace cannot show, given the tracers that recorded it. None if it shows all."""
        if not self.watchers:
            return "It shows only the program that was started and the variables that it was given."
        if self.watchers == ["strace"]:
            return "It does not show which variables the tool read, nor its branches."
        if "strace" not in self.watchers:
            return "It does not show what compiled code did, nor the programs that the tool started."
        return None

    @property
    def excess(self) -> str | None:
        """Says which size limit this trace exceeds, as in "It has more than N entries.", or None if it is within all.

        A trace in someone else's result may be of any size.
        """
        texts = [*self.watchers, *(run.file for run in self.code)]
        texts += [text for use in self.uses for text in (use.name, use.version or "")]
        code_size = sum(len(run.branches) + len(run.not_run or "") for run in self.code)
        sizes = (
            (len(self.uses) + len(self.code), limits.TRACE_ENTRIES, "entries"),
            (max(map(len, texts), default=0), limits.TRACE_NAME_CHARACTERS, "characters in a name"),
            (code_size, limits.TRACE_CODE_CHARACTERS, "characters of branches"),
        )
        return next((f"It has more than {most:,} {what}." for size, most, what in sizes if size > most), None)

    @property
    def why_unusable(self) -> str | None:
        return (self.unusable and self.unusable[: limits.TRACE_NAME_CHARACTERS]) or self.excess
