"""A tool's npm packages: locked once for all platforms, then laid out for each by the controller's npm."""

from __future__ import annotations

import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import msgspec

from orchestrator.cache import digest_of, file_digest, remembered, scratch_folder
from orchestrator.errors import InputError, PlatformError
from orchestrator.parcels import build_parcel
from orchestrator.redact import without_credentials
from orchestrator.results.model import Environment, Package
from orchestrator.text import last_lines
from orchestrator.tools.model import ToolFile
from orchestrator.tools.packages import PackageSet, remembered_set
from orchestrator.worker.placeholders import fill

NPM_PACKAGE = re.compile(r"((?:@[\w.-]+/)?\w[\w.-]*)(?:@([^@/:\\]+))?")

_NPM_SECONDS = 1800
_EXACT = re.compile(r"\d+\.\d+\.\d+([-+][\w.+-]+)?")


class _NpmFailed(Exception):
    pass


class _Locked(msgspec.Struct):
    version: str = ""


class _LockFile(msgspec.Struct):
    packages: dict[str, _Locked]


@dataclass(frozen=True)
class NpmLock:
    own_name: str
    manifest: str
    lock: str


def npm_name(package: str) -> str:
    return package[0] + package[1:].partition("@")[0]


def node_platform(environment: Environment) -> tuple[str, str]:
    """The target as Node's `process.platform` and `process.arch` name it."""
    os, arch = environment.os or "", environment.arch or ""
    return {"macos": "darwin", "windows": "win32"}.get(os, os), {"x86_64": "x64"}.get(arch, arch)


def _npm(*arguments: str, cwd: Path) -> None:
    program = shutil.which("npm")
    if program is None:
        raise _NpmFailed("npm is not on this machine's PATH")
    # Install scripts would build for the controller, not the target.
    flags = ["--ignore-scripts", "--no-bin-links", "--no-audit", "--no-fund", "--no-update-notifier"]
    command = [program, *arguments, *flags, "--loglevel=error"]
    try:
        subprocess.run(command, cwd=cwd, input=b"", capture_output=True, timeout=_NPM_SECONDS, check=True)
    except subprocess.TimeoutExpired as error:
        raise _NpmFailed(f"no answer in {_NPM_SECONDS} s") from error
    except subprocess.CalledProcessError as error:
        # npm's last line names its log file.
        said = re.sub(rb".*A complete log of this run.*", b"", error.stderr)
        raise _NpmFailed(without_credentials(last_lines(said, 4))) from error


def lock_npm(file: ToolFile) -> NpmLock | None:
    """Exact versions keep their first lock until the cache is cleared; others are resolved anew."""
    if not file.tool.npm:
        return None
    packages = [fill(text, {"release": file.tool.release or "latest"}) for text in file.tool.npm]
    wanted = {npm_name(each): each[len(npm_name(each)) + 1 :] or "latest" for each in packages}
    manifest = msgspec.json.encode({"name": "tool", "private": True, "dependencies": wanted})

    def write_lock() -> bytes:
        with scratch_folder() as scratch:
            (scratch / "package.json").write_bytes(manifest)
            _npm("install", "--package-lock-only", "--package-lock", "--lockfile-version=3", cwd=scratch)
            return (scratch / "package-lock.json").read_bytes()

    try:
        is_exact = all(map(_EXACT.fullmatch, wanted.values()))
        lock = remembered("resolutions", ["npm", wanted], write_lock, still_valid=lambda _: is_exact)
    except _NpmFailed as error:
        raise InputError(
            f"{file.path}, at npm: the packages cannot be resolved ({error}).",
            "Check their names and versions, that npm is installed, and that it can reach its registry.",
        ) from error
    return NpmLock(npm_name(packages[0]), manifest.decode(), lock.decode())


def _describe(folder: Path) -> PackageSet:
    packages, files = [], set()
    lock = msgspec.json.decode((folder / "package-lock.json").read_bytes(), type=_LockFile)
    for place, locked in lock.packages.items():
        # The lock also lists the packages that are meant for other platforms.
        if place and (folder / place).is_dir():
            own = {path for path in (folder / place).rglob("*") if path.is_file()}
            content = {path.relative_to(folder / place).as_posix(): file_digest(path) for path in own}
            packages.append(Package(place.rpartition("node_modules/")[2], locked.version, digest_of(content)))
            files |= own
    parcel = build_parcel("npm packages", lambda writer: writer.add_files(folder, files))
    return PackageSet(parcel.digest, packages, {})


def npm_packages_for(lock: NpmLock, environment: Environment) -> PackageSet:
    os, cpu = node_platform(environment)
    target = [f"--os={os}", f"--cpu={cpu}"]
    if os == "linux":
        target.append(f"--libc={'musl' if environment.libc == 'musl' else 'glibc'}")

    def install() -> PackageSet:
        with scratch_folder() as scratch:
            (scratch / "package.json").write_text(lock.manifest, encoding="utf-8")
            (scratch / "package-lock.json").write_text(lock.lock, encoding="utf-8")
            # Not `npm ci`, which refuses a lock from a mirror that lacks some platform's optional package.
            _npm("install", "--package-lock", "--include=optional", *target, cwd=scratch)
            return _describe(scratch)

    try:
        return remembered_set(["npm", lock.lock, target], install)
    except _NpmFailed as error:
        raise PlatformError(
            f"The tool's npm packages cannot be had for {os}-{cpu} ({error}).",
            "Choose releases that support this platform.",
        ) from error
