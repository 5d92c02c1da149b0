from contextlib import suppress
from datetime import date, timedelta

from orchestrator.conditions.base import Condition, Observation


class Date(Condition):
    """The day, in UTC, that the tool's clock shows."""

    name, noun, rank, is_intrusive = "date", "date", 80, True
    pattern, accepted = (
        r"(19[7-9]|2\d\d)\d-\d\d-\d\d|[+-]\d{1,4}",
        "a day such as 2026-01-31, or days from today: +30",
    )
    sweep, guesses = ("+400",), ()
    hint = "Measure age from the newest commit, not from the clock."
    advice = "Nothing is wrong on your side: the tool's answers depend on the day on which it runs."

    def accepts(self, value: str) -> bool:
        with suppress(ValueError):
            return super().accepts(value) and (value[0] in "+-" or bool(date.fromisoformat(value)))
        return False

    def observe(self, seen: Observation) -> str | None:
        return super().observe(seen) or (seen.result.created_at or "")[:10] or None

    def without_effect(self, value: str, seen: Observation) -> str | None:
        found, today = self.observe(seen), (seen.result.created_at or "")[:10]
        if value[0] in "+-" and today:
            # The run may have passed midnight.
            days = [str(date.fromisoformat(today) + timedelta(int(value) + late)) for late in (0, 1)]
        else:
            days = [value]
        if found is None or found in days:
            return None
        return "Where the experiments run, the tool's clock cannot be set: that takes a Python tool, or libfaketime."
