"""samerun's jobs as nox sessions. Arguments after `--` go to the command.

from samerun.sessions import add_sessions

add_sessions()
"""

from __future__ import annotations

import sys
from collections.abc import Sequence

import nox

_JOBS = {
    "matrix": (["matrix"], "Measure every platform and write the summary."),
    "run": (["run"], "Measure one platform."),
    "summarize": (["summarize"], "Judge and summarise results that were measured elsewhere."),
    "overview": (["report", "--format", "markdown"], "Print the overview table of stored results."),
    "triage": (["triage"], "Judge an outsider's reproduction report."),
}


def _add(name: str, arguments: Sequence[str], description: str, install: Sequence[str]) -> None:
    def job(session: nox.Session) -> None:
        if install:
            session.install(*install)
        python = "python" if install else sys.executable
        # No pipe for stderr: nox would merge it into stdout, where only results belong.
        session.run(python, "-m", "samerun", *arguments, *session.posargs, stderr=None, external=not install)

    job.__doc__ = description
    backend = None if install else "none"
    nox.session(name=name, venv_backend=backend, reuse_venv=True, default=name == "matrix")(job)


def add_sessions(install: Sequence[str] = ()) -> None:
    """Adds `matrix`, `run`, `summarize`, `overview` and `triage`.

    They use the samerun that the noxfile imported, or one that pip installs with the arguments `install`.
    """
    for name, (arguments, description) in _JOBS.items():
        _add(name, arguments, description, install)
