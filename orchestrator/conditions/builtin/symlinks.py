from orchestrator.conditions.base import Condition, Observation


class Symlinks(Condition):
    """Whether the corpus's symbolic links are real, or text files that hold the target, as git makes on Windows."""

    name, noun, rank, is_reserved = "symlinks", "handling of symlinks", 25, True
    pattern, accepted, default, sweep = "links|text", "links or text", "links", ("text",)
    hint = "Skip symlinks, and the one-line files that git leaves in their place on Windows."
    advice = "To get the published figures, clone with symbolic links: `git clone -c core.symlinks=true`."

    def observe(self, seen: Observation) -> str | None:
        return seen.repository.symlinks

    def is_worth_sweeping(self, value: str, seen: Observation) -> bool:
        return self.observe(seen) == "links"
