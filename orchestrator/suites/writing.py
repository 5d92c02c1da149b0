"""A suite's keys as the text of a TOML or JSON file."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomli_w


def path_from_folder(path: Path, folder: Path) -> str:
    """The path as a suite in `folder` should write it: relative, with slashes, or absolute if on another drive."""
    try:
        return Path(os.path.relpath(path.parent.resolve() / path.name, folder.resolve())).as_posix()
    except ValueError:  # It is on another drive.
        return path.resolve().as_posix()


def suite_text(data: Mapping[str, Any], path: Path) -> str:
    """Serialises a suite's `data` for the file `path`: as JSON if the path ends in `.json`, and otherwise as TOML."""
    if path.suffix.lower() == ".json":
        return json.dumps(data, indent=2, ensure_ascii=False) + "\n"
    return tomli_w.dumps(data)
