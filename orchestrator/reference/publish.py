"""Turning a result into a reference, or refusing to."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from orchestrator.errors import RefusalError
from orchestrator.redact import public_source
from orchestrator.reference.provenance import provenance_of
from orchestrator.results.model import RepositoryResult, Result
from orchestrator.text import count_of

_SHORT_HEAD = 12


def _refuse_unless_whole(result: Result) -> None:
    """Refuses a result that has failed rows, or does not cover its suite.

    No flag overrides this: a failed row would gate nothing, and a total without it would be too low.
    """
    failed = [(repository, query) for repository, query in result.rows() if query.error is not None]
    if failed:
        repository, query = failed[0]
        count = count_of(len(failed), "query", "queries")
        reason = f"{count} failed, first `{query.id}` on {repository.id}: {query.error}"
    elif not result.is_whole:
        reason = result.error or next(repo.error for repo in result.repositories if repo.error)
    elif result.shard is not None or not result.has_measurements:
        reason = "It does not cover its suite."
    else:
        return
    raise RefusalError(f"This result cannot be a reference. {reason}", "Measure the whole suite first.")


def _objections_to(repository: RepositoryResult, tool: str) -> Iterator[str]:
    pin, head, indexed = repository.pin, repository.head, repository.indexed
    if pin is None:
        yield "has no pin. Give it a `commit` in the suite."
    if head is None:
        yield "has no recorded head. Measure it with samerun, and with git on the platform if the tool asks git."
    elif pin is not None and head != pin:
        yield f"has the head {head[:_SHORT_HEAD]}, but its pin is {pin[:_SHORT_HEAD]}. Index the pinned commit."
    if indexed.complete is None and not indexed.completeness_unknown:
        yield (
            f"is not known to be complete in the index of {tool}, so files may have been skipped. "
            f"Add one line under [indexed] in the tool's definition (usually tools/{tool}.toml): "
            '`complete = "KEY"`, for the key in its output that says whether it indexed every file, '
            'or `completeness_unknown = "why it cannot tell"`.'
        )
    elif indexed.complete is False:
        skipped = ", ".join(
            f"{reason}: {len(files) if isinstance(files, list) else files}"
            for reason, files in indexed.skipped.items()
        )
        yield f"is incomplete{f' (skipped as {skipped})' if skipped else ''}. Raise the tool's caps."


def as_reference(result: Result, project: Path, *, allow_unpinned: bool, from_stored_result: bool) -> Result:
    _refuse_unless_whole(result)
    objections = [
        f"The repository {repo.id} {text}"
        for repo in result.repositories
        for text in _objections_to(repo, result.tool.name)
    ]
    if objections and not allow_unpinned:
        listed = "".join(f"\n  {objection}" for objection in objections)
        measured, again = "The run that was just made", "run the same command again"
        if from_stored_result:
            measured, again = "The stored result", "measure again with `samerun reference`"
        raise RefusalError(
            f"{measured} is not fit to publish:{listed}\nNo reference was written.",
            f"Fix that, and {again}. Or pass --allow-unpinned for a reference that is labelled provisional.",
        )
    return replace(
        result,
        matrix=[],
        # An earlier release may have stored a source with its token.
        repositories=[replace(repo, source=public_source(repo.source)) for repo in result.repositories],
        provisional=bool(objections),
        objections=objections,
        # If the result is a reference already, keep its provenance, which was recorded closer to the run.
        provenance=result.provenance or provenance_of(result, project, from_stored_result=from_stored_result),
    )
