import functools
import os
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from orchestrator.conditions.base import Condition, Observation
from orchestrator.errors import InputError
from orchestrator.platforms.model import Platform

_ASK_SECONDS = 30


def _output_of(*command: str) -> str:
    with suppress(OSError, subprocess.SubprocessError):
        return subprocess.run(
            command, capture_output=True, text=True, timeout=_ASK_SECONDS, check=True
        ).stdout.strip()
    return ""


@functools.cache
def _interpreter(version: str) -> str:
    """The path of an installed Python of this version.

    Each candidate is run, because a pyenv shim may be on PATH and not work.
    """
    from uv import find_uv_bin

    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    candidates = [
        shutil.which(f"python{version}"),
        _output_of(find_uv_bin(), "python", "find", "--no-project", "--no-python-downloads", version),
        *map(str, sorted(pyenv.glob(f"versions/{version}.*/bin/python"))),
    ]
    for candidate in filter(None, candidates):
        shown = _output_of(
            candidate, "-c", "import sys; print('%d.%d' % sys.version_info[:2], sys.executable)"
        )
        if shown.startswith(f"{version} "):
            return shown.partition(" ")[2]
    raise InputError(
        f"This machine has no Python {version}.",
        f"Put python{version} on PATH, or run `uv python install {version}`.",
    )


class PythonVersion(Condition):
    """The version, such as 3.12, of the Python that runs the worker and is `{python}` in the tool's commands."""

    name, noun, rank, is_intrusive, changes_installation = "python-version", "Python version", 12, True, True
    pattern, accepted = r"3\.(9|[1-9]\d)", "a version from 3.9 on, such as 3.12"
    hint = "Publish the Python version with the figures. Add scores with `math.fsum`: `sum` changed in 3.12."
    advice = "To get the published figures, use the version of Python that they were measured with."

    def observe(self, seen: Observation) -> str | None:
        return ".".join((seen.result.environment.python or "").split(".")[:2]) or None

    def on_platform(self, platform: Platform, value: str) -> Platform:
        return replace(platform, python=_interpreter(value) if platform.kind == "local" else f"python{value}")
