"""The control, run twice. A tool that disagrees with itself explains nothing else."""

from __future__ import annotations

from collections.abc import Sequence

from orchestrator.compare.model import Cause
from orchestrator.explain.bench import Bench
from orchestrator.explain.inquiry import Inquiry


def run_controls(bench: Bench, inquiries: Sequence[Inquiry]) -> str | None:
    """Returns a sentence if any query of these repositories got two rankings."""
    bench.run(inquiry.trial() for inquiry in inquiries)
    measured = [inquiry for inquiry in inquiries if inquiry.known_answer() is not None]
    bench.run(inquiry.trial(attempt=1) for inquiry in measured)
    for inquiry in {inquiry.trial(): inquiry for inquiry in measured}.values():
        first, second = (bench.outcome(inquiry.trial(attempt=attempt)) for attempt in (0, 1))
        for one, another in zip(first.queries, second.queries, strict=False):
            if (
                one.error is None
                and another.error is None
                and not inquiry.likeness.same_ranking(one, another)
            ):
                return (
                    f"The tool is flaky: two runs under the same conditions ranked `{one.id}` on {first.id} "
                    "differently, so no other cause is claimed. `samerun verify` shows what moves."
                )
    return None


def flaky_cause(inquiry: Inquiry) -> Cause:
    """Confirmed if this row is one on which the controls disagree."""
    first, second = inquiry.known_answer(), inquiry.known_answer(attempt=1)
    if first is None or second is None or inquiry.likeness.same_answer(first, second):
        return Cause("flaky", detail="the tool disagrees with itself on other rows")
    detail = f"two runs of the control differ in {inquiry.likeness.what_moved(first, second)}"
    return Cause("flaky", "confirmed", detail, inquiry.bench.command(inquiry.trial().setup))
