"""Reading commits, trees and diffs from a bare clone, with no git setting of the user's in effect."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from orchestrator.checkout import run_git

# As many commit ids as fit on a Windows command line, with room to spare.
_COMMITS_IN_ONE_CALL = 400
_HUNK = re.compile(r"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")
_REGULAR_FILE = "100"


@dataclass(frozen=True)
class FileChange:
    """One file that a commit changed. `status` is git's letter: A added, D deleted, M modified, R renamed."""

    status: str
    old_path: str
    path: str
    old_blob: str
    blob: str

    @property
    def is_edit(self) -> bool:
        return self.status in ("M", "R") and self.old_blob != self.blob


@dataclass(frozen=True)
class Commit:
    id: str
    parents: tuple[str, ...]
    author: str
    message: str
    changes: tuple[FileChange, ...]


@dataclass(frozen=True)
class Hunk:
    """One hunk of a diff: the lines removed and added, and their first line numbers in the old and the new file.

    If no lines were removed, `old_start` is the line that follows the insertion; likewise `new_start` for a deletion.
    """

    old_start: int
    new_start: int
    removed: list[str]
    added: list[str]


def _parse_log(log: str) -> Iterator[Commit]:
    fields = [field.lstrip("\n") for field in reversed(log.split("\0"))]
    while len(fields) > 1:
        commit, *parents = fields.pop().split()
        author, message = fields.pop(), fields.pop()
        changes = []
        while fields and fields[-1].startswith(":"):
            _, _, old_blob, blob, status = fields.pop().split()
            old_path = fields.pop()
            path = fields.pop() if status.startswith("R") else old_path
            changes.append(FileChange(status[0], old_path, path, old_blob, blob))
        yield Commit(commit, tuple(parents), author, message, tuple(changes))


def _parse_diff(diff: str) -> list[Hunk]:
    hunks: list[Hunk] = []
    for line in diff.split("\n"):
        if header := _HUNK.match(line):
            old_start, new_start = int(header[1]) + (header[2] == "0"), int(header[3]) + (header[4] == "0")
            hunks.append(Hunk(old_start, new_start, [], []))
        elif hunks and line.startswith("-"):
            hunks[-1].removed.append(line[1:])
        elif hunks and line.startswith("+"):
            hunks[-1].added.append(line[1:])
    return hunks


class History:
    """Reads a git clone's history up to the commit `head`.

    Commits and diffs are cached, since `suite mine` reads them again for each commit that it considers pinning.
    """

    def __init__(self, clone: Path, head: str) -> None:
        self._clone = clone
        self.head = head
        self._commits: dict[str, Commit] = {}
        self._diffs: dict[tuple[str, str], list[Hunk]] = {}

    def _git(self, *arguments: str) -> str:
        return run_git(Path(), "--git-dir", self._clone, *arguments, configured=False)

    @property
    def is_shallow(self) -> bool:
        return (self._clone / "shallow").exists()

    def main_line(self) -> list[str]:
        """The ids of the head, its first parent, and so on back to the first commit."""
        return self._git("rev-list", "--first-parent", self.head).split()

    def people(self) -> set[str]:
        """The name of every author and committer."""
        return set(self._git("log", "--format=%an%n%cn", self.head).split("\n"))

    def commits_since(self, pin: str) -> list[Commit]:
        """The commits made after the commit `pin`, up to the head, as `git log pin..head` has them but oldest first."""
        ids = self._git("rev-list", "--topo-order", "--reverse", f"{pin}..{self.head}").split()
        unread = [commit for commit in ids if commit not in self._commits]
        flags = ["--no-walk", "-z", "--raw", "--no-abbrev", "-M", "-l1000", "--format=%H %P%x00%an%x00%B"]
        for start in range(0, len(unread), _COMMITS_IN_ONE_CALL):
            log = self._git("log", *flags, *unread[start : start + _COMMITS_IN_ONE_CALL])
            self._commits.update((commit.id, commit) for commit in _parse_log(log))
        return [self._commits[commit] for commit in ids]

    def files_at(self, commit: str) -> dict[str, str]:
        """The git blob id of each regular file in a commit, by its path."""
        entries = (entry.partition("\t") for entry in self._git("ls-tree", "-r", "-z", commit).split("\0"))
        return {path: details.split()[2] for details, _, path in entries if details.startswith(_REGULAR_FILE)}

    def lines_of(self, blob: str) -> list[str]:
        return self._git("cat-file", "blob", blob).split("\n")

    def diff(self, old_blob: str, blob: str) -> list[Hunk]:
        """The hunks that lead from one version of a file to another. Empty for binary files."""
        if old_blob == blob:
            return []
        if (old_blob, blob) not in self._diffs:
            flags = ["--unified=0", "--diff-algorithm=histogram", "--indent-heuristic"]
            self._diffs[old_blob, blob] = _parse_diff(self._git("diff", *flags, old_blob, blob))
        return self._diffs[old_blob, blob]
