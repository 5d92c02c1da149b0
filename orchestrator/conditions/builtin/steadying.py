"""Conditions that fix a tool's clock or randomness. They are set only to find out why a tool is flaky."""

from orchestrator.conditions.base import Condition, Observation


def _why_not_steadied(found: str | None, value: str, noun: str) -> str | None:
    return None if found in (None, value) else f"The {noun} can be steadied only in Python and Node."


class Clock(Condition):
    """The condition that fakes the tool's clock: work takes no time, and every process starts at the same moment."""

    name, noun, rank, is_optional, is_intrusive = "clock", "clock", 81, True, True
    pattern = accepted = steadying = "steady"
    hint = "Limit work by a count and not by a deadline, and take no seed or order from the time."
    advice = "Nothing is wrong on your side: the tool's answers depend on the time that it reads."

    def without_effect(self, value: str, seen: Observation) -> str | None:
        return _why_not_steadied(self.observe(seen), value, self.noun)


class Random(Condition):
    """The condition that fixes the seed of all the random numbers that the tool draws."""

    name, noun, rank, is_optional, is_intrusive = "random", "source of randomness", 82, True, True
    pattern, accepted, steadying = "[0-9]{1,9}", "a seed: a whole number of up to nine digits", "1"
    hint = "Give every random generator a fixed seed, and break ties by path and not by a random id."
    advice = "Nothing is wrong on your side: the tool's answers depend on random numbers."

    def without_effect(self, value: str, seen: Observation) -> str | None:
        return _why_not_steadied(self.observe(seen), value, self.noun)
