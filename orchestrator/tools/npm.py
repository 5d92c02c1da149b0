"""A tool's npm packages: locked once for all platforms, then laid out for each by the controller's npm."""

from __future__ import annotations

import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from orchestrator.cache import digest_of, file_digest, remembered, scratch_folder
from orchestrator.errors import InputError, PlatformError
from orchestrator.parcels import build_parcel
from orchestrator.redact import without_credentials
from orchestrator.results.model import Environment, Package
from orchestrator.text import last_lines
from orchestrator.tools.committed import add_installed
from orchestrator.tools.model import ToolFile
from orchestrator.tools.own_package import npm_name
from orchestrator.tools.packages import PackageSet, remembered_set

NPM_PACKAGE = re.compile(r"((?:@[\w.-]+/)?\w[\w.-]*)(?:@([^@/:\\]+))?")

_NPM_SECONDS = 1800
_EXACT = re.compile(r"\d+\.\d+\.\d+([-+][\w.+-]+)?")


# The `packages` of a package-lock.json, by their folders.
NpmPackages = dict[str, dict[str, Any]]


class _NpmFailed(Exception):
    pass


class _Locked(msgspec.Struct):
    version: str = ""


class _LockFile(msgspec.Struct):
    packages: dict[str, _Locked]


@dataclass(frozen=True)
class NpmLock:
    manifest: str
    lock: str
    is_from_tool_lock: bool


def node_platform(environment: Environment) -> tuple[str, str]:
    """The machine's system and architecture as Node names them, such as ("win32", "x64")."""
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


def _wanted(file: ToolFile) -> dict[str, str]:
    return {npm_name(entry): entry[len(npm_name(entry)) + 1 :] or "latest" for entry in file.filled_npm}


def npm_asks(file: ToolFile) -> list[str]:
    return [f"npm:{name}@{version}" for name, version in _wanted(file).items()]


def npm_lock_of(file: ToolFile, packages: NpmPackages, *, is_from_tool_lock: bool = True) -> NpmLock:
    manifest = {"name": "tool", "private": True, "dependencies": _wanted(file)}
    lock = {"name": "tool", "lockfileVersion": 3, "requires": True, "packages": packages}
    return NpmLock(
        msgspec.json.encode(manifest).decode(), msgspec.json.encode(lock).decode(), is_from_tool_lock
    )


def _write_project(lock: NpmLock, folder: Path) -> None:
    (folder / "package.json").write_text(lock.manifest, encoding="utf-8")
    (folder / "package-lock.json").write_text(lock.lock, encoding="utf-8")


def lock_npm(file: ToolFile, preferred: NpmPackages | None) -> NpmPackages:
    """Resolves the tool's npm packages for every platform, and returns the `packages` table of npm's lock file.

    The versions in `preferred`, an earlier such table, are kept where they still fit.
    """
    with scratch_folder() as scratch:
        _write_project(npm_lock_of(file, preferred or {}), scratch)
        flags = ["--package-lock", "--lockfile-version=3", "--omit-lockfile-registry-resolved"]
        try:
            _npm("install", "--package-lock-only", "--prefer-online", *flags, cwd=scratch)
        except _NpmFailed as error:
            raise InputError(
                f"{file.path}, at npm: the packages cannot be resolved ({error}).",
                "Check their names and versions, that npm is installed, and that it can reach its registry.",
            ) from error
        packages: NpmPackages = msgspec.json.decode((scratch / "package-lock.json").read_bytes())["packages"]
    return packages


def resolve_npm(file: ToolFile, preferred: NpmPackages | None) -> NpmLock:
    """Chooses a version for each npm package that the tool needs, keeping those in `preferred` where they still fit.

    If the tool's definition asks only for exact versions, the choice is cached. Otherwise it is made anew each time.
    """
    wanted = _wanted(file)
    stored = remembered(
        "resolutions",
        ["npm", wanted, preferred],
        lambda: msgspec.json.encode(lock_npm(file, preferred)),
        still_valid=lambda _: all(map(_EXACT.fullmatch, wanted.values())),
    )
    return npm_lock_of(file, msgspec.json.decode(stored), is_from_tool_lock=False)


def _name_at(place: str) -> str:
    return place.rpartition("node_modules/")[2]


def releases_in(packages: NpmPackages) -> list[str]:
    return [f"{_name_at(place)}@{package.get('version', '')}" for place, package in packages.items() if place]


def optional_but_absent(packages: NpmPackages) -> list[str]:
    """The names of the optional dependencies that are missing from `packages`, a table of npm's lock file.

    npm silently leaves out the packages for other platforms that a mirror does not have.
    """
    optional = {name for package in packages.values() for name in package.get("optionalDependencies", ())}
    return sorted(optional - set(map(_name_at, packages)))


def check_platform_package(file: ToolFile, lock: NpmLock, environment: Environment) -> None:
    """Raises PlatformError if the npm package with the tool's build for this machine is missing from the lock.

    That is an optional dependency such as `tool-linux-x64`, which the definition writes as `tool-{node_platform}`.
    """
    platform, definition = "-".join(node_platform(environment)), msgspec.json.encode(file.tool).decode()
    for name in optional_but_absent(msgspec.json.decode(lock.lock)["packages"]):
        if platform in name and name.replace(platform, "{node_platform}") in definition:
            raise PlatformError(
                f"This platform needs the npm package {name}, which the registry did not have.",
                "Use a registry that has it, then run `samerun tool lock --upgrade` if the tool is locked.",
            )


def _check_obeyed(lock: NpmLock, installed: PackageSet) -> None:
    """Fails if npm installed a package that is not in the lock. npm does that silently when a lock has gaps."""
    locked = releases_in(msgspec.json.decode(lock.lock)["packages"])
    for release in {f"{package.name}@{package.version}" for package in installed.packages}.difference(locked):
        raise PlatformError(
            f"This platform needs the npm package {release}, which the tool's lock does not hold.",
            "Run `samerun tool lock --upgrade` with a registry that has it.",
        )


def _describe(folder: Path) -> PackageSet:
    packages, files = [], set()
    lock = msgspec.json.decode((folder / "package-lock.json").read_bytes(), type=_LockFile)
    for place, locked in lock.packages.items():
        # The lock also lists the packages that are meant for other platforms.
        if place and (folder / place).is_dir():
            own = {path for path in (folder / place).rglob("*") if path.is_file()}
            content = {path.relative_to(folder / place).as_posix(): file_digest(path) for path in own}
            packages.append(Package(_name_at(place), locked.version, digest_of(content)))
            files |= own
    parcel = build_parcel("npm packages", lambda writer: add_installed(writer, folder, files))
    return PackageSet(parcel.digest, packages, {})


def npm_packages_for(lock: NpmLock, environment: Environment) -> PackageSet:
    os, cpu = node_platform(environment)
    target = [f"--os={os}", f"--cpu={cpu}"]
    if os == "linux":
        target.append(f"--libc={'musl' if environment.libc == 'musl' else 'glibc'}")

    def install() -> PackageSet:
        with scratch_folder() as scratch:
            _write_project(lock, scratch)
            # Not `npm ci`, which refuses a lock from a mirror that lacks some platform's optional package.
            _npm("install", "--package-lock", "--include=optional", *target, cwd=scratch)
            return _describe(scratch)

    try:
        installed = remembered_set(["npm", lock.lock, target], install)
    except _NpmFailed as error:
        raise PlatformError(
            f"The tool's npm packages cannot be had for {os}-{cpu} ({error}).",
            "Choose releases that support this platform.",
        ) from error
    if lock.is_from_tool_lock:
        _check_obeyed(lock, installed)
    return installed
