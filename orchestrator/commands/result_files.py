"""Saving a run's results as they grow, without losing the results that lay there before."""

from __future__ import annotations

import contextlib
import shutil
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path

from orchestrator.commands.outputs import is_same_file, keep_copy, refuse_overwriting
from orchestrator.errors import InputError
from orchestrator.limits import MIB, in_mib
from orchestrator.results.model import Result, Shard
from orchestrator.results.store import (
    PREVIOUS_FOLDER,
    load_own_result,
    load_result,
    result_limit,
    save_result,
)
from orchestrator.run.matrix import ProgressCallback


def file_name(platform: str, shard: Shard | None) -> str:
    return f"{platform}{f'.shard-{shard.index}-of-{shard.count}' if shard else ''}.json"


def _check_writable(path: Path) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"{path.parent}: cannot be made a folder ({error.strerror}).", "Choose another --out."
        ) from error
    if path.is_dir():
        raise InputError(f"{path}: is a folder.", "Give --out the name of a file.")


def _previous(path: Path, *, is_whole: bool) -> Path:
    """The backup path for the result file `path`, for when a new run replaces it.

    Incomplete results get another name, so a failed run never displaces the backup of a complete one.
    """
    return path.parent / PREVIOUS_FOLDER / (path.name if is_whole else f"incomplete-{path.name}")


def _what_was_asked(result: Result) -> list[object]:
    suite, tool = result.suite, result.tool
    definition = [tool.name, tool.definition_sha256, tool.files_sha256, tool.commit, tool.options]
    return [suite.id, suite.version, suite.revision, *definition, result.profile]


def is_superseded(old: Result, new: Result) -> bool:
    """Whether the stored result `old` is out of date, now that a later `samerun matrix` has produced `new`.

    False if `old` is just another platform or shard of the same benchmark run.
    """
    if not old.matrix or not new.matrix or old.provenance is not None:
        return False
    releases = {old.tool.release, new.tool.release} - {None}
    if _what_was_asked(old) != _what_was_asked(new) or len(releases) > 1:
        return True
    if old.shard and new.shard and old.shard.count == new.shard.count and old.shard.index != new.shard.index:
        return False
    return not set(old.matrix).isdisjoint(new.matrix)


class ResultFiles:
    """Saves a run's result files, moving earlier ones aside.

    `paths` holds the file of each platform, by name. They are checked at once, because a run may be long.
    """

    def __init__(self, paths: Mapping[str, Path], inputs: Sequence[Path], progress: ProgressCallback) -> None:
        self._paths, self._inputs, self._progress = paths, inputs, progress
        self._untouched = dict(paths)
        self._is_resuming = self._has_saved = False
        self._lock = threading.Lock()
        refuse_overwriting(paths.values(), inputs)
        for path in paths.values():
            _check_writable(path)

    def to_resume(self) -> dict[str, Result]:
        self._is_resuming, earlier = True, {}
        for name, path in self._paths.items():
            try:
                if path.exists():
                    earlier[name] = load_result(path)
            except InputError as error:
                self._progress("warning", f"{error.problem} Measuring it afresh.")
        return earlier

    def save(self, result: Result) -> None:
        self.clear_for(result)
        save_result(result, self._paths[result.platform.name])

    def clear_for(self, result: Result) -> None:
        """Moves the earlier result files that `result` replaces into the backup folder."""
        with self._lock:
            if not self._has_saved:
                self._has_saved = True
                self._retire_superseded(result)
            # Move all old results at once, so that a killed run leaves none among the new ones. When resuming, move
            # only this platform's, because the others may still be needed.
            for name in [result.platform.name] if self._is_resuming else list(self._untouched):
                if (path := self._untouched.pop(name, None)) is not None:
                    self._make_room(path, result)

    def _is_input(self, path: Path) -> bool:
        return any(is_same_file(path, input_path) for input_path in self._inputs)

    def _make_room(self, path: Path, new: Result) -> None:
        if (old := load_own_result(path)) is None:
            keep_copy(path, self._progress)
        elif not self._is_resuming or old.plan != new.plan:
            self._retire(path, old)

    def _retire(self, path: Path, old: Result) -> None:
        place = _previous(path, is_whole=old.is_whole)
        if self._is_input(place):
            place = place.with_name(f"newer-{place.name}")
        if old.has_measurements:
            place.parent.mkdir(exist_ok=True)
            shutil.move(path.resolve(), place)
        else:
            path.resolve().unlink()

    def _retire_superseded(self, new: Result) -> None:
        for path in sorted(self._paths[new.platform.name].parent.glob("*.json")) if new.matrix else ():
            if path in self._paths.values() or path.is_symlink() or self._is_input(path):
                continue
            old = load_own_result(path)
            # Under another name, it is a copy that somebody made.
            if old and path.name == file_name(old.platform.name, old.shard) and is_superseded(old, new):
                self._retire(path, old)
                fate = f"was moved to {PREVIOUS_FOLDER}" if old.has_measurements else "held nothing"
                self._progress("warning", f"{path} is from an earlier matrix, and {fate}.")

    def finish(self, result: Result) -> None:
        path = self._paths[result.platform.name]
        result.files[:] = [path]
        whole, incomplete = (_previous(path, is_whole=is_whole) for is_whole in (True, False))
        if result.is_whole:
            with contextlib.suppress(OSError):
                for place in (whole, incomplete):
                    if not self._is_input(place):
                        place.unlink(missing_ok=True)
                whole.parent.rmdir()
        elif whole.exists():
            self._progress("warning", f"{path} is incomplete. The last whole result is kept in {whole}")
        if path.is_file() and (size := path.stat().st_size) > result_limit():
            self._progress(
                "warning",
                f"{path} is larger than the limit of {in_mib(result_limit())} to which samerun reads results. "
                f"Set SAMERUN_RESULT_MIB={size // MIB + 1} to read it, or split the run with --shard.",
            )
