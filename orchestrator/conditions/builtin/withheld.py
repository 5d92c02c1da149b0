from __future__ import annotations

from collections.abc import Iterable, Sequence

from orchestrator.conditions.base import Condition
from orchestrator.results.model import Result

# By kind, the value that takes the thing away and the one that gives it.
VALUES = {
    "program": ("absent", "present"),
    "file": ("absent", "present"),
    "service": ("refused", "reachable"),
    "variable": ("unset", "set"),
}
_REMEDIES = {
    "program": "install the same programs",
    "file": "give both machines the same file",
    "service": "have the service running",
    "variable": "set the same variables",
}


class Withheld(Condition):
    """The condition that hides a program, file, service or environment variable from the tool.

    It is named `KIND:NAME`, such as `program:ctags`, after something that a trace saw the tool use. The code that hides
    it is in `worker/withholding.py`.
    """

    cause, tried, rank, is_optional, is_intrusive = "", "", 15, True, True

    def __init__(self, kind: str = "program", thing: str = "NAME") -> None:
        self.name, self.noun = f"{kind}:{thing}", f"{kind} {thing}"
        self.cause = self.tried = kind
        self.pattern, self.accepted = "|".join(VALUES[kind]), " or ".join(VALUES[kind])
        # Only a variable can be given to a tool that does not have it.
        self.default = None if kind == "variable" else VALUES[kind][1]
        self.hint = f"Stop with an error when the {self.noun} is not as expected, or say so in the answer."
        self.advice = f"To get the published figures, {_REMEDIES[kind]}: the tool depends on the {self.noun}."

    def expand(self, results: Sequence[Result], names: Iterable[str]) -> Iterable[Condition]:
        named = (name.partition(":") for name in names)
        return [Withheld(kind, thing) for kind, _, thing in named if kind in VALUES and thing]
