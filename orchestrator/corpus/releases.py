"""Corpora pinned by SHA-256: a wheel from the package index, or an archive at a URL or path."""

from __future__ import annotations

import re
import subprocess
import sys
from pathlib import Path

from orchestrator import limits
from orchestrator.cache import file_digest, held_entry, locked, put_in_place, scratch_folder
from orchestrator.errors import InputError
from orchestrator.redact import without_credentials
from orchestrator.text import last_lines
from orchestrator.worker.seals import has_digest

_DOWNLOAD_SECONDS = 600
_SILENCE_SECONDS = 60


def _wrong_hash(source: str, found: str, pinned: str) -> InputError:
    return InputError(
        f"{source} has the SHA-256 {found}, not the pinned {pinned}.",
        "Correct `sha256` if the pin is wrong. A `package` is pinned by its wheel; other archives need `url`.",
    )


def _download_wheel(package: str, sha256: str, scratch: Path) -> Path:
    # pip, because it knows the user's mirrors and credentials. Only wheels, because it would run a setup.py.
    (scratch / "pin.txt").write_text(f"{package} --hash=sha256:{sha256}\n")
    command = [
        sys.executable,
        "-m",
        "pip",
        "download",
        "--quiet",
        "--no-input",
        "--disable-pip-version-check",
    ]
    command += ["--no-deps", "--only-binary=:all:", "--ignore-requires-python", "--retries=2"]
    command += ["--requirement", str(scratch / "pin.txt"), "--dest", str(scratch)]
    remedy = "Check the name and version, and that pip reaches its package index."
    try:
        subprocess.run(command, capture_output=True, timeout=_DOWNLOAD_SECONDS, check=True)
    except subprocess.TimeoutExpired as error:
        raise InputError(f"{package} did not arrive in {_DOWNLOAD_SECONDS} s.", remedy) from error
    except subprocess.CalledProcessError as error:
        if other := re.search(rb"Got\s+([0-9a-f]{64})", error.stderr):
            raise _wrong_hash(package, other[1].decode(), sha256) from error
        said = without_credentials(last_lines(error.stderr, 1))
        raise InputError(f"{package} cannot be downloaded ({said}).", remedy) from error
    return next(scratch.glob("*.whl"))


def _download_archive(url: str, scratch: Path) -> Path:
    from urllib.request import urlopen

    name = without_credentials(url)
    try:
        source = urlopen(url, timeout=_SILENCE_SECONDS) if "://" in url else Path(url).open("rb")  # noqa: SIM115
        with source, (scratch / "archive").open("wb") as file:
            while block := source.read(1 << 20):
                file.write(block)
                if file.tell() > limits.ARCHIVE_BYTES:
                    raise OSError(f"it is larger than {limits.in_mib(limits.ARCHIVE_BYTES)}")
    except (OSError, ValueError) as error:
        problem = f"{name} cannot be downloaded ({without_credentials(str(error))})."
        raise InputError(problem, "Check `url`.") from error
    return scratch / "archive"


def fetch_release(package: str | None, url: str, sha256: str) -> Path:
    """Downloads a wheel or an archive into the cache, verifies its hash, and returns its path."""
    path = held_entry("releases", sha256)
    with locked(f"release-{sha256}"):
        if not has_digest(path, sha256):
            with scratch_folder() as scratch:
                file = (
                    _download_wheel(package, sha256, scratch) if package else _download_archive(url, scratch)
                )
                if (found := file_digest(file)) != sha256:
                    raise _wrong_hash(package or without_credentials(url), found, sha256)
                put_in_place(file, path)
    return path
