"""The gates of --fail-on and --allow: their names, which are on by default, and which of them a row fails."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from orchestrator.compare.model import CHANGED, GRAVEST_FIRST, Comparison, Row
from orchestrator.compare.thresholds import Gate, thresholds_in
from orchestrator.errors import InputError, suggest

# Gravest first. Moved tokens are a change too, so they follow the verdicts that are.
GATES = (*CHANGED, "tokens", *(verdict for verdict in GRAVEST_FIRST if verdict not in (*CHANGED, "same")))
# Stored with the --fail-on values, but they relax the check.
ALLOW_BETTER, ALLOW_CHANGES = "allow better", "allow changes"


def parse_gates(values: Iterable[str], allow: Iterable[str] = ()) -> frozenset[str]:
    gates = frozenset(gate.strip() for value in values for gate in value.split(","))
    known = (*GATES, "slower", "unchecked")
    for gate in gates.difference(known):
        raise InputError(f"--fail-on {gate}: is not something to fail on.", suggest(gate, known))
    allowances = {name.strip() for value in allow for name in value.split(",")}
    for name in allowances - {"better", "changes"}:
        raise InputError(f"--allow {name}: is not something to allow.", "Use `better` or `changes`.")
    return gates.union(f"allow {name}" for name in allowances)


def check_allowance(gates: Collection[Gate]) -> None:
    if ALLOW_CHANGES in gates and not thresholds_in(gates):
        raise InputError(
            "--allow changes: would let any change pass.",
            "Add --min, --min-each or --max-drop to decide instead, such as `--max-drop mrr=0.02`.",
        )


def default_gates(comparison: Comparison) -> set[str]:
    return {*CHANGED, *(["tokens"] if comparison.against_reference else [])}


def failed_gate(row: Row, gates: Collection[Gate]) -> str | None:
    """The most serious of the --fail-on `gates` that the row fails, or None."""
    met = (row.verdict, "tokens") if row.real_tokens else (row.verdict,)
    return next((gate for gate in GATES if gate in met and gate in gates), None)
