"""Packs the worker into the one zip file that is sent to every platform."""

from __future__ import annotations

import functools
import hashlib
import io
import marshal
import zipfile
from collections.abc import Mapping
from importlib.util import MAGIC_NUMBER, source_hash
from pathlib import Path

from orchestrator.cache import held_entry, locked, put_in_place, remembered, scratch_folder
from orchestrator.catalog import PACKAGE
from orchestrator.worker.seals import has_digest

# Older interpreters must reach the message, so this stays valid even for Python 2.
_MAIN = b"""import gc, sys
if sys.version_info < (3, 9):
    sys.exit("samerun needs Python 3.9 or newer, not " + sys.version.split()[0])
gc.set_threshold(100000)
from samerun_worker.main import main
sys.exit(main(sys.argv[1:]))
"""


def _bytecode(name: str, source: bytes) -> bytes:
    """Compiles a module of the worker to the bytes of a `.pyc` file, which Python loads without checking the source.

    A platform with another version of Python ignores that file, and compiles the source itself.
    """
    code = compile(source, name, "exec", dont_inherit=True, optimize=0)
    return MAGIC_NUMBER + b"\1\0\0\0" + source_hash(source) + marshal.dumps(code)


def _build(sources: Mapping[str, bytes]) -> bytes:
    """Zips the sources with their bytecode, because Python would compile a zipped module again at each start."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr(zipfile.ZipInfo("__main__.py"), _MAIN)
        for name, source in sources.items():
            archive.writestr(zipfile.ZipInfo(name), source)
            if name.endswith(".py"):
                archive.writestr(zipfile.ZipInfo(f"{name}c"), _bytecode(name, source))
    return content.getvalue()


@functools.cache
def _content() -> bytes:
    files = sorted(file for file in (PACKAGE / "worker").iterdir() if file.suffix in (".py", ".js"))
    sources = {f"samerun_worker/{file.name}": file.read_bytes() for file in files}
    key = [
        MAGIC_NUMBER.hex(),
        *(hashlib.sha256(source).hexdigest() for source in (_MAIN, *sources.values())),
        *sources,
    ]
    return remembered("workers", key, lambda: _build(sources))


def worker_archive() -> Path:
    """The path of the worker, packed as a Python zip application.

    It is named by its hash, so that a platform can cache it.
    """
    digest = hashlib.sha256(_content()).hexdigest()
    path = held_entry("store", f"worker-{digest[:16]}.pyz")
    with locked(path.stem):  # Windows cannot replace a file that another platform's thread already runs.
        if not has_digest(path, digest):
            with scratch_folder() as scratch:
                (scratch / path.name).write_bytes(_content())
                put_in_place(scratch / path.name, path)
    return path
