import re

from orchestrator.conditions.base import Answer, SystemTrait
from orchestrator.worker.unpack import Misfit, misfits_in

_NOT_FOUND = re.compile(r"No such file|ENOENT|FileNotFound", re.IGNORECASE)


def _ties(answer: Answer) -> list[list[str]]:
    scores = dict.fromkeys(hit.score for hit in answer.query.hits)
    return [[hit.path for hit in answer.query.hits if hit.score == score] for score in scores]


def _collisions(answer: Answer) -> set[str]:
    found = misfits_in(answer.seen.repository.notes, Misfit.NAME_TAKEN, Misfit.FOLDER_MERGED)
    return {kind.note(path) for path, kind in found.items()}


class Case(SystemTrait):
    """The condition of whether the file system ignores case in names, as on Windows and macOS."""

    name, noun, rank = "case", "case of file names", 86
    advice = "Nothing is wrong on your side: the tool seems to depend on whether file names ignore case."

    def symptom(self, base: Answer, other: Answer) -> str | None:
        notes_differ = base.seen.repository.notes != other.seen.repository.notes
        if notes_differ and (collided := _collisions(base) ^ _collisions(other)):
            return min(collided)
        strict, folding = (base, other) if base.system == "linux" else (other, base)
        if strict.system != "linux" or folding.system not in ("windows", "macos") or folding.query.error:
            return None
        if strict.query.error:
            return (
                "a file was found only where case is ignored"
                if _NOT_FOUND.search(strict.query.error)
                else None
            )
        ours, theirs = ({hit.path for hit in side.query.hits} for side in (strict, folding))
        if {path.lower() for path in ours - theirs} & {path.lower() for path in theirs - ours}:
            return "the two spell a path in different case"
        is_folded = all(tie == sorted(tie, key=str.lower) for tie in _ties(folding))
        by_code_point = [all(tie == sorted(tie) for tie in _ties(side)) for side in (strict, folding)]
        return (
            "one side sorts paths without regard to case"
            if is_folded and by_code_point == [True, False]
            else None
        )
