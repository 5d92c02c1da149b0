"""Fixes a tool's clock and random numbers, to find out why it is flaky.

That is done inside its Python and Node processes, by `startup_steadying.py` and `startup_steadying.js`.
"""

from __future__ import annotations

import pkgutil
import time

from .sandbox import Sandbox

_DAY = 86400
_NOT_REACHED = "untouched"


def _load_hooks(sandbox: Sandbox) -> None:
    env = sandbox.env
    if "SAMERUN_STEADIED" in env:
        return
    # The injected code creates this file, which proves that it was loaded into one of the tool's processes.
    env["SAMERUN_STEADIED"] = str(sandbox.folder / "steadied")
    script = sandbox.folder / "samerun_steadying.cjs"
    script.write_bytes(pkgutil.get_data(str(__package__), "startup_steadying.js") or b"")
    env["NODE_OPTIONS"] = f'--require "{script.as_posix()}" {env.get("NODE_OPTIONS", "")}'.strip()


def steady_the_clock(sandbox: Sandbox, _: str) -> None:
    sandbox.env["SAMERUN_STEADY_CLOCK"] = str(int(time.time()) // _DAY * _DAY)
    _load_hooks(sandbox)


def seed_randomness(sandbox: Sandbox, seed: str) -> None:
    sandbox.env["SAMERUN_STEADY_SEED"] = seed
    _load_hooks(sandbox)


def _observed(sandbox: Sandbox, name: str) -> str | None:
    asked = sandbox.conditions.get(name)
    return asked and (asked if (sandbox.folder / "steadied").exists() else _NOT_REACHED)


def observed_clock(sandbox: Sandbox) -> str | None:
    return _observed(sandbox, "clock")


def observed_seed(sandbox: Sandbox) -> str | None:
    return _observed(sandbox, "random")
