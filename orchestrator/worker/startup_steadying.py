"""Steadies the clock and the randomness of a tool's Python process. It is imported as `samerun_steadying`."""

import functools
import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_SECOND = 10**9
# The clock must move, or a loop that waits for it would never end, and a rate would divide by zero.
_NANOSECONDS_A_READING = 1000
_UPTIME = 1000 * _SECOND
# These wait for real events, so their timeouts need the real time.
_SCHEDULERS = (
    *("asyncio", "concurrent", "multiprocessing", "queue", "selectors", "subprocess", "threading"),
    *("anyio", "trio"),
)


def _steady_the_clock(start_seconds: str) -> None:
    """Replaces the clock with one that advances only when the tool reads it or sleeps, so work takes no time."""
    passed, real_sleep = 0, time.sleep

    def read(start: int) -> int:
        nonlocal passed
        passed += _NANOSECONDS_A_READING
        return start + passed

    def steady(real: "Callable[[], Any]", start: int, is_in_seconds: bool) -> "Any":
        caller = sys._getframe(1).f_globals
        is_scheduler = str(caller.get("__name__")).partition(".")[0] in _SCHEDULERS
        # The adapter host times the tool's functions for samerun.
        if is_scheduler or str(caller.get("__file__")).endswith("samerun_host.py"):
            return real()
        return read(start) / _SECOND if is_in_seconds else read(start)

    def sleep(seconds: float) -> None:
        nonlocal passed
        real_sleep(seconds)
        passed += int(seconds * _SECOND)

    clock = vars(time)
    starts = {"time": int(start_seconds) * _SECOND, "monotonic": _UPTIME, "perf_counter": _UPTIME}
    for name, start in {**starts, "process_time": 0, "thread_time": 0}.items():
        # Partials, because a plain function would become a method where a class stores it.
        for spelled in {name, f"{name}_ns"} & clock.keys():
            clock[spelled] = functools.partial(steady, clock[spelled], start, spelled == name)
    clock["sleep"] = functools.partial(sleep)


def _seed_randomness(seed: str) -> None:
    """Seeds `random` and `os.urandom`, so that every process draws the same bytes.

    That covers `secrets`, `uuid` and numpy, which all draw from `os.urandom`.
    """
    import random

    source, real_seed = random.Random(int(seed)), random.Random.seed

    def seed_from_source(generator: "Any", a: "Any" = None, version: int = 2) -> None:
        real_seed(generator, source.getrandbits(128) if a is None else a, version)

    vars(os)["urandom"] = vars(random)["_urandom"] = source.randbytes
    if hasattr(os, "getrandom"):
        vars(os)["getrandom"] = lambda size, flags=0: source.randbytes(size)
    type.__setattr__(random.Random, "seed", seed_from_source)
    reseed = vars(random)["seed"] = vars(random)["_inst"].seed
    reseed()
    if hasattr(os, "register_at_fork"):  # `random` has registered a hook that takes a seed from the system.
        os.register_at_fork(after_in_child=reseed)


if __name__ == "samerun_steadying":
    os.close(os.open(os.environ["SAMERUN_STEADIED"], os.O_CREAT | os.O_WRONLY))
    if _start := os.environ.get("SAMERUN_STEADY_CLOCK"):
        _steady_the_clock(_start)
        # `datetime` bypasses `time.time`. Setting a clock shift of 0 patches it to use the faked clock.
        os.environ.setdefault("SAMERUN_LEVER_CLOCK", "0")
    if _seed := os.environ.get("SAMERUN_STEADY_SEED"):
        _seed_randomness(_seed)
