"""Imitates conditions, such as a timeout, from inside a tool's Python processes.

The start-up hook imports it as `samerun_levers`.
"""

import os
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# How long a task may keep the next from starting. One that waits for another must not hang the tool.
_TURN_SECONDS = 2


def _shift_clock(seconds: str) -> None:
    import datetime
    import functools
    import gc

    shift, now, now_ns = int(seconds), time.time, time.time_ns
    clock = vars(time)
    # Partials, because a plain function would become a method where a class stores it, as `logging` does.
    clock["time"] = functools.partial(lambda: now() + shift)
    clock["time_ns"] = functools.partial(lambda: now_ns() + shift * 10**9)
    for name in ("gmtime", "localtime", "ctime"):
        clock[name] = functools.partial(
            lambda real, at=None: real(time.time() if at is None else at), clock[name]
        )
    clock["strftime"] = functools.partial(
        lambda real, form, at=None: real(form, at or time.localtime()), time.strftime
    )
    # Patch the built-in class's own dict, because a subclass would break `isinstance` and pickling.
    methods = gc.get_referents(vars(datetime.datetime))[0]
    methods["now"] = methods["today"] = classmethod(lambda kind, tz=None: kind.fromtimestamp(time.time(), tz))
    methods["utcnow"] = classmethod(lambda kind: kind.now(datetime.timezone.utc).replace(tzinfo=None))
    gc.get_referents(vars(datetime.date))[0]["today"] = classmethod(
        lambda kind: kind.fromtimestamp(time.time())
    )


def _note_clock(file: str) -> None:
    with open(file, "ab") as log:
        log.write(b"%d\n" % time.time())


def _serialize_thread_pools() -> None:
    """Makes thread pools run one task at a time. Even on one core the system would interleave their threads."""
    import itertools
    from concurrent import futures

    submit, numbers = futures.ThreadPoolExecutor.submit, itertools.count()
    stuck: list[Any] = []

    def submit_and_wait(pool: "Any", function: "Any", /, *args: "Any", **kwargs: "Any") -> "Any":
        future = submit(pool, function, *args, **kwargs)
        if all(task.done() for task in stuck):
            stuck[:] = futures.wait([future], _TURN_SECONDS).not_done
        return future

    def number(future: "Any") -> int:
        """A replacement for a future's hash that is the same in every run: a serial number.

        `as_completed` yields finished futures from a set, so their order depends on their hashes.
        """
        return int(vars(future).setdefault("_samerun_number", next(numbers)))

    for owner, name, method in (
        (futures.ThreadPoolExecutor, "submit", submit_and_wait),
        (futures.Future, "__hash__", number),
    ):
        setattr(owner, name, method)


def _count_cores(count: str) -> None:
    cores = int(count)
    for name in {"cpu_count", "process_cpu_count"} & vars(os).keys():
        vars(os)[name] = lambda: cores
    if hasattr(os, "sched_getaffinity") and len(os.sched_getaffinity(0)) < cores:
        vars(os)["sched_getaffinity"] = lambda _: set(range(cores))
    if cores == 1:
        _serialize_thread_pools()


def _expire_timeouts(word: str) -> None:
    import subprocess

    communicate = subprocess.Popen.communicate

    def too_late(process: "Any", input: "Any" = None, timeout: "Any" = None) -> "Any":
        words = process.args if isinstance(process.args, (list, tuple)) else str(process.args).split()
        # Only once, because a tool may wait in a loop.
        if timeout is not None and word in ("all", *words) and not hasattr(process, "_samerun_expired"):
            process._samerun_expired = True
            raise subprocess.TimeoutExpired(process.args, timeout)
        return communicate(process, input, timeout)

    type.__setattr__(subprocess.Popen, "communicate", too_late)


if __name__ == "samerun_levers":
    for _name, _apply in (
        ("CLOCK", _shift_clock),
        ("CLOCK_LOG", _note_clock),
        ("CORES", _count_cores),
        ("TIMEOUT", _expire_timeouts),
    ):
        if _value := os.environ.get(f"SAMERUN_LEVER_{_name}"):
            _apply(_value)
