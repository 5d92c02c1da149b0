"""Finds and installs the tokenizer's vocabulary. A run only looks on disk: tiktoken's download has no timeout."""

from __future__ import annotations

import functools
import hashlib
import importlib.util
import os
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

from orchestrator import limits
from orchestrator.cache import cache_folder, cache_root, file_digest, scratch_folder
from orchestrator.errors import InputError
from orchestrator.files import write_atomically
from orchestrator.results.token_counter import TokenCounter as TokenCounter
from orchestrator.text import last_lines, read_bytes

TOKENIZER = "cl100k_base"
HOW_TO_SUPPLY = (
    f"Showing bytes, not tokens: run `samerun vocabulary [FILE]` once to supply {TOKENIZER}, "
    "then `samerun count RESULT` to count stored results."
)

# The name under which tiktoken caches the vocabulary, and the hash that it expects.
_FILE_NAME = "9b5ad71b2ce5302211f9c61530b329a4922fc6a4"
_SHA256 = "223921b76ee99bde995b7ff738513eef100fb51d18c93597a113bcffe865b2a7"
_DOWNLOAD_SECONDS = 60
_loading = threading.Lock()


def _folders() -> tuple[Path, ...]:
    named = os.environ.get("TIKTOKEN_CACHE_DIR") or os.environ.get("DATA_GYM_CACHE_DIR")
    return Path(named or Path(tempfile.gettempdir(), "data-gym-cache")), cache_root() / "vocabulary"


@functools.cache
def _load(folder: Path) -> TokenCounter:
    import tiktoken

    before = os.environ.get("TIKTOKEN_CACHE_DIR")
    os.environ["TIKTOKEN_CACHE_DIR"] = str(folder)
    try:
        encoding = tiktoken.get_encoding(TOKENIZER)
    finally:
        if before is None:
            del os.environ["TIKTOKEN_CACHE_DIR"]
        else:
            os.environ["TIKTOKEN_CACHE_DIR"] = before
    return TokenCounter(encoding)


@functools.cache
def _is_vocabulary(path: Path, _size: int, _changed_at: int) -> bool:
    """Whether the file at `path` is the tokenizer's vocabulary, going by its hash.

    The answer is cached, because every run of an experiment needs it. `_size` and `_changed_at` are only part of the
    cache key, so that a changed file is hashed again.
    """
    return file_digest(path) == _SHA256


def find_vocabulary() -> Path | None:
    if importlib.util.find_spec("tiktoken") is None:
        return None
    for path in (folder / _FILE_NAME for folder in _folders()):
        if path.is_file() and _is_vocabulary(path, (status := path.stat()).st_size, status.st_mtime_ns):
            return path
    return None


def token_counter() -> TokenCounter | None:
    with _loading:
        path = find_vocabulary()
        return None if path is None else _load(path.parent)


def install_vocabulary(file: Path) -> Path:
    data = read_bytes(file, limits.DOCUMENT_BYTES)
    if hashlib.sha256(data).hexdigest() != _SHA256:
        raise InputError(
            f"{file}: is not the {TOKENIZER} vocabulary.",
            f"Name {TOKENIZER}.tiktoken, with SHA-256 {_SHA256}.",
        )
    path = cache_folder("vocabulary") / _FILE_NAME
    write_atomically(path, data)
    return path


def download_vocabulary() -> Path:
    remedy = f"Get {TOKENIZER}.tiktoken on another machine and run `samerun vocabulary FILE`."
    with scratch_folder() as folder:
        try:
            subprocess.run(
                [sys.executable, "-c", f"import tiktoken; tiktoken.get_encoding({TOKENIZER!r})"],
                env={**os.environ, "TIKTOKEN_CACHE_DIR": str(folder)},
                capture_output=True,
                timeout=_DOWNLOAD_SECONDS,
                check=True,
            )
        except subprocess.TimeoutExpired as error:
            raise InputError(f"The vocabulary did not arrive in {_DOWNLOAD_SECONDS} s.", remedy) from error
        except subprocess.CalledProcessError as error:
            problem = f"tiktoken could not download the vocabulary: {last_lines(error.stderr, 1)}."
            raise InputError(problem, remedy) from error
        return install_vocabulary(folder / _FILE_NAME)
