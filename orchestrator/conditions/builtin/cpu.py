from orchestrator.conditions.base import Condition, Observation


class Cpu(Condition):
    """The instruction sets by which numerical libraries choose their routines, as a level of x86-64."""

    name, noun, rank = "cpu", "CPU features", 31
    pattern, accepted = "x86-64-v[234]", "x86-64-v2, x86-64-v3 or x86-64-v4"
    sweep, guesses = ("x86-64-v2",), ("x86-64-v3", "x86-64-v2")
    hint = 'Sort with a stable algorithm (numpy: kind="stable"), and round scores before comparing them.'
    advice = "Nothing is wrong on your side: the tool's answers depend on the instruction sets of the CPU."

    def _other_model(self, base: Observation, other: Observation) -> str | None:
        before, after = (side.result.environment.cpu for side in (base, other))
        return f"{before} -> {after}" if before and after and before != after else None

    def difference(self, base: Observation, other: Observation) -> str | None:
        return super().difference(base, other) or self._other_model(base, other)

    def is_unknown(self, seen: Observation, opposite: Observation) -> bool:
        """OpenBLAS and MKL go by the model too, so an equal level does not settle which routines ran."""
        own, theirs = self.values(seen, opposite)
        is_asked = self.name in seen.result.conditions
        return own is None or (own == theirs and not is_asked and bool(self._other_model(seen, opposite)))

    def is_worth_sweeping(self, value: str, seen: Observation) -> bool:
        found = self.observe(seen)
        return value < found if found else seen.result.environment.arch == "x86_64"

    def without_effect(self, value: str, seen: Observation) -> str | None:
        if seen.result.environment.observed and self.name not in seen.result.environment.observed:
            return "Where the experiments run, the CPU's features cannot be chosen."
        return super().without_effect(value, seen)
