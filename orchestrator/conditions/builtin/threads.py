from orchestrator.conditions.base import Condition, Observation


class Threads(Condition):
    """How many cores the tool may use."""

    name, noun, rank, is_intrusive = "threads", "number of cores", 30, True
    pattern, accepted = r"[1-9][0-9]{0,3}", "a number of cores from 1 to 9999"
    sweep, steadying = ("1",), "1"
    hint = "Sort what threads return before using it, and split the work in a way that ignores the number of cores."
    advice = "Nothing is wrong on your side: the tool's answers depend on how many cores it may use."

    def _usable(self, seen: Observation) -> int | None:
        environment = seen.result.environment
        allowed = environment.observed.get(self.name, "")
        return min(
            filter(None, [allowed.isdecimal() and int(allowed[:9]), environment.cpu_count]), default=None
        )

    def observe(self, seen: Observation) -> str | None:
        usable = self._usable(seen)
        return seen.result.conditions.get(self.name) or (None if usable is None else str(usable))

    def without_effect(self, value: str, seen: Observation) -> str | None:
        usable = self._usable(seen)
        return (
            None
            if usable in (None, int(value))
            else f"Where the experiments run, the tool has {usable} cores."
        )
