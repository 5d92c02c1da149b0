"""For an experiment, hides a program or file from the tool, sets or unsets a variable, or refuses a connection."""

from __future__ import annotations

import os
from collections.abc import Sequence

from . import strace
from .failure import Failure
from .processes import Supervisor
from .sandbox import Sandbox, path_without
from .trace_names import Names

SEPARATOR = "\x1f"
# The value to use when an experiment sets a variable. A trace does not record the real one.
SET_VALUE = "1"


def load_watchers(sandbox: Sandbox, **settings: Sequence[str]) -> None:
    """Makes the tool's Python and Node processes load the samerun module that logs and hides files and services.

    Each keyword argument is passed to that module as an environment variable: `HIDDEN=[...]` as `SAMERUN_HIDDEN`.
    """
    env = sandbox.env
    env.update({f"SAMERUN_{name}": SEPARATOR.join(values) for name, values in settings.items()})
    sandbox.load_hook()
    option = f'--require "{(sandbox.installation.hook / "samerun_trace.cjs").as_posix()}"'
    if option not in env.get("NODE_OPTIONS", ""):
        env["NODE_OPTIONS"] = f"{option} {env.get('NODE_OPTIONS', '')}".strip()


def _asked(sandbox: Sandbox, kind: str) -> dict[str, str]:
    prefix = f"{kind}:"
    return {
        name[len(prefix) :]: value for name, value in sandbox.conditions.items() if name.startswith(prefix)
    }


def hidden_files(sandbox: Sandbox) -> list[str]:
    return [path for name in _asked(sandbox, "file") for path in Names(sandbox).files_called(name)]


def _has_hook(sandbox: Sandbox) -> bool:
    tool = sandbox.installation.tool
    program = os.path.basename(tool["program"][0]) if tool["program"] else ""
    return bool(sandbox.is_python or tool["node_modules"] or program.startswith("node"))


def _change_variables(sandbox: Sandbox) -> None:
    for name, state in _asked(sandbox, "variable").items():
        if state == "unset":
            sandbox.env.pop(name, None)
            sandbox.env.setdefault("PATH", "")
        elif name in sandbox.installation.tool["pass_env"]:
            sandbox.env.setdefault(name, SET_VALUE)
        else:
            raise Failure(
                f"The variable {name} cannot be set. List it under `pass_env` in the tool definition."
            )


def _strace_for(what: str) -> str:
    if program := strace.find_strace():
        return program
    raise Failure(
        f"{what} a tool that is neither Python nor Node takes strace. Use a Linux platform that has it."
    )


def withhold(sandbox: Sandbox, supervisor: Supervisor) -> None:
    """Hides programs and files from the tool, sets or unsets variables, and refuses connections, for an experiment.

    The run's conditions say which, by names such as `program:rg`, `file:~/.toolrc` or `service:localhost:6333`.
    """
    _change_variables(sandbox)
    if programs := _asked(sandbox, "program"):
        sandbox.env["PATH"] = path_without(programs, sandbox.env["PATH"], sandbox.folder / "path")
    hidden = hidden_files(sandbox)
    refused = [port for name in _asked(sandbox, "service") for port in Names(sandbox).ports_called(name)]
    if hidden or refused:
        load_watchers(sandbox, HIDDEN=hidden, REFUSED=refused)
    if refused and not _has_hook(sandbox):
        if hidden:
            raise Failure("strace cannot hide a file and refuse a service in one run. Vary one at a time.")
        supervisor.launcher = lambda _: strace.refusing_all(_strace_for("Refusing a service to"))
    # The hooks do not reach compiled code, nor the programs that the tool starts.
    elif hidden and (strace.find_strace() or not _has_hook(sandbox)):
        supervisor.launcher = lambda _: strace.hiding(_strace_for("Hiding a file from"), hidden)
