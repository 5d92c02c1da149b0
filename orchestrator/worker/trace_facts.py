"""Turns the raw logs of a traced run into a list of what the tool used, with names that are safe to publish.

A fact is a kind and its fields: `file PATH`, `listing PATH`, `program NAME PATH`, `shell COMMAND PATH`,
`runtime PATH VERSION`, `library PATH`, `dlopen NAME`, `loaded PATH VERSION`,
`module NAME PATH VERSION`, `variable NAME STATE` or `service HOST PORT OUTCOME`.
"""

from __future__ import annotations

import contextlib
import functools
import hashlib
import os
import re
import shlex
import shutil
import site
import sys
import sysconfig
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

from . import machine
from .sandbox import Sandbox
from .seals import file_digest
from .trace_names import ABOVE, Names

HASH_DIGITS = 12
_LARGEST_HASHED = 256 << 20
# When a thing had several outcomes, the one that comes last here counts.
_OUTCOMES = (
    "missing", "unreadable", "found", "unset", "set", "unreachable", "refused", "connected", "failing", "answered",
)  # fmt: skip
_SHELL_WORDS = (
    "!",
    "{",
    "command",
    "do",
    "elif",
    "else",
    "env",
    "exec",
    "if",
    "then",
    "type",
    "where",
    "which",
)
_SHELL_BUILTINS = (
    "cd",
    "done",
    "echo",
    "esac",
    "exit",
    "export",
    "false",
    "fi",
    "for",
    "set",
    "test",
    "true",
    "ver",
)
_DATA_ENDINGS = (".cfg", ".conf", ".ini", ".json", ".toml", ".txt", ".yaml", ".yml")
_PYTHONS_OWN = re.compile(
    r"(pyvenv\.cfg|pybuilddir\.txt|\._pth|Setup\.local|[/\\]python3[\d.]*(\.zip|[/\\]os\.pyc?|[/\\]lib-dynload)?)$"
)
# Folders in which the dynamic loader tries each library, and translations of messages.
_LOADERS_GUESS = re.compile(r"/(glibc-hwcaps/[\w-]+|tls|x86_64|aarch64|haswell|avx512_1|atomics|\w+\.mo)$")
_SAMERUNS_VARIABLES = ("SAMERUN_", "NODE_OPTIONS", "NODE_V8_COVERAGE", "PYTHONPATH")
# Things that nearly every program uses, or that differ between any two systems. They are unlikely causes.
_BACKGROUND = {
    "file": re.compile(
        r"/etc/(ld\.so|passwd|group|nsswitch|host|resolv|gai|localtime|selinux|ssl)|.*/(locale|gconv|zoneinfo|ssl)\b"
    ),
    "library": re.compile(
        r"ld-|lib(c|m|dl|rt|util|pthread|gcc_s|stdc\+\+|ffi|z|bz2|lzma|ssl|crypto|uuid|selinux|nss_\w+|python\d*)$"
    ),
    "program": re.compile(r"(sh|bash|dash|cmd|env|uname|ldconfig)$"),
}


def shell_programs(command: str) -> Iterator[str]:
    """The programs that a command line names. Its arguments are left out, since they may hold secrets."""
    words = shlex.shlex(command.replace("\\", "/"), posix=True, punctuation_chars="();<>|&\n")
    words.whitespace, words.whitespace_split = " \t\r", True
    starts_command = True
    with contextlib.suppress(ValueError):
        for word in words:
            if word.startswith("<<"):  # The rest is a here-document, not commands.
                return
            if not word.strip("(;|&\n"):
                starts_command = True
            elif word.lower() == "/c":
                yield from shell_programs(next(words, ""))
            elif starts_command and not (word in _SHELL_WORDS or word.startswith("-") or "=" in word):
                starts_command = False
                if word not in _SHELL_BUILTINS and re.fullmatch(r"[\w./: +-]+", word):
                    yield word


@functools.cache
def _hash(path: str, _changed_ns: int) -> str:
    return file_digest(path)[:HASH_DIGITS]


@functools.cache
def _version(program: str, env: tuple[tuple[str, str], ...]) -> str | None:
    """The version that a program prints for `--version`, or None.

    Only a compiled program that contains the flag is run, because a script might do its work instead.
    """
    content = Path(program).read_bytes()
    if content.startswith(b"#!") or program.lower().endswith((".bat", ".cmd")) or b"--version" not in content:
        return None
    return _version_in(machine.ask(program, "--version", env=dict(env)))


def _version_in(text: str) -> str | None:
    found = re.search(r"(?<![\d.])\d{1,4}(\.\d{1,4}){1,2}", text)
    return found[0] if found else None


def _site_packages() -> list[str]:
    """Python's site-packages folders, without the whole prefix that `site` also lists on Windows."""
    return [folder for folder in site.getsitepackages() if folder.endswith("-packages")]


def _as_folders(paths: Collection[object]) -> tuple[str, ...]:
    """The absolute and real forms of the paths, each ending with a separator, for `str.startswith`."""
    spellings = {spell(str(path)) for path in paths if path for spell in (os.path.abspath, os.path.realpath)}
    return tuple(os.path.join(path, "") for path in sorted(spellings))


def unremarkable_folders(sandbox: Sandbox) -> tuple[str, ...]:
    """The folders to leave out when recording which files the tool used.

    They are those that samerun set up, such as the corpus and the tool's packages, Python's library folders, and the
    kernel's, such as /proc.
    """
    installation, python = sandbox.installation, sysconfig.get_paths()
    shipped = installation.values.get("node_modules"), installation.packages, installation.files
    own = sandbox.root, sandbox.home, sandbox.index, sandbox.env["TMPDIR"], installation.hook
    pythons = python["stdlib"], python["platstdlib"], *_site_packages()
    system = ["/proc", "/sys", "/dev/fd", "/dev/pts"] if sys.platform != "win32" else []
    return _as_folders([*shipped, *own, *pythons, *system])


class Uses:
    """Builds the list of files, programs, libraries, variables and services that a tool used, from tracing's logs.

    `started_ns` is when tracing began, by the file system's clock. `hidden` are paths that an experiment hides from
    the tool.
    """

    def __init__(self, sandbox: Sandbox, started_ns: int, hidden: Collection[str]) -> None:
        self._sandbox, self._started_ns = sandbox, started_ns
        self._names, self._hidden = Names(sandbox), _as_folders(hidden)
        self._env = {
            name: value for name, value in sandbox.env.items() if not name.startswith(_SAMERUNS_VARIABLES)
        }
        self._unremarkable = unremarkable_folders(sandbox)
        self._run_folders = _as_folders([sandbox.folder.parent, sandbox.installation.hook.parent])
        self._program_folders = _as_folders(sandbox.env["PATH"].split(os.pathsep))
        self._site_packages = _as_folders(_site_packages())
        self._shipped = (*self._unremarkable, *_as_folders([sandbox.installation.bin]))
        self._sought_upwards: set[str] = set()
        self.found: dict[tuple[str, str], dict[str, Any]] = {}

    def _add(self, step: str, kind: str, name: str, outcome: str, **details: Any) -> None:
        use = self.found.setdefault(
            (kind, name), {"kind": kind, "name": name, "outcome": outcome, "steps": []}
        )
        use["outcome"] = max(use["outcome"], outcome, key=_OUTCOMES.index)
        use["steps"] += [step] * (step not in ("", *use["steps"]))
        if kind in _BACKGROUND and _BACKGROUND[kind].match(name):
            use.setdefault("is_background", True)
        digest = details.pop("sha256", None)
        if digest:  # Several files may share a name.
            use.setdefault("hashes", set()).add(digest)
        use.update({key: value for key, value in details.items() if value})

    def _file_hash(self, path: str) -> str | None:
        """A short hash of a file that the tool read. None if it is too large, or has changed since tracing began."""
        status = os.stat(path)
        if (
            not os.path.isfile(path)
            or status.st_size > _LARGEST_HASHED
            or status.st_mtime_ns > self._started_ns
        ):
            return None
        return _hash(path, status.st_mtime_ns)

    def _listing_hash(self, path: str) -> str | None:
        if os.stat(path).st_mtime_ns > self._started_ns:
            return None
        names = "\0".join(sorted(map(self._names.masked, os.listdir(path))))
        return hashlib.sha256(os.fsencode(names)).hexdigest()[:HASH_DIGITS]

    def _is_above(self, path: str) -> bool:
        return any(str(folder) == path for folder in self._sandbox.root.parents)

    def _file_name(self, path: str) -> str | None:
        """The name under which a trace records a file that the tool used, such as `~/.toolrc`.

        None for a file that says nothing about the machine, such as one of the corpus.
        """
        inside = os.path.join(path, "")
        if inside.startswith(self._unremarkable) or self._is_above(path) or _PYTHONS_OWN.search(path):
            return None
        if _LOADERS_GUESS.search(path):
            return None
        for folder in map(str, self._sandbox.root.parents):
            if path.startswith(os.path.join(folder, "")):
                rest = os.path.relpath(path, folder).replace(os.sep, "/")
                if rest in self._sought_upwards:
                    return ABOVE + self._names.masked(rest)
        # Ignore the parents of known folders, which the tool touches merely by resolving a path.
        is_on_the_way = any(
            folder.startswith(inside) for folder in (*self._unremarkable, *self._program_folders)
        )
        is_device = os.path.dirname(path) == "/dev"
        if inside.startswith(self._run_folders) or is_on_the_way or is_device:
            return None
        return self._names.of_file(path)

    def _file(self, step: str, path: str, *, is_listed: bool = False) -> None:
        folder = os.path.dirname(path)
        is_among_programs = os.path.join(folder, "") in self._program_folders or (
            os.path.basename(folder) in ("bin", "sbin") and "." not in os.path.basename(path)
        )
        # A folder of programs may also hold settings files, which are not programs.
        is_data = os.path.splitext(path)[1].lower() in _DATA_ENDINGS
        if is_among_programs and not is_listed and not is_data:
            if not _PYTHONS_OWN.search(path) and not os.path.isdir(path):
                self._program(step, path, "", was_run=False)
            return
        if (name := self._file_name(path)) is None:
            return
        try:
            if os.path.join(path, "").startswith(self._hidden):
                raise FileNotFoundError
            digest = self._listing_hash(path) if is_listed else self._file_hash(path)
        except PermissionError:
            self._add(step, "file", name, "unreadable")
        except (OSError, ValueError):
            self._add(step, "file", name, "missing")
        else:
            self._add(step, "file", name, "found", sha256=digest)

    def _program(
        self, step: str, given: str, path: str, version: str | None = None, *, was_run: bool = True
    ) -> None:
        """Records a program that the tool ran or looked for. Only one that it ran is asked for its version."""
        name = re.sub(r"(?i)\.(exe|com|bat|cmd|vbs|vbe|js|jse|wsf|wsh|msc)$", "", os.path.basename(given))
        if re.fullmatch(r"python[\d.]*w?|", name) or re.search(r"\s", name):
            return
        found = shutil.which(str(self._sandbox.cwd / given) if os.path.dirname(given) else given, path=path)
        details: dict[str, Any] = {"version": version}
        # Skip the hash of a program that samerun sent, because the result records it as part of the tool.
        with contextlib.suppress(OSError):
            if found and not found.startswith(self._shipped) and (digest := self._file_hash(found)):
                details["sha256"] = digest
                if was_run and not version:
                    details["version"] = _version(found, tuple(self._env.items()))
        self._add(step, "program", self._names.of_word(name), "found" if found else "missing", **details)

    def _library(self, step: str, kind: str, given: str, version: str | None = None) -> None:
        if given.startswith(self._unremarkable) or ".cpython-" in given:
            return
        name = re.sub(r"(-[\d.]+)?\.(so|dylib|dll|\d).*", "", os.path.basename(given), flags=re.IGNORECASE)
        name, is_loaded, digest = self._names.of_word(name), kind == "loaded", None
        with contextlib.suppress(OSError):
            digest = self._file_hash(given) if is_loaded and os.path.isabs(given) else None
        self._add(step, "library", name, "found" if is_loaded else "missing", sha256=digest, version=version)
        if kind == "dlopen":  # The tool asked for it by name, however common it is.
            self.found["library", name]["is_background"] = False

    def _module(self, step: str, name: str, path: str, version: str) -> None:
        """Records an imported Python module as a library that the tool used.

        Only one that was not found, or that comes from the machine's site-packages, is recorded.
        """
        if not path:
            # Ignore missing standard modules: the standard library probes for those of other systems.
            if name not in getattr(sys, "stdlib_module_names", ()):
                self._add(step, "library", self._names.of_word(name), "missing")
        elif path.startswith(self._site_packages):
            with contextlib.suppress(OSError):
                details = {"sha256": self._file_hash(path), "version": _version_in(version)}
                self._add(step, "library", self._names.of_word(name), "found", **details)

    def variable(self, step: str, name: str, state: str, *, is_background: bool = False) -> None:
        """Records that the tool read the environment variable `name`, whose `state` is `set` or `unset`.

        A variable that samerun sets for every tool is marked `is_background`, which makes it a less likely cause.
        """
        if not name.startswith(_SAMERUNS_VARIABLES):
            tool = self._sandbox.installation.tool
            is_background |= name in self._env and name not in (*tool["pass_env"], *tool["env"])
            self._add(step, "variable", self._names.of_word(name), state, is_background=is_background)

    def add(self, step: str, facts: Collection[Sequence[str]]) -> None:
        # A tool that seeks a file in each folder above the corpus also looks in the one that samerun made.
        start = os.path.join(self._sandbox.root.parent, "")
        paths = (fact[1] for fact in facts if fact[0] in ("file", "listing") and fact[1].startswith(start))
        self._sought_upwards.update(path[len(start) :].replace(os.sep, "/") for path in paths)
        for fact in facts:
            # A process that was killed may have left half a record, or a name may hold a separator.
            with contextlib.suppress(ValueError, IndexError, TypeError):
                self._add_fact(step, fact)

    def _add_fact(self, step: str, fact: Sequence[str]) -> None:
        kind, subject, *rest = fact
        if kind in ("file", "listing"):
            self._file(step, subject, is_listed=kind == "listing")
        elif kind in ("program", "shell"):
            for program in shell_programs(subject) if kind == "shell" else [subject]:
                self._program(step, program, rest[-1])
        elif kind == "runtime":
            self._program(step, subject, "", rest[0])
        elif kind in ("library", "dlopen", "loaded"):
            self._library(step, kind, subject, *rest)
        elif kind == "module":
            self._module(step, subject, *rest)
        elif kind == "variable":
            self.variable(step, subject, rest[0])
        elif kind == "service" and not subject.startswith(self._run_folders):
            self._add(step, "service", self._names.of_service(subject, rest[0]), rest[1])

    def as_records(self) -> list[dict[str, Any]]:
        records = []
        for use in self.found.values():
            record = {key: value for key, value in use.items() if key != "hashes"}
            if hashes := sorted(use.get("hashes", ())):
                combined = hashlib.sha256("".join(hashes).encode()).hexdigest()[:HASH_DIGITS]
                record["sha256"] = hashes[0] if len(hashes) == 1 else combined
            records.append(
                {**record, "outcome": "connected" if use["outcome"] == "answered" else use["outcome"]}
            )
        return records
