from orchestrator.conditions.base import Condition, Observation

_LARGEST_SEED = 2**32 - 1


class HashSeed(Condition):
    """Python's hash seed, which orders its sets."""

    name, noun, rank, is_reserved = "hash-seed", "hash seed", 22, True
    pattern, accepted = "[0-9]{1,10}", f"a whole number from 0 to {_LARGEST_SEED}"
    default, sweep = "0", ("1",)
    hint = (
        "That seed is PYTHONHASHSEED, which orders Python's sets. "
        "Sort sets before iterating over them, and rank by nothing that comes from hash()."
    )
    advice = "To get the published figures, set `PYTHONHASHSEED=0`."

    def accepts(self, value: str) -> bool:
        return super().accepts(value) and int(value) <= _LARGEST_SEED

    def observe(self, seen: Observation) -> str | None:
        seed = seen.result.environment.hash_seed
        return super().observe(seen) or (None if seed is None else str(seed))
