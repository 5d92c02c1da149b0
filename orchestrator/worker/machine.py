"""Collects facts about the platform, such as its system and CPU, that could explain a difference."""

from __future__ import annotations

import glob
import hashlib
import locale
import os
import platform
import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .starting import CAPTURED, start_process

if sys.platform == "win32":
    import ctypes

_ARCH_NAMES = {"amd64": "x86_64", "x64": "x86_64", "aarch64": "arm64"}
_OS_NAMES = {"darwin": "macos", "win32": "windows"}


def canonical_arch(name: str) -> str:
    return _ARCH_NAMES.get(name.lower(), name.lower())


def os_name() -> str:
    return _OS_NAMES.get(sys.platform, sys.platform)


def arch() -> str:
    """The architecture that this Python runs as, which is the one whose packages it can load."""
    if sys.platform == "win32":
        return canonical_arch(sysconfig.get_platform().rpartition("-")[2])
    return canonical_arch(platform.machine())


def read_text(path: str) -> str:
    try:
        return Path(path).read_text(encoding="utf-8", errors="replace")
    except OSError:
        return ""


def ask(*command: str, path: str | None = None, env: Mapping[str, str] | None = None) -> str:
    """Runs a command and returns its output, or "" if it is absent or fails."""
    program = shutil.which(command[0], path=env["PATH"] if env else path)
    if program is None:
        return ""
    try:
        process, _ = start_process([program, *command[1:]], env=env, **CAPTURED)
    except OSError:
        return ""
    with process:
        try:
            answer, _ = process.communicate(timeout=20)
        except subprocess.TimeoutExpired:
            process.kill()
            return ""
    return answer.decode(errors="replace").strip() if process.returncode == 0 else ""


def has_git(path: str | None = None) -> bool:
    # Run it: a Mac without developer tools has a `git` that only fails.
    return ask("git", "--version", path=path).startswith("git version")


def _cpu() -> str | None:
    if sys.platform == "darwin":
        return ask("/usr/sbin/sysctl", "-n", "machdep.cpu.brand_string") or None
    if sys.platform == "win32":
        return os.environ.get("PROCESSOR_IDENTIFIER")
    found = re.search(
        r"^(?:model name|Hardware|CPU part)\s*:\s*(.+)", read_text("/proc/cpuinfo"), re.MULTILINE
    )
    return found[1] if found else None


def _emulation() -> str | None:
    if sys.platform == "win32":
        if hasattr(ctypes.windll.ntdll, "wine_get_version"):
            return "wine"
        is_arm = os.environ.get("PROCESSOR_IDENTIFIER", "").upper().startswith("ARM")
        return "windows-on-arm" if is_arm and arch() != "arm64" else None
    if sys.platform == "darwin":
        return "rosetta" if ask("/usr/sbin/sysctl", "-n", "sysctl.proc_translated") == "1" else None
    # User-mode emulators answer uname themselves, but this file comes from the real kernel.
    kernel_arch = canonical_arch(read_text("/proc/sys/kernel/arch").strip())
    if kernel_arch:
        return f"{arch()} on {kernel_arch}" if kernel_arch != arch() else None
    is_x86 = "vendor_id" in read_text("/proc/cpuinfo")
    return "arm64 on x86_64" if is_x86 and arch() == "arm64" else None


def _libc() -> str | None:
    if sys.platform != "linux":
        return None
    try:
        return os.confstr("CS_GNU_LIBC_VERSION")
    except (ValueError, OSError):
        return "musl" if glob.glob("/lib/ld-musl-*") else None


def _os_version() -> str:
    if sys.platform == "win32":
        return ".".join(map(str, sys.getwindowsversion()[:3]))
    return platform.mac_ver()[0] if sys.platform == "darwin" else platform.release()


def file_system_of(path: Path) -> str | None:
    real = os.path.realpath(path)
    if sys.platform == "win32":
        name = ctypes.create_unicode_buffer(64)
        drive = os.path.splitdrive(real)[0] + "\\"
        ctypes.windll.kernel32.GetVolumeInformationW(drive, None, 0, None, None, None, name, len(name))
        return name.value.lower() or None
    if sys.platform == "linux":
        mounts = re.findall(r"^\S+ (\S+) (\S+)", read_text("/proc/mounts"), re.MULTILINE)
    else:
        mounts = re.findall(r" on (.+) \((\w+)", ask("/sbin/mount"))
    kinds = {point.replace("\\040", " ").rstrip("/") + "/": str(kind) for point, kind in mounts}
    holders = [point for point in kinds if (real + "/").startswith(point)]
    return kinds[max(holders, key=len)] if holders else None


def machine_id() -> str:
    """An id of the running kernel.

    It is equal for a host and its containers, whose timed runs would disturb each other.
    """
    kernel = read_text("/proc/sys/kernel/random/boot_id") or read_text("Z:/proc/sys/kernel/random/boot_id")
    return hashlib.sha256((kernel.strip() or platform.node()).encode()).hexdigest()[:16]


def environment() -> dict[str, Any]:
    return {
        "os": os_name(),
        "os_version": _os_version(),
        "arch": arch(),
        "libc": _libc(),
        "cpu": _cpu(),
        "cpu_count": os.cpu_count(),
        "python": platform.python_version(),
        "git": has_git(),
        # Elsewhere the tool is given a UTF-8 locale.
        "encoding": locale.getpreferredencoding(False).lower() if sys.platform == "win32" else "utf-8",
        "emulation": _emulation(),
    }
