"""The exit code that a comparison earns."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from orchestrator.compare.model import VERDICTS, Comparison
from orchestrator.errors import EXIT_CHANGED, EXIT_NOT_COMPARABLE, EXIT_OK, InputError, suggest

# `tokens` fails a row whose stable tokens moved outside ties.
GATES = (*(verdict for verdict in VERDICTS if verdict != "same"), "tokens")


def parse_gates(values: Iterable[str]) -> frozenset[str]:
    gates = frozenset(gate.strip() for value in values for gate in value.split(","))
    for gate in gates.difference(GATES):
        raise InputError(f"--fail-on {gate}: is not something to fail on.", suggest(gate, GATES))
    return gates


def exit_code(comparison: Comparison, fail_on: Collection[str] = ()) -> int:
    failing = {"real-change", "undetermined", *fail_on}
    gates_tokens = comparison.against_reference or "tokens" in failing
    base = comparison.base
    is_incomplete = bool(comparison.absent) or not (base.is_whole or base.platform.optional)
    for pair in comparison.pairs:
        for row in pair.rows:
            if row.verdict in failing or (gates_tokens and row.real_tokens):
                return EXIT_CHANGED
            is_excused = row.verdict == "missing" and pair.result.platform.optional
            is_incomplete |= row.verdict in ("missing", "not-comparable") and not is_excused
    if not any(result.has_measurements for result in comparison.results):
        return EXIT_NOT_COMPARABLE
    return EXIT_NOT_COMPARABLE if is_incomplete else EXIT_OK
