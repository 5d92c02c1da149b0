"""`python noxfile.py -s SESSION`, which brings nox if it is missing, or `nox -s SESSION`. `--list` names them."""

from __future__ import annotations

import importlib.util
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
NOX_REQUIREMENT = "nox>=2025.2.9"


def rerun_with_nox() -> int:
    """Installs nox under .nox/, which git ignores, and runs this file again with it."""
    home = ROOT / ".nox" / f"bootstrap-{sys.version_info.major}.{sys.version_info.minor}"
    python = home / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if not (home / "ready").exists():
        sys.stderr.write(f"Installing nox into {home}\n")
        steps = (
            [sys.executable, "-m", "venv", "--clear", str(home)],
            [str(python), "-m", "pip", "install", "-q", NOX_REQUIREMENT],
        )
        if any(subprocess.call(step) for step in steps):
            sys.exit(
                "nox could not be installed. Install it yourself (or Debian's python3-venv), then try again."
            )
        (home / "ready").touch()
    with subprocess.Popen([str(python), __file__, *sys.argv[1:]]) as nox_process:
        while True:
            try:
                return nox_process.wait()
            except KeyboardInterrupt:  # nox got it too, and is cleaning up.
                continue


if __name__ == "__main__" and importlib.util.find_spec("nox") is None:
    sys.exit(rerun_with_nox())

sys.path.insert(0, str(ROOT))

import nox  # noqa: E402

from samerun.sessions import add_sessions  # noqa: E402

nox.options.default_venv_backend = "uv|virtualenv"
nox.options.reuse_venv = "yes"

add_sessions(install=["-e", "."])


def install(session: nox.Session, *groups: str) -> None:
    session.install(
        "-e", ".", *nox.project.dependency_groups(nox.project.load_toml("pyproject.toml"), *groups)
    )


@nox.session(default=False)
def tests(session: nox.Session) -> None:
    """Run the tests. Those that need the lab skip, with the reason, unless it is up."""
    install(session, "test")
    # One process more than there are cores, because many tests wait for a download, a server or a timeout.
    processes = (os.cpu_count() or 1) + 1
    session.run("pytest", *(session.posargs or [f"--numprocesses={processes}", "--dist=loadgroup"]))


@nox.session(default=False)
def quick(session: nox.Session) -> None:
    """Run the tests that need no download and no server, in under a minute."""
    install(session, "test")
    session.run("pytest", "-m", "quick", *(session.posargs or ["--numprocesses=auto"]))


@nox.session(default=False)
def lint(session: nox.Session) -> None:
    """Check style, the direction of imports, and the safety of the workflows."""
    install(session, "lint")
    session.run("ruff", "check", ".")
    session.run("ruff", "format", "--check", ".")
    session.run("lint-imports")
    session.run(
        "zizmor",
        "--offline",
        "--quiet",
        "--persona=pedantic",
        ".github/workflows",
        "templates/starter/pull-request.yml",
    )


@nox.session(default=False)
def typecheck(session: nox.Session) -> None:
    """Check the source with strict mypy."""
    install(session, "typecheck")
    session.run("mypy")


@nox.session(default=False)
def lab(session: nox.Session) -> None:
    """Start Docker, sshd and Wine, run the tests that need them (or a command), and take them down."""
    install(session, "test")
    session.run("python", "-m", "lab", *session.posargs)


@nox.session(default=False)
def bench(session: nox.Session) -> None:
    """Measure what samerun itself costs, each line beside its baseline."""
    install(session, "test")
    session.run("python", "-m", "bench", *session.posargs)


if __name__ == "__main__":
    nox.main()
