"""Start the lab, run a command with SAMERUN_LAB naming its description, and take the lab down again."""

from __future__ import annotations

import argparse
import contextlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import msgspec

from lab.description import LAB_VARIABLE, REQUIRED_VARIABLE, Lab
from lab.engine import arm64_emulation, docker_engine
from lab.images import IMAGES, image_archive
from lab.sshd import Sshd
from lab.system import LabError, run, say
from lab.windows_controller import controller_packages, run_python
from lab.wine import COMPILER, prefix_template, running_wine

# Each Debian package, and a program of it that shows whether it is installed.
PACKAGES = {
    "docker.io": "dockerd",
    "gcc-mingw-w64-x86-64-win32": COMPILER,
    "mmdebstrap": "mmdebstrap",
    "openssh-client": "ssh-keygen",
    "openssh-server": "sshd",
    "podman": "podman",
    "python3": "/usr/bin/python3",
    "qemu-user-static": "qemu-aarch64-static",
    "tini": "tini",
    "wine": "wine",
    "wine64": "wineserver",
    # Without it, about one start in 7,000 fails: Linux has put the heap where Windows needs a fixed page.
    "wine64-preloader": "/usr/lib/wine/wine64-preloader",
}
STOP_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP")


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m lab", description=__doc__)
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--install", action="store_true", help="install packages, build the images, and exit")
    mode.add_argument("--hold", action="store_true", help="keep the lab up until Ctrl-C")
    mode.add_argument("--windows", action="store_true", help="run `python -m COMMAND` on Windows CPython")
    parser.add_argument("command", nargs=argparse.REMAINDER, help="default: pytest -m lab")
    options = parser.parse_args()
    try:
        if sys.platform != "linux" or os.geteuid() != 0:
            raise LabError("The lab needs root on x86_64 Debian. Without it, its tests skip.")
        if options.install:
            install()
            return 0
        if options.windows:
            return run_on_windows(options.command or ["pytest", "-m", "quick"])
        with started_lab() as description:
            if options.hold:
                print(f"export {LAB_VARIABLE}={description}", flush=True)
                signal.pause()
            return run_in_lab(options.command or [sys.executable, "-m", "pytest", "-m", "lab"], description)
    except LabError as error:
        say(str(error))
        return 2
    except KeyboardInterrupt:
        return 0 if options.hold else 130


def install() -> None:
    say(f"installing {' '.join(PACKAGES)}")
    unattended = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
    run("apt-get", "update")
    run("apt-get", "install", "--yes", "--no-install-recommends", *PACKAGES, env=unattended)
    for arch in IMAGES:
        image_archive(arch)
    if prefix_template() is not None:
        controller_packages()


def run_on_windows(command: list[str]) -> int:
    """Runs `python -m COMMAND` on Windows CPython.

    Only Wine is started, so tests that need the rest of the lab skip.
    """
    template = prefix_template()
    if template is None:
        raise LabError("micromamba, which fetches Windows CPython, is not on PATH.")
    _on_stop_signals(signal.default_int_handler)
    with (
        tempfile.TemporaryDirectory(prefix="samerun-lab-") as folder,
        running_wine(template, Path(folder) / "wine") as wine,
    ):
        return run_python(wine, ["-m", *command])


@contextlib.contextmanager
def started_lab() -> Iterator[Path]:
    missing = [package for package, program in PACKAGES.items() if not shutil.which(program)]
    if missing:
        raise LabError(f"Not installed: {', '.join(missing)}. Run `python -m lab --install`.")
    _on_stop_signals(signal.default_int_handler)
    with contextlib.ExitStack() as parts:
        try:
            folder = Path(parts.enter_context(tempfile.TemporaryDirectory(prefix="samerun-lab-")))
            description = folder / "lab.json"
            description.write_bytes(msgspec.json.format(msgspec.json.encode(_start_parts(folder, parts))))
            say(f"up in {folder}")
            yield description
        finally:
            # A second Ctrl-C must not leave half a lab behind.
            _on_stop_signals(lambda *_: None)


def _start_parts(folder: Path, parts: contextlib.ExitStack) -> Lab:
    parts.enter_context(arm64_emulation(folder / "binfmt"))
    engine = parts.enter_context(docker_engine(folder / "docker"))
    linux = parts.enter_context(Sshd(folder / "ssh"))
    template = prefix_template()
    if template is None:
        say("no Windows host: micromamba, which fetches Windows CPython, is not on PATH")
        return Lab(engine, linux.host)
    wine = parts.enter_context(running_wine(template, folder / "wine"))
    windows = parts.enter_context(Sshd(folder / "windows", wine=wine))
    return Lab(engine, linux.host, windows.host, str(wine.prefix))


def _on_stop_signals(handler: signal._HANDLER) -> None:
    for name in STOP_SIGNALS:
        signal.signal(getattr(signal, name), handler)


def run_in_lab(command: list[str], description: Path) -> int:
    variables = {LAB_VARIABLE: str(description), REQUIRED_VARIABLE: "1"}
    try:
        return subprocess.call(command, env=os.environ | variables)
    except OSError as error:
        raise LabError(f"Cannot run {command[0]}: {error.strerror}.") from None


if __name__ == "__main__":
    sys.exit(main())
