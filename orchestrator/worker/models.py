"""Hashing the model files that a tool's definition names."""

from __future__ import annotations

import functools
import glob
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from .placeholders import fill
from .seals import file_digest


@functools.cache
def _digest(path: Path, _size: int, _changed: int) -> str:
    """The file's hash, cached for all repositories until its size or time changes."""
    return file_digest(path)


def _files(template: str, values: Mapping[str, Any], cwd: Path) -> Iterator[tuple[str, Path]]:
    """Yields the name and path of each file that matches `template`, a glob such as `{cache}/*.onnx`.

    The name keeps placeholders such as `{cache}` unfilled, so it is the same on every platform.
    """
    fixed, pattern = re.split(r"(?:^|/)(?=[^/]*[*?])|$", template, maxsplit=1)
    if not fill(template, values):
        return
    base = cwd / fill(fixed, values)
    matches = [str(base)]
    if pattern:
        matches = glob.glob(os.path.join(glob.escape(str(base)), fill(pattern, values)), recursive=True)
    for match in map(Path, matches):
        for file in match.rglob("*") if match.is_dir() else [match]:
            if file.is_file():
                yield "/".join(filter(None, [fixed, *file.relative_to(base).parts])), file


def model_digests(templates: Sequence[str], values: Mapping[str, Any], cwd: Path) -> dict[str, str]:
    files = dict(found for template in templates for found in _files(template, values, cwd))
    return {
        name: _digest(file, file.stat().st_size, file.stat().st_mtime_ns)
        for name, file in sorted(files.items())
    }
