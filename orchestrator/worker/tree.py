"""Removing a folder on any system."""

from __future__ import annotations

import contextlib
import os
import shutil
import stat
from pathlib import Path


def remove_tree(path: Path) -> None:
    if path.is_symlink() or path.is_file():
        path.unlink()
        return
    shutil.rmtree(path, ignore_errors=True)
    if path.exists():
        # Git's objects resist deletion on Windows, and so does Go's module cache everywhere.
        for folder, folders, files in os.walk(path):
            for entry in (os.path.join(folder, name) for name in folders + files):
                if not os.path.islink(entry):
                    with contextlib.suppress(OSError):
                        os.chmod(entry, stat.S_IRWXU)
        shutil.rmtree(path, ignore_errors=True)
