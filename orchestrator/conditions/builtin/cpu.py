import re

from orchestrator.conditions.base import Condition, Observation
from orchestrator.results.model import Environment

# Windows gives a family and a model number, and Linux on Arm a part number. Elsewhere it is a brand name.
_NUMBERED = (re.compile(r"\bFamily \w+ Model \w+"), re.compile(r"^0x[0-9a-f]+$"))
_VENDORS = ("intel", "amd", "apple", "qualcomm")


def _spelling(name: str) -> str:
    return "".join(re.sub(r"\((r|tm)\)", "", name.lower()).split())


def _vendor(name: str) -> str | None:
    # Windows starts with the architecture, as in "AMD64 Family 6 ..., GenuineIntel".
    return next((vendor for vendor in _VENDORS if vendor in name.lower().rpartition(",")[2]), None)


def _are_different_processors(base: Environment, other: Environment) -> bool:
    """Whether the CPU names show two different processors.

    Systems name one processor in different styles, so unequal names alone do not show it.
    """
    if not base.cpu or not other.cpu or _spelling(base.cpu) == _spelling(other.cpu):
        return False
    if all(bool(kind.search(base.cpu)) == bool(kind.search(other.cpu)) for kind in _NUMBERED):
        return True
    vendors = {_vendor(base.cpu), _vendor(other.cpu)} - {None}
    return len(vendors) == 2 or base.arch != other.arch


class Cpu(Condition):
    """The CPU's instruction sets, as a level such as `x86-64-v3`. Numerical libraries choose their routines by it."""

    name, noun, rank = "cpu", "CPU features", 31
    pattern, accepted = "x86-64-v[234]", "x86-64-v2, x86-64-v3 or x86-64-v4"
    sweep, guesses = ("x86-64-v2",), ("x86-64-v3", "x86-64-v2")
    hint = 'Sort with a stable algorithm (numpy: kind="stable"), and round scores before comparing them.'
    advice = "Nothing is wrong on your side: the tool's answers depend on the instruction sets of the CPU."

    def difference(self, base: Observation, other: Observation) -> str | None:
        before, after = base.result.environment, other.result.environment
        models = f"{before.cpu} -> {after.cpu}" if _are_different_processors(before, after) else None
        return super().difference(base, other) or models

    def is_unknown(self, seen: Observation, opposite: Observation) -> bool:
        """Whether the CPU features of the run `seen` are uncertain, so experiments should try several levels.

        A level is a name such as `x86-64-v3`. It is uncertain if the run recorded none, or if it has the same level as
        the run `opposite` but another CPU model. OpenBLAS and MKL choose their routines by model too.
        """
        own, theirs = self.values(seen, opposite)
        is_asked = self.name in seen.result.conditions
        names = {side.result.environment.cpu for side in (seen, opposite)} - {None}
        return own is None or (own == theirs and not is_asked and len(names) == 2)

    def is_worth_sweeping(self, value: str, seen: Observation) -> bool:
        found = self.observe(seen)
        return value < found if found else seen.result.environment.arch == "x86_64"

    def without_effect(self, value: str, seen: Observation) -> str | None:
        if seen.result.environment.observed and self.name not in seen.result.environment.observed:
            return "Where the experiments run, the CPU's features cannot be chosen."
        return super().without_effect(value, seen)
