from orchestrator.conditions.base import Condition, Observation


class Git(Condition):
    """Whether the tool finds git on its PATH."""

    name, noun, rank, is_reserved = "git", "presence of git", 21, True
    pattern, accepted, default, sweep = "present|absent", "present or absent", "present", ("absent",)
    hint = "Choose files and build answers in the same way with and without git, or stop when it is absent."
    advice = "To get the published figures, have git on the PATH while the tool runs."

    def observe(self, seen: Observation) -> str | None:
        return {True: "present", False: "absent", None: None}[seen.result.environment.git]
