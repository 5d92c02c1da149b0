import re

from orchestrator.conditions.base import Answer, SystemTrait
from orchestrator.results.model import Payload
from orchestrator.results.payloads import pinned
from orchestrator.worker.unpack import Misfit, misfits_in

_TOO_LONG = re.compile(r"too long|longer than 260|WinError 206|ENAMETOOLONG", re.IGNORECASE)
_NOT_FOUND = re.compile(r"No such file|cannot find the (path|file)|ENOENT|FileNotFound", re.IGNORECASE)


def _with_slashes(texts: list[str]) -> list[str]:
    return [text.replace("\\\\", "/").replace("\\", "/") for text in texts]


def _differ_only_in_separators(first: list[Payload], second: list[Payload]) -> bool:
    if not any("\\" in payload.text for payload in first + second):
        return False
    ours, theirs = list(map(pinned, first)), list(map(pinned, second))
    return ours != theirs and _with_slashes(ours) == _with_slashes(theirs)


class WindowsPaths(SystemTrait):
    r"""How Windows writes paths: backslashes, the `\\?\` prefix and the limit of 260 characters."""

    name, cause, noun, rank = "windows-paths", "paths", "form of paths", 85
    advice = "Nothing is wrong on your side: the tool seems to mishandle paths as Windows writes them."

    def symptom(self, base: Answer, other: Answer) -> str | None:
        if _differ_only_in_separators(base.query.payloads, other.query.payloads):
            return "path separators"
        windows, elsewhere = (base, other) if base.system == "windows" else (other, base)
        if windows.system != "windows" or elsewhere.system == "windows" or elsewhere.query.error:
            return None
        error, hits = windows.query.error or "", {hit.path for hit in windows.query.hits}
        if any("\\?\\" in text for text in (error, *(payload.text for payload in windows.query.payloads))):
            return r"the \\?\ prefix of a long path"
        if _TOO_LONG.search(error):
            return "path length: Windows allows 260 characters"
        if error:
            return (
                "path length or separators: a file was not found on Windows"
                if _NOT_FOUND.search(error)
                else None
            )
        lost = {hit.path for hit in elsewhere.query.hits} - hits
        too_long = misfits_in(windows.seen.repository.notes, Misfit.PATH_TOO_LONG, Misfit.PATH_OVER_260)
        if lost.intersection(too_long):
            return "path length: Windows allows 260 characters"
        # Suspect separators only if Windows still found top-level files. An empty answer has many other causes.
        if hits and lost and all("/" in path for path in lost) and not any("/" in path for path in hits):
            return "path separators: Windows finds files in the top folder, and none in subfolders"
        return None
