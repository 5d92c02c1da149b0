"""Renders the output of `samerun try`: the tool's raw answer to one query, and the hits read from it."""

from __future__ import annotations

from orchestrator.render.engine import render_listing
from orchestrator.render.next_step import next_step
from orchestrator.render.table import NOTHING, Code, Figure, Table, whole
from orchestrator.results.definition_hints import definition_hints
from orchestrator.results.model import Payload, QueryResult, Result
from orchestrator.results.targets import Targets
from orchestrator.text import count_of

_LINES_SHOWN = 60
_CHARACTERS_SHOWN = 4000


def _raw_output(payload: Payload) -> Table:
    lines = payload.text[:_CHARACTERS_SHOWN].splitlines()[:_LINES_SHOWN]
    rows: list[list[str]] = [[Code(line)] for line in lines] or [["(nothing)"]]
    if lines != payload.text.splitlines():
        rows.append(["(cut short; --format json has all of it)"])
    return Table([f"raw {'batch' if payload.step == 'entry' else payload.step} output"], rows)


def _parsed_hits(query: QueryResult) -> Table:
    targets = Targets(query)
    lines = [
        {
            "rank": Figure(rank),
            "path": Code(hit.path),
            "line": NOTHING if hit.line is None else Figure(hit.line),
            "end line": NOTHING if hit.end_line is None else Figure(hit.end_line),
            "score": NOTHING if hit.score is None else Figure(f"{hit.score:.9g}"),
            "id": Code(hit.id or ""),
            "expected": "yes" if targets.met_by(hit) else "",
        }
        for rank, hit in enumerate(query.hits, 1)
    ]
    return Table.of(lines, most=None)


def _advice(query: QueryResult) -> list[str]:
    if query.error is not None or not query.hits:
        return [query.error or "The answer holds no hits."]
    advice = []
    if any(hit.score is None for hit in query.hits):
        which = "Some" if any(hit.score is not None for hit in query.hits) else "The"
        advice.append(
            f"{which} hits have no `score`, so only an experiment can tell a tie from a real change."
        )
    if query.ranking and [hit.location for hit in query.ranking.hits[: len(query.hits)]] != [
        h.location for h in query.hits
    ]:
        advice.append(
            "With a higher limit the tool ranks these hits otherwise, so its ties will be undetermined."
        )
    if volatile := sorted({span.field for payload in query.payloads for span in payload.volatile}):
        advice.append(f"Pinned for stable tokens: {', '.join(volatile)}.")
    return advice


def render_tried_query(result: Result, format: str) -> str:
    ((repository, query),) = result.rows()
    indexed, usage = repository.indexed, query.usage
    tool = " ".join(filter(None, (result.tool.name, result.tool.version)))
    outcome = (
        "gave no usable answer" if query.error is not None else f"gave {count_of(len(query.hits), 'hit')}"
    )
    facts = [f"{tool} {outcome} for `{query.text}` on {repository.id}."]
    facts += [f"Indexed {count_of(indexed.file_count, 'file')}."] if indexed.file_count is not None else []
    facts += [f"The answer has {whole(usage.tokens)} tokens."] if usage.tokens is not None else []
    # A batch tool has no payloads. Its output is in `entries`, whose tokens are not counted.
    blocks: list[str | Table] = [" ".join(facts), *map(_raw_output, query.payloads or query.entries)]
    blocks += [_parsed_hits(query)] if query.hits else []
    hints = definition_hints(result)
    data = {
        "repo": repository.id,
        "query": query,
        "indexed": indexed,
        "notes": repository.notes,
        "hints": hints,
    }
    blocks += [*hints, *_advice(query), *repository.notes]
    if query.error is not None:
        blocks.append(next_step("correct the tool or its definition as the error says, and try again"))
    elif query.hits and not hints:
        blocks.append(
            next_step("check that the table matches the raw output, then measure with samerun matrix")
        )
    return render_listing(format, data, blocks)
