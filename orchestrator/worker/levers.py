"""Levers: the code that sets each condition on the target, and observes its actual value.

Conditions that shape the staged corpus or its path are set in `staging.py` and `sandbox.py` instead.
"""

from __future__ import annotations

import contextlib
import glob
import os
import platform
import shlex
import shutil
import sys
import time
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from datetime import date, datetime, timezone
from pathlib import Path
from typing import NamedTuple

from . import cpu_features, machine, steadying
from .document_order import AS_IN_THE_FILE, CORPUS_FILE, reorder
from .sandbox import Sandbox
from .surroundings import GIT_SETTINGS, ignore_patterns, telling_folders

_DAY = 86400
_PINNED_TIME = 1_577_836_800  # 2020-01-01
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS", "GOMAXPROCS")
# A result from a large machine must not make a tool start thousands of workers on a small one.
_MOST_PRETENDED_CORES = 256
_FAKETIME = ("/usr/lib*/faketime", "/usr/lib/*/faketime", "/usr/local/lib/faketime")
# A wrapper that delays git's subcommands. If the tool waits out the delay, it has no timeout to trigger, so that
# subcommand is not delayed again.
_SLOW_GIT = """#!/bin/sh
for word; do case $word in -*|*[!a-z-]*) ;; *) break;; esac; done
case $word in
  -*|*[!a-z-]*|config|version) ;;
  {words}) [ -e {folder}/"$word.waited" ] || {{ sleep 11 >/dev/null 2>&1; : > {folder}/"$word.waited"; }};;
esac
exec {git} "$@"
"""


class Lever(NamedTuple):
    """The functions that impose one condition, such as the locale, on the tool, and read back its actual value.

    `set` changes the tool's environment, and `set_staged` the unpacked corpus. They get `default` if the run does not
    ask for a value.

    `observe` and `observe_staged` return the value that the tool really had, or None if that is unknown. The first is
    called once for a run, and the second for each repository, after it was measured.
    """

    set: Callable[[Sandbox, str], None] | None = None
    observe: Callable[[Sandbox], str | None] | None = None
    set_staged: Callable[[Sandbox, str], None] | None = None
    observe_staged: Callable[[Sandbox], str | None] | None = None
    default: str | None = None


def _set_hash_seed(sandbox: Sandbox, seed: str) -> None:
    sandbox.env["PYTHONHASHSEED"] = seed


def _set_encoding(sandbox: Sandbox, encoding: str) -> None:
    sandbox.env.update(SAMERUN_ENCODING=encoding, PYTHONIOENCODING=encoding, PYTHONUTF8="0")


def _set_cores(sandbox: Sandbox, asked: str) -> None:
    count = min(int(asked), max(os.cpu_count() or 1, _MOST_PRETENDED_CORES))
    sandbox.env.update(dict.fromkeys((*_THREAD_VARIABLES, "SAMERUN_LEVER_CORES"), str(count)))
    if sys.platform == "linux":
        # Limits this thread and all that it starts. The pid picks the cores, so that parallel runs spread out.
        cores = sorted(os.sched_getaffinity(0))
        first = os.getpid() % len(cores)
        with contextlib.suppress(OSError):
            os.sched_setaffinity(0, (cores[first:] + cores[:first])[:count])


def _cores(_: Sandbox) -> str | None:
    count = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    return str(count) if count else None


def _set_cpu(sandbox: Sandbox, level: str) -> None:
    if machine.arch() == "x86_64" and level < (cpu_features.native_level() or "x86-64-v3"):
        sandbox.env.update(cpu_features.VARIABLES[level])


def _cpu(sandbox: Sandbox) -> str | None:
    """The instruction set level that the tool's libraries use, such as `x86-64-v2`.

    None if it is unknown, as when the tool's definition sets some of the variables that limit CPU features.
    """
    given = {name: sandbox.env[name] for name in cpu_features.VARIABLES["x86-64-v2"] if name in sandbox.env}
    if not given:
        return cpu_features.native_level()
    return next((level for level, variables in cpu_features.VARIABLES.items() if variables == given), None)


def _collates(env: Mapping[str, str]) -> bool:
    return machine.ask("sh", "-c", r"printf 'B\na\n' | sort", env=env).startswith("a")


def _set_locale(sandbox: Sandbox, name: str) -> None:
    def compile_into(folder: Path) -> None:
        machine.ask("localedef", "-i", name.partition(".")[0], "-f", "UTF-8", str(folder / name))

    # Node sorts by LANG and ignores LC_COLLATE. But keep a LANG that was set to choose another encoding.
    wanted = dict.fromkeys(("LC_COLLATE", *["LANG"] * (sandbox.env.get("LANG") == "C.UTF-8")), name)
    if not _collates({**sandbox.env, **wanted}) and shutil.which("localedef"):
        wanted["LOCPATH"] = str(
            sandbox.installation.store.built(f"{name} {machine.arch()} {platform.libc_ver()}", compile_into)
        )
    if _collates({**sandbox.env, **wanted}):
        sandbox.env.update(wanted)


def _locale(sandbox: Sandbox) -> str:
    name = next(filter(None, map(sandbox.env.get, ("LC_ALL", "LC_COLLATE", "LANG"))), "C")
    return name if name.partition(".")[0] not in ("C", "POSIX") and _collates(sandbox.env) else "C"


def _day(seconds: float) -> date:
    return datetime.fromtimestamp(seconds, timezone.utc).date()


def _set_date(sandbox: Sandbox, day: str) -> None:
    days = int(day) if day[0] in "+-" else (date.fromisoformat(day) - _day(time.time())).days
    if sandbox.is_python:
        log = str(sandbox.folder / "clock")
        sandbox.env.update(SAMERUN_LEVER_CLOCK=str(days * _DAY), SAMERUN_LEVER_CLOCK_LOG=log)
    elif found := [file for folder in _FAKETIME for file in glob.glob(f"{folder}/libfaketimeMT.so.1")]:
        sandbox.env.update(
            LD_PRELOAD=found[0], FAKETIME=f"{days:+}d", FAKETIME_DONT_FAKE_MONOTONIC="1", NO_FAKE_STAT="1"
        )


@contextlib.contextmanager
def reading_the_clock(sandbox: Sandbox) -> Iterator[None]:
    """Makes a Python tool log its clock's time during a `with` block, so that the result can record the date it saw.

    This slows the tool's start, so use it only around steps that are not timed.
    """
    env = sandbox.env
    if sandbox.is_python:
        sandbox.env = {**env, "SAMERUN_LEVER_CLOCK_LOG": str(sandbox.folder / "clock")}
        sandbox.load_hook()
    try:
        yield
    finally:
        sandbox.env = env


def _date(sandbox: Sandbox) -> str:
    noted = machine.read_text(str(sandbox.folder / "clock"))
    if "FAKETIME" in sandbox.env:
        noted = machine.ask("date", "+%s", env=sandbox.env)
    return str(_day(next((int(word) for word in noted.split() if word.isdecimal()), time.time())))


def _set_file_times(sandbox: Sandbox, order: str) -> None:
    start = int(time.time()) // _DAY * _DAY if order == "today" else _PINNED_TIME
    step = {"ascending": 1, "descending": -1}.get(order, 0)
    follows = os.utime not in os.supports_follow_symlinks
    for number, path in enumerate(sandbox.staged_paths):
        with contextlib.suppress(OSError):  # Windows refuses long paths.
            os.utime(path, (start + step * number,) * 2, follow_symlinks=follows)


def _has_documents(sandbox: Sandbox) -> bool:
    return sandbox.staged_paths[1:] == [str(sandbox.root / CORPUS_FILE)]


def _set_document_order(sandbox: Sandbox, order: str) -> None:
    if _has_documents(sandbox):
        reorder(sandbox.root / CORPUS_FILE, order)


def _document_order(sandbox: Sandbox) -> str | None:
    return sandbox.conditions.get("document-order", AS_IN_THE_FILE) if _has_documents(sandbox) else None


def _names(sandbox: Sandbox) -> set[str]:
    git_data = str(sandbox.root / ".git")
    paths = (path for path in sandbox.staged_paths[1:] if not (path + os.sep).startswith(git_data + os.sep))
    return set(map(os.path.basename, paths))


def _name_form(sandbox: Sandbox) -> str | None:
    names = [name for name in _names(sandbox) if not name.isascii()]
    if not all(unicodedata.is_normalized("NFD", name) for name in names):
        return "nfc"
    return None if all(unicodedata.is_normalized("NFC", name) for name in names) else "nfd"


def _set_git_config(sandbox: Sandbox, settings: str) -> None:
    for number, (key, _, value) in enumerate(setting.partition("=") for setting in settings.split(",")):
        sandbox.env.update({f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value})
        sandbox.env["GIT_CONFIG_COUNT"] = str(number + 1)


def _git_config(sandbox: Sandbox) -> str:
    # Point GIT_DIR away from the corpus, whose own git settings are the same on every machine.
    listed = machine.ask("git", "config", "--list", env={**sandbox.env, "GIT_DIR": str(sandbox.index)})
    settings = dict(line.lower().partition("=")[::2] for line in listed.splitlines())
    known = [f"{key}={settings[key]}" for key in GIT_SETTINGS if settings.get(key, "").isalnum()]
    return ",".join(known) or "default"


def _write_ignore_files(sandbox: Sandbox, files: str) -> None:
    for name, _, patterns in (file.partition(":") for file in files.split(";")):
        (sandbox.root.parent / name).write_bytes(patterns.replace(",", "\n").encode() + b"\n")


def _ignore_files(sandbox: Sandbox) -> str:
    found = ignore_patterns(sandbox.root, _names(sandbox))
    return ";".join(f"{name}:{','.join(patterns)}" for name, patterns in found.items()) or "none"


def _root_folders(sandbox: Sandbox) -> str:
    above = [name for name in sandbox.root.parent.parts if name != sandbox.conditions.get("root-path")]
    return "/".join(telling_folders(above)) or "none"


def _set_timeout(sandbox: Sandbox, word: str) -> None:
    if sandbox.is_python:
        sandbox.env["SAMERUN_LEVER_TIMEOUT"] = word
    elif sys.platform != "win32" and (git := shutil.which("git", path=sandbox.env["PATH"])):
        (folder := sandbox.folder / "slow").mkdir()
        places = {"folder": shlex.quote(str(folder)), "git": shlex.quote(git)}
        (folder / "git").write_text(_SLOW_GIT.format(words="*" if word == "all" else f"'{word}'", **places))
        (folder / "git").chmod(0o755)
        sandbox.env["PATH"] = os.pathsep.join([str(folder), sandbox.env["PATH"]])


def _timeout(sandbox: Sandbox) -> str | None:
    """The value to record for the `timeout` condition, which imitates a machine so slow that timeouts expire.

    It is the value asked for, or `none` if that could not be applied. A tool's own timeouts cannot be observed.
    """
    asked = sandbox.conditions.get("timeout")
    return asked and (asked if sandbox.is_python or (sandbox.folder / "slow").exists() else "none")


# By the condition's name. The definition's own `env` comes later, and so wins.
LEVERS = {
    "hash-seed": Lever(_set_hash_seed, lambda sandbox: sandbox.env.get("PYTHONHASHSEED")),
    "encoding": Lever(_set_encoding),
    "threads": Lever(_set_cores, _cores),
    "cpu": Lever(_set_cpu, _cpu),
    "locale": Lever(_set_locale, _locale),
    "date": Lever(_set_date, observe_staged=_date),
    "git-config": Lever(_set_git_config, _git_config),
    "timeout": Lever(_set_timeout, _timeout),
    "clock": Lever(steadying.steady_the_clock, observe_staged=steadying.observed_clock),
    "random": Lever(steadying.seed_randomness, observe_staged=steadying.observed_seed),
    # This rewrites the corpus file, so it must come before `mtime`.
    "document-order": Lever(set_staged=_set_document_order, observe_staged=_document_order),
    "mtime": Lever(
        observe=lambda sandbox: sandbox.conditions.get("mtime", "pinned"),
        set_staged=_set_file_times,
        default="pinned",
    ),
    "unicode-names": Lever(observe_staged=_name_form),
    "ignore-file": Lever(set_staged=_write_ignore_files, observe_staged=_ignore_files),
    "root-folders": Lever(observe_staged=_root_folders),
}


def apply_levers(sandbox: Sandbox, *, is_staged: bool = False) -> None:
    for name, lever in LEVERS.items():
        setter = lever.set_staged if is_staged else lever.set
        if setter and (value := sandbox.conditions.get(name, lever.default)):
            setter(sandbox, value)


def observe(sandbox: Sandbox, *, is_staged: bool = False) -> dict[str, str]:
    observers = {name: lever.observe_staged if is_staged else lever.observe for name, lever in LEVERS.items()}
    return {name: value for name, observer in observers.items() if observer and (value := observer(sandbox))}
