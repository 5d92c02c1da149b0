"""Windows CPython in a Wine prefix."""

from __future__ import annotations

import contextlib
import getpass
import os
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from lab.system import cached, run

# Python 3.12 crashes in platform.machine() under Wine 8.
PYTHON_VERSION = "3.11"
PYTHON_FOLDER = "Python311"
COMPILER = "x86_64-w64-mingw32-gcc"
_LIBRARY_CHOICES = r"HKCU\Software\Wine\DllOverrides"

# Programs built with Rust take their random numbers from a library that Wine 8 lacks.
_RANDOM_LIBRARY = "bcryptprimitives.dll"
_RANDOM_SOURCE = """
unsigned char SystemFunction036(void *, unsigned long);
__declspec(dllexport) int ProcessPrng(void *data, unsigned long long size) { return SystemFunction036(data, size); }
"""


@dataclass(frozen=True)
class Wine:
    prefix: Path

    @property
    def python(self) -> str:
        return rf"C:\{PYTHON_FOLDER}\python.exe"

    @property
    def profile(self) -> Path:
        """%USERPROFILE%, as this machine spells the path."""
        return self.prefix / "drive_c" / "users" / getpass.getuser()

    @property
    def variables(self) -> dict[str, str]:
        return {
            "WINEPREFIX": str(self.prefix),
            "WINEPATH": rf"C:\{PYTHON_FOLDER};C:\{PYTHON_FOLDER}\Library\bin",
            "WINEDEBUG": "-all",
            # Wine would offer to download .NET and a browser engine, and write to the user's menus.
            "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe=",
            # Wine reads file names in the locale's encoding.
            "LC_ALL": "C.UTF-8",
        }

    def call(self, *command: str) -> None:
        """Run one of Wine's programs. It gets no pipes: the services that it starts would hold them open."""
        quiet = subprocess.DEVNULL
        subprocess.run(command, env=os.environ | self.variables, stdin=quiet, stdout=quiet, stderr=quiet)


def prefix_template() -> Path | None:
    """The cached prefix, or None if there is no micromamba to fetch Windows CPython with."""
    return cached("wine-prefix-2", _build) if shutil.which("micromamba") else None


def _build(prefix: Path) -> None:
    wine = Wine(prefix)
    wine.call("winecfg", "-v", "win10")
    # Wine 8's C runtime lacks `crealf`, which numpy 2 calls. conda-forge's Python comes with Microsoft's.
    wine.call("wine", "reg", "add", _LIBRARY_CHOICES, "/v", "ucrtbase", "/d", "native,builtin", "/f")
    wine.call("wineserver", "--wait")
    target = ["--platform", "win-64", "--prefix", str(prefix / "drive_c" / PYTHON_FOLDER)]
    run("micromamba", "create", "--yes", *target, "--channel", "conda-forge", f"python={PYTHON_VERSION}")
    (source := prefix / "random.c").write_text(_RANDOM_SOURCE)
    library = prefix / "drive_c" / "windows" / "system32" / _RANDOM_LIBRARY
    run(COMPILER, "-shared", "-o", library, source, "-ladvapi32")


@contextlib.contextmanager
def running_wine(template: Path, prefix: Path) -> Iterator[Wine]:
    """A copy of the prefix with its own server, which stays up so that programs start at once."""
    shutil.copytree(template, prefix, symlinks=True, copy_function=_link_or_copy)
    wine = Wine(prefix)
    try:
        wine.call("wineserver", "--persistent")
        wine.call("wine", "cmd", "/c", "exit")
        yield wine
    finally:
        wine.call("wineserver", "--kill")
        wine.call("wineserver", "--wait")


def _link_or_copy(source: str, target: str) -> None:
    """Hard-links a program or library, which never changes and is most of a Wine prefix, and copies any other file."""
    if source.endswith((".dll", ".exe", ".pdb")):
        with contextlib.suppress(OSError):
            os.link(source, target)
            return
    shutil.copy2(source, target)
