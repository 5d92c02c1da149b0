from orchestrator.conditions.base import Change, Condition, Observation
from orchestrator.redact import shown_path


class WalkOrder(Condition):
    """The order in which the file system lists a folder."""

    name, noun, rank, is_reserved = "walk-order", "walk order", 0, True
    pattern = r"native|sorted|reversed|ntfs|apfs|shuffle:-?\d+|recorded:.+"
    accepted = "sorted, reversed, ntfs, apfs, shuffle:SEED or recorded:RESULT_FILE"
    default, sweep = "native", ("sorted", "reversed", "ntfs", "apfs")
    hint = "Sort the hits by score, then by id or path."
    advice = (
        "Nothing is wrong on your side: the result depends on the order in which a file system lists a "
        "directory, which is the tool's to fix."
    )

    def observe(self, seen: Observation) -> str | None:
        walk = seen.repository.walk
        if walk is None or walk.listings is None:
            return None if walk is None or walk.order.startswith("recorded") else walk.order
        return "recorded:RESULT_FILE"

    def difference(self, base: Observation, other: Observation) -> str | None:
        walks = [(side.repository.walk, side.repository.file_system) for side in (base, other)]
        if len({walk.digest for walk, _ in walks if walk}) < 2:
            return None
        return " -> ".join(w.order if w.order != "other" else system or "other" for w, system in walks if w)

    def imitation(self, value: str | None, seen: Observation) -> Change | None:
        if value != "recorded:RESULT_FILE":
            return super().imitation(value, seen)
        walks, files = {r.id: r.walk for r in seen.result.repositories if r.walk}, seen.result.files
        return Change(self, f"recorded:{shown_path(files[0])}" if len(files) == 1 else value, walks)

    def is_worth_sweeping(self, value: str, seen: Observation) -> bool:
        return True

    def without_effect(self, value: str, seen: Observation) -> str | None:
        """Always None, meaning that the walk order was set as asked: the worker fails any run in which it was not."""
