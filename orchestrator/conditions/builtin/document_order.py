from orchestrator.conditions.base import Condition, Observation
from orchestrator.worker.document_order import AS_IN_THE_FILE


class DocumentOrder(Condition):
    """The order in which the documents of a BEIR data set's `corpus.jsonl` are given to the tool.

    It breaks ties as walk order does among files.
    """

    name, noun, rank = "document-order", "document order", 1
    pattern, accepted = r"file|reversed|shuffle:-?\d{1,18}", "file, reversed or shuffle:SEED"
    default, sweep = AS_IN_THE_FILE, ("reversed", "shuffle:1")
    hint = "Sort the hits by score, then by the document's id."
    advice = "To get the published figures, index the documents in the order of `corpus.jsonl`."

    def observe(self, seen: Observation) -> str | None:
        """The order in which the run gave the tool its documents, such as `reversed`; None if the corpus is files."""
        return seen.repository.observed.get(self.name)

    def is_unknown(self, seen: Observation, opposite: Observation) -> bool:
        return self.observe(seen) is None and self.observe(opposite) is not None

    def is_worth_sweeping(self, value: str, seen: Observation) -> bool:
        return self.observe(seen) not in (None, value)
