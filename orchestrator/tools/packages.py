"""A tool's Python packages: resolved once for all platforms, then laid out for each by uv."""

from __future__ import annotations

import configparser
import hashlib
import os
import re
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import msgspec

from orchestrator.cache import cache_folder, digest_of, file_digest, locked, remembered, scratch_folder
from orchestrator.config import find_project
from orchestrator.errors import InputError, PlatformError
from orchestrator.parcels import Parcel, build_parcel
from orchestrator.redact import without_credentials
from orchestrator.results.model import Environment, Package
from orchestrator.text import last_lines
from orchestrator.tools.model import ToolFile
from orchestrator.tools.sources import files_in
from orchestrator.worker.placeholders import fill

_UV_SECONDS = 1800
_MANYLINUX_MINORS = (17, 28, *range(31, 41))
# The installer writes these, with paths of the controller in some.
_INSTALLER_FILES = re.compile(r"\.dist-info/(RECORD|INSTALLER|REQUESTED|direct_url\.json|uv_\w+\.json)$")


class _UvFailed(Exception):
    pass


class PackageSet(msgspec.Struct, frozen=True):
    digest: str
    packages: list[Package]
    scripts: dict[str, str]


@dataclass(frozen=True)
class Resolution:
    requirements: tuple[str, ...]
    versions: str


def _index_settings() -> dict[str, str]:
    """uv does not read pip's configuration, which is where most people have named their mirror."""
    if {"UV_DEFAULT_INDEX", "UV_INDEX_URL"} & os.environ.keys():
        return {}
    command = [sys.executable, "-m", "pip", "config", "list"]
    settings = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    mirror = os.environ.get("PIP_INDEX_URL") or next(iter(re.findall(r"\.index-url='(.+)'", settings)), None)
    return {"UV_DEFAULT_INDEX": mirror} if mirror else {}


def _uv(*arguments: str | Path, cwd: Path) -> None:
    from uv import find_uv_bin

    command = [find_uv_bin(), *arguments, "--quiet", "--color=never", "--python", sys.executable]
    try:
        env = {**os.environ, **_index_settings()}
        subprocess.run(command, cwd=cwd, env=env, capture_output=True, timeout=_UV_SECONDS, check=True)
    except subprocess.TimeoutExpired as error:
        raise _UvFailed(f"no answer in {_UV_SECONDS} s") from error
    except subprocess.CalledProcessError as error:
        raise _UvFailed(without_credentials(last_lines(error.stderr, 6))) from error


def _wheel_of(path: Path) -> Path:
    """A wheel in the cache, named by the content that it was built from."""
    files = files_in(path, skip_ignored=True) if path.is_dir() else [path]
    key = digest_of([[str(f.relative_to(path.parent)), file_digest(f)] for f in sorted(files) if f.is_file()])
    folder = cache_folder("wheels") / key[:32]
    with locked(f"wheel-{key}"), scratch_folder() as scratch:
        if not folder.exists():
            (built := scratch / "dist").mkdir()
            if path.suffix == ".whl":
                (built / path.name).write_bytes(path.read_bytes())
            else:
                # By way of an sdist, so that a stale build folder in the checkout cannot leak in.
                _uv("build", *([] if path.is_dir() else ["--wheel"]), "--out-dir", built, path, cwd=scratch)
            built.rename(folder)
    return next(folder.glob("*.whl"))


def _requirement(file: ToolFile, text: str) -> str:
    name, extras = re.sub(r"\[[\w,. -]*\]$", "", text), "".join(re.findall(r"\[[\w,. -]*\]$", text))
    if "://" in name or not (
        name.startswith((".", "~")) or name.endswith(".whl") or re.search(r"[/\\]", name)
    ):
        return text
    for base in (file.path.parent, find_project().root):
        path = (base / Path(name).expanduser()).resolve()
        if path.is_file() or (path / "pyproject.toml").exists() or (path / "setup.py").exists():
            wheel = _wheel_of(path)
            return f"{wheel.name.partition('-')[0]}{extras} @ {wheel.as_uri()}"
    raise InputError(
        f"{file.path}, at install: {name} is not a Python project or wheel.",
        "Give its path from the definition's folder.",
    )


def resolve(file: ToolFile) -> Resolution | None:
    """Exact requirements keep their first resolution until the cache is cleared; others are resolved anew."""
    tool = file.tool
    if not tool.install:
        return None

    def compile_versions() -> bytes:
        with scratch_folder() as scratch:
            (scratch / "in.txt").write_text("\n".join(requirements), encoding="utf-8")
            _uv(
                "pip",
                "compile",
                "in.txt",
                "--universal",
                "--no-header",
                "--no-annotate",
                "-o",
                "out.txt",
                cwd=scratch,
            )
            return (scratch / "out.txt").read_bytes()

    try:
        values = {"release": tool.release, **file.options}
        requirements = tuple(_requirement(file, fill(text, values)) for text in tool.install)
        is_exact = all(re.search(r"==[^*]+$|\.whl$", requirement) for requirement in requirements)
        key = [requirements, sys.version_info[:2]]
        versions = remembered("resolutions", key, compile_versions, still_valid=lambda _: is_exact)
    except _UvFailed as error:
        raise InputError(
            f"{file.path}, at install: the packages cannot be resolved ({error}).",
            "Check their names and versions, and that the package index can be reached.",
        ) from error
    return Resolution(requirements, versions.decode())


def _target_triple(environment: Environment) -> str:
    arch = {"arm64": "aarch64", "win32": "i686"}.get(environment.arch or "", environment.arch)
    if environment.os != "linux":
        return f"{arch}-pc-windows-msvc" if environment.os == "windows" else f"{arch}-apple-darwin"
    if environment.libc == "musl":
        return f"{arch}-unknown-linux-musl"
    glibc = re.search(r"2\.(\d+)", environment.libc or "")
    supported = [minor for minor in _MANYLINUX_MINORS if glibc and minor <= int(glibc[1])]
    return f"{arch}-manylinux_2_{max(supported, default=17)}"


def _console_scripts(site: Path) -> dict[str, str]:
    scripts = {}
    for file in sorted(site.glob("*.dist-info/entry_points.txt")):
        parser = configparser.ConfigParser(delimiters="=", interpolation=None, strict=False)
        vars(parser)["optionxform"] = str
        parser.read(file, encoding="utf-8")
        for name, target in parser["console_scripts"].items() if "console_scripts" in parser else ():
            scripts[name] = "".join(target.partition("[")[0].split())
    return scripts


def _describe(site: Path) -> PackageSet:
    scripts = _console_scripts(site)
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
    files = [
        path
        for path in site.rglob("*")
        if path.is_file() and (path.name == "RECORD" or is_content(path.relative_to(site).as_posix()))
    ]
    return PackageSet(
        build_parcel("packages", lambda writer: writer.add_files(site, files)).digest, packages, scripts
    )


def package_name(requirement: str) -> str:
    return re.sub(r"[-_.]+", "-", re.split(r"[^\w.-]", requirement, maxsplit=1)[0]).lower()


def remembered_set(key: object, install: Callable[[], PackageSet]) -> PackageSet:
    decode = msgspec.json.Decoder(PackageSet).decode
    stored = remembered(
        "packages",
        key,
        lambda: msgspec.json.encode(install()),
        still_valid=lambda stored: Parcel(decode(stored).digest).path.exists(),
    )
    return decode(stored)


def packages_for(resolution: Resolution, environment: Environment) -> PackageSet:
    triple, python = _target_triple(environment), ".".join((environment.python or "").split(".")[:2])

    def install() -> PackageSet:
        with scratch_folder() as scratch:
            (scratch / "in.txt").write_text("\n".join(resolution.requirements), encoding="utf-8")
            (scratch / "pins.txt").write_text(resolution.versions, encoding="utf-8")
            target = [f"--python-platform={triple}", f"--python-version={python}", "--target=site"]
            _uv("pip", "install", "-r", "in.txt", "-c", "pins.txt", "--link-mode=copy", *target, cwd=scratch)
            return _describe(scratch / "site")

    try:
        return remembered_set([resolution.requirements, resolution.versions, triple, python], install)
    except _UvFailed as error:
        raise PlatformError(
            f"The tool's packages cannot be had for Python {python} on {triple} ({error}).",
            "Choose another `python` for this platform, or releases that have wheels for it.",
        ) from error
