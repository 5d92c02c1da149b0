"""One scanner per language, each turning a file's text into its declarations."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator

from . import go, javascript, python
from .source import Symbol

Scanner = Callable[[str], Iterator[Symbol]]

LANGUAGES = ["go", "javascript", "python", "typescript"]
SCANNERS: dict[str, Scanner] = {
    ".go": go.scan,
    **dict.fromkeys([".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts"], javascript.scan),
    **dict.fromkeys([".py", ".pyi"], python.scan),
}


def scanner_for(path: str) -> Scanner | None:
    return SCANNERS.get(os.path.splitext(path)[1])
