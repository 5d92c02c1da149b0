from orchestrator.conditions.base import Condition, Observation


class Collation(Condition):
    """The locale by which text is sorted."""

    name, noun, rank = "locale", "collation", 32
    pattern, accepted = r"C|[a-z]{2,3}_[A-Z]{2}\.(UTF|utf)-?8", "C, or a locale such as en_US.UTF-8"
    default, sweep, masks = "C", ("en_US.UTF-8",), ("encoding",)
    hint = "Compare paths by code point: no `localeCompare` or `strcoll`, and LC_ALL=C for `sort`."
    advice = "To get the published figures, run with `LC_COLLATE=C`."

    def observe(self, seen: Observation) -> str | None:
        """The locale that the run sorted by, if known.

        On macOS and Windows no variable shows it, so it is None there unless the run set this condition.
        """
        is_known = seen.result.environment.os in ("linux", None) or self.name in seen.result.conditions
        return super().observe(seen) if is_known else None
