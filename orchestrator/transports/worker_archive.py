"""The worker as the one file that is shipped to every target."""

from __future__ import annotations

import hashlib
import io
import zipfile
from pathlib import Path

from orchestrator.cache import held_entry, locked, put_in_place, scratch_folder
from orchestrator.catalog import PACKAGE
from orchestrator.worker.seals import has_digest

# Older interpreters must reach the message, so this stays valid even for Python 2.
_MAIN = b"""import sys
if sys.version_info < (3, 9):
    sys.exit("samerun needs Python 3.9 or newer, not " + sys.version.split()[0])
from samerun_worker.main import main
sys.exit(main(sys.argv[1:]))
"""


def worker_archive() -> Path:
    """A zip application whose name is a hash of its content, so that a target can cache it."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr(zipfile.ZipInfo("__main__.py"), _MAIN)
        for source in sorted((PACKAGE / "worker").glob("*.py")):
            archive.writestr(zipfile.ZipInfo(f"samerun_worker/{source.name}"), source.read_bytes())
    digest = hashlib.sha256(content.getvalue()).hexdigest()
    path = held_entry("store", f"worker-{digest[:16]}.pyz")
    with locked(path.stem):  # Windows cannot replace a file that another platform's thread already runs.
        if not has_digest(path, digest):
            with scratch_folder() as scratch:
                (scratch / path.name).write_bytes(content.getvalue())
                put_in_place(scratch / path.name, path)
    return path
