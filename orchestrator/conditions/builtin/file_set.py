from orchestrator.conditions.base import Condition, Observation


class FileSet(Condition):
    """Which files the tool indexed. This condition is only compared and never set, as it follows from others."""

    name, noun, rank, is_varied = "file-set", "indexed files", 90, False

    def difference(self, base: Observation, other: Observation) -> str | None:
        ours, theirs = base.repository.indexed, other.repository.indexed
        if ours.files is not None and theirs.files is not None:
            differing = set(ours.files) ^ set(theirs.files)
            return f"{len(differing):,} files differ, such as {min(differing)}" if differing else None
        counts = ours.file_count, theirs.file_count
        return None if None in counts or counts[0] == counts[1] else f"{counts[0]} -> {counts[1]}"

    def observe(self, seen: Observation) -> None:
        return None
