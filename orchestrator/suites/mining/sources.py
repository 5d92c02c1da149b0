"""Decides which files are source code that can be a mined label, and whether a query names its own file."""

from __future__ import annotations

import re
from pathlib import PurePosixPath

_SOURCE_ENDING = re.compile(
    r"""\.(?:py|pyx|go|rs|[cm]?[jt]s|[jt]sx|vue|svelte|java|kt|scala|groovy|clj[cs]?|cs|fs|vb|swift|mm?|dart
        |[ch]|cc|hh|[ch]pp|[ch]xx|cuh?|zig|nim|d|cr|rb|php|p[lm]|lua|r|jl|exs?|erl|hs|ml|elm|el|lisp|scm|rkt
        |sh|bash|zsh|ps1|psm1|sql|sol|tf|nix|f90|pas|ad[bs]|s?v|vhdl?|vim|tcl|gd)$""",
    re.IGNORECASE | re.VERBOSE,
)
_OTHER_FOLDER = re.compile(
    r"""(?:^|/)(?:\.[^/]+|_*(?:tests?|specs?|testdata|fixtures|mocks|e2e|docs?|docs_src|examples?|bench(?:es|marks?)?
        |vendor|third[_-]?party|node_modules|dist|generated)_*|[^/]+[._-]tests?)/""",
    re.IGNORECASE | re.VERBOSE,
)
# A Java package's folders are ignored: a file in `com/example/` is not an example.
_JVM_SOURCES = re.compile(r"(?<=src/main/).*/")
_OTHER_FILE = re.compile(
    r"""^(?:\.|test_|(?:tests?|conftest|setup|noxfile)\.|doc\.go)|[._-](?:tests?|spec|test-d|min|pb|pb2|gen|generated|config)\.\w+$
        |[a-z]Tests?\.\w+$""",
    re.VERBOSE,
)
_STEMS_OF_A_FOLDER = ("__init__", "index", "mod", "main", "lib")


def is_source(path: str) -> bool:
    """Whether a file is the project's own code, and not a test, example, document, vendored or generated file."""
    name = path.rpartition("/")[2]
    is_other = _OTHER_FOLDER.search(_JVM_SOURCES.sub("", path)) or _OTHER_FILE.search(name)
    return path.isprintable() and bool(_SOURCE_ENDING.search(name)) and not is_other


def names_file(text: str, path: str) -> bool:
    """Whether `text` has the name of the file at `path` as a word, with or without its extension."""
    file = PurePosixPath(path)
    stem = file.parent.name if file.stem in _STEMS_OF_A_FOLDER else file.stem.strip("_")
    names = "|".join(map(re.escape, filter(None, (file.name, stem))))
    return re.search(rf"(?<!\w)_*(?:{names})(?!\w)", text, re.IGNORECASE) is not None
