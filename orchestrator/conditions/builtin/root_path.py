from orchestrator.conditions.base import Condition, Observation


class RootPath(Condition):
    """The condition for the path at which the corpus is checked out: its length, or the name of a folder in it.

    Reports name this cause `paths`, the name that they also use for Windows' path separators.
    """

    name, cause, noun, rank = "root-path", "paths", "root path", 24
    pattern, accepted = r"\d{1,3}|[^\W\d][\w .-]*\w", "a length in characters, or the name of a folder"
    sweep, is_optional, is_reserved = ("120",), True, True
    hint = "Keep the root's path out of scores and answers: use relative paths."
    advice = (
        "Nothing is wrong on your side: the tool's answers depend on where the repository is checked out."
    )

    def values(self, base: Observation, other: Observation) -> tuple[str | None, str | None]:
        """The `root-path` value that each side's run asked for, or else the lengths of their checkout paths.

        The lengths are used if neither asked and they differ, as they can between systems.
        """
        asked = super().values(base, other)
        before, after = (side.repository.root_length or 0 for side in (base, other))
        differs = before != after and min(before, after) > 0 and max(before, after) < 1000
        return (str(before), str(after)) if differs and not any(asked) else asked

    def without_effect(self, value: str, seen: Observation) -> str | None:
        if value.isdigit() and (seen.repository.root_length or 0) > int(value):
            return f"Where the experiments run, the root cannot be as short as {value} characters."
        return None
