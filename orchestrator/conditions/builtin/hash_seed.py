from orchestrator.conditions.base import Condition, Observation


class HashSeed(Condition):
    """Python's hash seed, which orders its sets."""

    name, noun, rank, is_reserved = "hash-seed", "hash seed", 22, True
    pattern, accepted, default, sweep = r"\d{1,9}", "a whole number of up to nine digits", "0", ("1",)
    hint = "Sort sets before iterating over them, and rank by nothing that comes from hash()."
    advice = "To get the published figures, set `PYTHONHASHSEED=0`."

    def observe(self, seen: Observation) -> str | None:
        seed = seen.result.environment.hash_seed
        return super().observe(seen) or (None if seed is None else str(seed))
