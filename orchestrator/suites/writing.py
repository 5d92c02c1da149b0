"""A suite's keys as the text of a TOML or JSON file."""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomli_w


def suite_text(data: Mapping[str, Any], path: Path) -> str:
    """JSON if the path ends in `.json`, and otherwise TOML."""
    if path.suffix.lower() == ".json":
        return json.dumps(data, indent=2, ensure_ascii=False) + "\n"
    return tomli_w.dumps(data)
