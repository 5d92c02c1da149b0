"""The program that runs on the host: it stores files by their content, then becomes the worker.

It arrives on stdin, so the host needs no SFTP, and no path passes through a shell. Standard library only,
Python 3.9+. Each request is a line of JSON, and each reply a line that starts with {"samerun":.
"""

from __future__ import annotations

import contextlib
import hashlib
import importlib
import json
import math
import os
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

_ABANDONED_SECONDS = 24 * 3600


def _reply(**fields: Any) -> None:
    sys.stdout.buffer.write(b"\n" + json.dumps({"samerun": 1, **fields}).encode() + b"\n")
    sys.stdout.buffer.flush()


def _fits_name(digest: str, name: str) -> bool:
    """Whether a file's content hash, `digest`, matches the short hash in its `name`, as in `worker-HASH.pyz`."""
    return digest.startswith(Path(name).stem.rpartition("-")[2])


class Receiver:
    def __init__(self, workdir: str | None, lease: float) -> None:
        self._store = Path(workdir, "samerun.cache") if workdir else Path("~/.cache/samerun/received")
        self._store = self._store.expanduser().absolute()
        self._lease = lease
        self._gives_up_at = math.inf
        self._partial: Path | None = None
        self._holder: Any = None
        self._handed_over = threading.Event()
        self._watcher = threading.Thread(target=self._watch, daemon=True)

    def _watch(self) -> None:
        """Sends heartbeats to the controller until the worker starts. Exits if the controller stays silent."""
        with contextlib.suppress(OSError):
            while time.monotonic() < self._gives_up_at:
                if self._handed_over.wait(1):
                    return
                os.write(1, b"\n")
        self._clean_up_and_exit()

    def _clean_up_and_exit(self) -> None:
        if self._partial is not None:
            with contextlib.suppress(OSError):
                self._partial.unlink()
        if self._holder is not None:
            self._holder.end()
        os._exit(1)

    def _read_with_deadline(self, read: Callable[[int], bytes], size: int) -> bytes:
        self._gives_up_at = time.monotonic() + self._lease
        data = read(size)
        self._gives_up_at = math.inf
        return data

    def _has(self, name: str, size: int) -> bool:
        path = self._store / name
        if not path.is_file() or path.stat().st_size != size:
            return False
        digest = hashlib.sha256()
        with path.open("rb", buffering=0) as file:
            while block := file.read(1 << 20):
                digest.update(block)
        return _fits_name(digest.hexdigest(), name)

    def _copy(self, file: BinaryIO, size: int) -> str:
        digest = hashlib.sha256()
        while size:
            block = self._read_with_deadline(sys.stdin.buffer.read, min(size, 1 << 15))
            if not block:
                raise OSError("the upload was cut short")
            file.write(block)
            digest.update(block)
            size -= len(block)
        file.flush()
        os.fsync(file.fileno())
        return digest.hexdigest()

    def _put(self, name: str, size: int) -> None:
        for old in self._store.glob("*.partial"):
            with contextlib.suppress(OSError):
                if time.time() - old.stat().st_mtime > _ABANDONED_SECONDS:
                    old.unlink()
        self._partial = self._store / f"{os.urandom(8).hex()}.partial"
        with self._partial.open("xb") as file:
            digest = self._copy(file, size)
        if not _fits_name(digest, name):
            _reply(damaged=name)
            self._clean_up_and_exit()
        try:
            self._partial.replace(self._store / name)
        except OSError:
            # Windows does not replace a file that a quicker run has put there and is reading.
            if not self._has(name, size):
                raise
            self._partial.unlink()

    def _open_store(self) -> None:
        self._store.mkdir(mode=0o777 if sys.platform == "win32" else 0o700, parents=True, exist_ok=True)
        if sys.platform != "win32" and self._store.stat().st_uid != os.getuid():
            # Programs are run from this folder, so another account must not control it.
            raise OSError("its cache folder belongs to another account")

    def _worker(self, name: str, module: str = "main") -> Any:
        sys.path.insert(0, str(self._store / name))
        return importlib.import_module(f"samerun_worker.{module}")

    def _hold(self, files: dict[str, int]) -> None:
        """Protects `files`, a dict of file names to sizes, from being deleted when another run trims the host's cache.

        The protection lasts while this process lives, and so covers the worker, which later runs in the same process.
        """
        for name, size in files.items():
            if self._holder is None and name.endswith(".pyz") and self._has(name, size):
                self._holder = self._worker(name, "leases").process_lease(self._store.resolve())
            if self._holder is not None:
                self._holder.hold(self._holder.cache / name)

    def _answer(self, request: dict[str, Any]) -> None:
        if "offer" in request:
            self._open_store()
            self._hold(request["offer"])
            _reply(missing=[name for name, size in request["offer"].items() if not self._has(name, size)])
        elif "put" in request:
            for name, size in request["put"].items():
                self._put(name, size)
                self._hold({name: size})
            if self._holder is not None:
                importlib.import_module("samerun_worker.eviction").note_growth(self._store)
            _reply()
        elif "probe" in request:
            self._worker(request["probe"]).probe()
            _reply()
        else:
            worker = self._worker(request["run"])
            self._handed_over.set()
            self._watcher.join()
            _reply(store=str(self._store))
            sys.exit(worker.main(["run"]))

    def serve(self) -> None:
        _reply()
        self._watcher.start()
        try:
            while line := self._read_with_deadline(sys.stdin.buffer.readline, -1):
                if line.strip():
                    self._answer(json.loads(line))
        except OSError as error:
            with contextlib.suppress(OSError):
                _reply(error=error.strerror or str(error))
        self._clean_up_and_exit()
