"""A tool's Python packages: resolved once for all platforms, then laid out for each by uv."""

from __future__ import annotations

import configparser
import hashlib
import re
import sys
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import msgspec
from packaging.version import Version

from orchestrator.cache import remembered, scratch_folder
from orchestrator.errors import InputError, PlatformError
from orchestrator.parcels import Parcel, build_parcel
from orchestrator.results.model import Environment, Package
from orchestrator.tools.committed import add_installed
from orchestrator.tools.lock import PythonLock
from orchestrator.tools.model import ToolFile
from orchestrator.tools.own_package import is_local, package_name, without_extras
from orchestrator.tools.sources import local_project
from orchestrator.tools.uv import UvFailed, WheelTarget, refresh_flags, run_uv, wheel_target
from orchestrator.tools.wheels import needs_of, wheel_of

# The installer writes these, with paths of the controller in some.
_INSTALLER_FILES = re.compile(r"\.dist-info/(RECORD|INSTALLER|REQUESTED|direct_url\.json|uv_\w+\.json)$")
# The Python versions to try, starting with the oldest that a platform may have.
_PYTHONS = [f"3.{minor}" for minor in range(9, max(sys.version_info.minor, 14) + 1)]
# No series of Python 3 has come near this many patch releases.
_LAST_PATCH = 64


class PackageSet(msgspec.Struct, frozen=True):
    """A tool's packages as installed for one kind of machine. `digest` is the hash of the archive of their files.

    `scripts` maps the name of each command that they install to its entry point, such as `black:main`. `providers` maps
    the same name to the package that installs it.
    """

    digest: str
    packages: list[Package]
    scripts: dict[str, str]
    providers: dict[str, str] = {}


@dataclass(frozen=True)
class InstallEntry:
    """One item of the `install` list in a tool's definition, converted to a `requirement` that uv can install.

    If the item is the path of a local project, `wheel` is the wheel that was built from it.
    """

    requirement: str
    wheel: Path | None = None

    @property
    def asks(self) -> list[str]:
        """The requirements that the lock file records for this item, to notice later that the definition changed.

        For a local project these are its dependencies, so its code and version can change without making the lock
        stale.
        """
        if self.wheel is None:
            return [" ".join(self.requirement.split())]
        name = self.requirement.partition(" @ ")[0]
        return [f"{name} by its path", *(f"{need} for {name}" for need in needs_of(self.wheel))]


@dataclass(frozen=True)
class Resolution:
    """The exact versions that uv chose for a tool's Python `requirements` and their dependencies.

    `versions` is the text of a requirements file. If it comes from the tool's lock file, it has hashes and is valid for
    every Python from `oldest_python` on.
    """

    requirements: tuple[str, ...]
    versions: str
    oldest_python: str | None = None


@contextmanager
def _resolving(file: ToolFile) -> Iterator[None]:
    try:
        yield
    except UvFailed as error:
        raise InputError(
            f"{file.path}, at install: the packages cannot be resolved ({error}).",
            "Check their names and versions, and that the package index can be reached.",
        ) from error


def _install_entry(file: ToolFile, text: str) -> InstallEntry:
    if not is_local(text):
        return InstallEntry(text)
    wheel, extras = wheel_of(local_project(file, text)), text.removeprefix(without_extras(text))
    return InstallEntry(f"{wheel.name.partition('-')[0]}{extras} @ {wheel.as_uri()}", wheel)


def install_entries(file: ToolFile) -> list[InstallEntry]:
    with _resolving(file):
        return [_install_entry(file, text) for text in file.filled_install]


def _compile(
    requirements: Sequence[str], preferred: PythonLock | None, *flags: str, pins: Sequence[str] = ()
) -> bytes:
    with scratch_folder() as scratch:
        (scratch / "pins.txt").write_text("\n".join(pins), encoding="utf-8")
        (scratch / "in.txt").write_text("\n".join(requirements), encoding="utf-8")
        if preferred is not None:  # uv keeps the versions that it finds in its output, where it can.
            (scratch / "out.txt").write_text("\n".join(preferred.packages), encoding="utf-8")
        plain = ["--no-header", "--no-annotate", "--output-file=out.txt"]
        constraints = ["-c", "pins.txt"] if pins else []  # They take the place of UV_CONSTRAINT.
        run_uv("pip", "compile", "in.txt", *constraints, "--universal", *plain, *flags, cwd=scratch)
        return (scratch / "out.txt").read_bytes()


def resolve(file: ToolFile, entries: Sequence[InstallEntry], preferred: PythonLock | None) -> Resolution:
    """Chooses exact versions for the Python packages in `entries`, the tool's `install` list, and their dependencies.

    The versions in `preferred`, an earlier lock, are kept where they fit. If every entry is a wheel or has a fixed
    version (`click==8.1.7`), the answer is cached. Otherwise it is worked out each time.
    """
    requirements = tuple(entry.requirement for entry in entries)
    is_exact = all(re.search(r"==[^*]+$|\.whl$", requirement) for requirement in requirements)
    by_path = {package_name(entry.requirement) for entry in entries if entry.wheel}
    pins = [f"{name}=={version}" for name, version in sorted(file.pins.items()) if name not in by_path]
    key = [requirements, sys.version_info[:2], *pins, *(preferred.packages if preferred else ())]
    with _resolving(file):
        versions = remembered(
            "resolutions",
            key,
            lambda: _compile(requirements, preferred, pins=pins),
            still_valid=lambda _: is_exact,
        )
    return Resolution(requirements, versions.decode())


def _oldest_python(failure_from: Callable[[str], UvFailed | None]) -> str:
    """The oldest Python version for which the tool's packages resolve, such as `3.10` or `3.12.1`.

    `failure_from` tries one version, and returns uv's error or None.
    """
    failures = {}
    for minor in _PYTHONS:
        failure = failure_from(f"{minor}.{_LAST_PATCH}")
        if failure is None:
            break
        failures[minor] = failure
    else:
        raise failures[f"3.{sys.version_info.minor}"]
    if failure_from(minor) is None:
        return minor
    patch = bisect_left(range(_LAST_PATCH), True, lo=1, key=lambda n: failure_from(f"{minor}.{n}") is None)
    return f"{minor}.{patch}"


def lock_python(file: ToolFile, entries: Sequence[InstallEntry], preferred: PythonLock | None) -> PythonLock:
    """Resolves the tool's Python packages to exact versions and hashes, for its lock file.

    They cover every platform, and every Python from the oldest that the requirements allow. The versions in
    `preferred`, an earlier lock, are kept where they fit.
    """
    requirements = [entry.requirement for entry in entries]
    by_path = {package_name(entry.requirement) for entry in entries if entry.wheel}
    resolved: dict[str, str] = {}

    def failure_from(python: str) -> UvFailed | None:
        # Once one resolution has refreshed uv's cache, the later ones can use it.
        flags = ["--generate-hashes", f"--python-version={python}", *([] if resolved else refresh_flags())]
        try:
            resolved[python] = _compile(requirements, preferred, *flags).decode()
        except UvFailed as failure:
            return failure
        return None

    with _resolving(file):
        oldest = _oldest_python(failure_from)
    lines = (line.split("--hash=") for line in re.sub(r"\\\r?\n", "", resolved[oldest]).splitlines())
    packages = {
        pin.strip(): sorted(map(str.strip, hashes))
        for pin, *hashes in lines
        if package_name(pin) not in {"", *by_path}
    }
    return PythonLock(oldest, packages)


def locked_resolution(entries: Sequence[InstallEntry], lock: PythonLock) -> Resolution:
    lines = [" --hash=".join([pin, *hashes]) for pin, hashes in lock.packages.items()]
    lines += [entry.requirement for entry in entries if entry.wheel]
    return Resolution(tuple(entry.requirement for entry in entries), "\n".join(lines), lock.oldest_python)


def _console_scripts(site: Path) -> Iterator[tuple[str, str, str]]:
    """Yields the name, entry point and package of each console script in `site`."""
    for file in sorted(site.glob("*.dist-info/entry_points.txt")):
        parser = configparser.ConfigParser(delimiters="=", interpolation=None, strict=False)
        vars(parser)["optionxform"] = str
        parser.read(file, encoding="utf-8")
        package = package_name(file.parent.name.partition("-")[0])
        for name, target in parser["console_scripts"].items() if "console_scripts" in parser else ():
            yield name, "".join(target.partition("[")[0].split()), package


def _describe(site: Path) -> PackageSet:
    found = list(_console_scripts(site))
    scripts = {name: entry_point for name, entry_point, _ in found}
    launchers = {f"bin/{name}{suffix}" for name in scripts for suffix in ("", ".exe")}

    def is_content(path: str) -> bool:
        return path not in launchers and path != ".lock" and not _INSTALLER_FILES.search(path)

    packages = []
    for record in sorted(site.glob("*.dist-info/RECORD")):
        name, _, version = record.parent.name.removesuffix(".dist-info").rpartition("-")
        lines = sorted(
            line for line in record.read_text("utf-8").splitlines() if is_content(line.split(",")[0])
        )
        packages.append(
            Package(package_name(name), version, hashlib.sha256("\n".join(lines).encode()).hexdigest())
        )
        # Some packages list their own files at run time.
        record.write_bytes("".join(f"{line}\n" for line in lines).encode())
    files = {
        path
        for path in site.rglob("*")
        if path.is_file() and (path.name == "RECORD" or is_content(path.relative_to(site).as_posix()))
    }
    parcel = build_parcel("packages", lambda writer: add_installed(writer, site, files))
    return PackageSet(parcel.digest, packages, scripts, {name: package for name, _, package in found})


def remembered_set(key: object, install: Callable[[], PackageSet]) -> PackageSet:
    decode = msgspec.json.Decoder(PackageSet).decode
    stored = remembered(
        "packages",
        key,
        lambda: msgspec.json.encode(install()),
        still_valid=lambda stored: Parcel(decode(stored).digest).is_intact(),
    )
    return decode(stored)


def _install(resolution: Resolution, target: WheelTarget, folder: Path, *flags: str) -> None:
    (folder / "in.txt").write_text("\n".join(resolution.requirements), encoding="utf-8")
    (folder / "pins.txt").write_text(resolution.versions, encoding="utf-8")
    if resolution.oldest_python is None:
        wanted = ["-r", "in.txt", "-c", "pins.txt"]
    elif Version(target.python) < Version(resolution.oldest_python):
        raise UvFailed(f"they need Python {resolution.oldest_python} or newer")
    else:
        wanted = ["-r", "pins.txt", "--no-deps", "--verify-hashes"]
    layout = ["--link-mode=copy", "--target=site", *target.arguments]
    run_uv("pip", "install", *wanted, *layout, *flags, cwd=folder, variables=target.variables)


def package_without_wheel(resolution: Resolution, environment: Environment) -> str | None:
    """Names a package that has no wheel for `environment`, or says why installing would fail. None if it would work."""
    with scratch_folder() as scratch:
        try:
            _install(resolution, wheel_target(environment), scratch, "--dry-run", "--only-binary=:all:")
        except UvFailed as error:
            named = re.search(r"([\w.-]+)(?:\{.*?\})?==([\w.!+]+)", str(error))
            return f"{named[1]} {named[2]}" if named else str(error)
    return None


def packages_for(resolution: Resolution, environment: Environment) -> PackageSet:
    target = wheel_target(environment)

    def install() -> PackageSet:
        with scratch_folder() as scratch:
            _install(resolution, target, scratch)
            return _describe(scratch / "site")

    try:
        return remembered_set([resolution.requirements, resolution.versions, target], install)
    except UvFailed as error:
        remedy = "Choose another `python` for this platform, or releases that have wheels for it."
        if re.search("Hash mismatch|Computed:", str(error)):
            remedy = "The index serves another file than the lock records. Find out why before locking anew."
        raise PlatformError(f"The tool's packages cannot be had for {target} ({error}).", remedy) from error
