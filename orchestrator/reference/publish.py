"""Turning a result into a reference, or refusing to."""

from __future__ import annotations

from pathlib import Path

from msgspec.structs import replace

from orchestrator.errors import RefusalError
from orchestrator.redact import public_source
from orchestrator.reference.objections import objections_to, refuse_unless_whole
from orchestrator.reference.provenance import provenance_of
from orchestrator.results.model import Result


def as_reference(result: Result, project: Path, *, allow_unpinned: bool, from_stored_result: bool) -> Result:
    refuse_unless_whole(result)
    objections = objections_to(result)
    if objections and not allow_unpinned:
        listed = "".join(f"\n  {objection}" for objection in objections)
        raise RefusalError(
            f"This result is not fit to publish:{listed}\nNo reference was written.",
            "Meet each objection, or pass --allow-unpinned for a provisional one.",
        )
    return replace(
        result,
        matrix=[],
        # An earlier release may have stored a source with its token.
        repositories=[replace(each, source=public_source(each.source)) for each in result.repositories],
        provisional=bool(objections),
        objections=objections,
        # A reference that is written again keeps the provenance that is nearer to its measurement.
        provenance=result.provenance or provenance_of(result, project, from_stored_result=from_stored_result),
    )
