"""strace, which watches a tool in any language, and can make its calls fail. Only Linux has it."""

from __future__ import annotations

import functools
import os
import re
import shutil
import sys
from collections.abc import Iterator, Sequence

from . import machine

# -D leaves the tool as the child that samerun waits for, so a daemon that it starts does not hold up the step.
_FLAGS = ("-D", "-f", "-qq", "-e", "signal=none")
# --seccomp-bpf stops the tool only at the calls that are wanted.
_WATCHING = (
    "--seccomp-bpf",
    "-xx",
    "-e",
    "trace=%file,connect,getsockopt",
    "-e",
    "verbose=connect,getsockopt",
)
_CALL = re.compile(r"(?P<pid>\d+) +(?:(?P<name>\w+)\(|<\.\.\. \w+ resumed>)(?P<rest>.*)")
_UNFINISHED = " <unfinished ...>"
_TEXT = re.compile(r'"((?:\\x[0-9a-f]{2})*)"')
_READING = ("open", "stat", "lstat", "newfstatat", "fstatat", "access", "faccessat")
_NO_SERVICE = ("0", "53")  # Ports to which the C library connects while it resolves a name.


@functools.cache
def find_strace() -> str | None:
    """The path of strace, or None if it is absent or not allowed to trace, as in some containers."""
    program = shutil.which("strace") if sys.platform == "linux" else None
    works = program and machine.ask(program, *_FLAGS, *_WATCHING, "-o", os.devnull, "sh", "-c", _IS_TRACED)
    return program if works else None


# With -D, a tool that could not be attached to may still run.
_IS_TRACED = (
    "while read name pid; do case $name$pid in TracerPid:[1-9]*) echo yes;; esac; done </proc/$$/status"
)


def watching(program: str, log: str) -> list[str]:
    """The command prefix that logs a program's file and network calls to `log`. `program` is strace's path."""
    return [program, *_FLAGS, *_WATCHING, "-o", log]


def hiding(program: str, paths: Sequence[str]) -> list[str]:
    """The command prefix under which `paths` seem not to exist. `program` is strace's path."""
    chosen = [word for path in paths for word in ("-P", path)]
    return [
        program,
        *_FLAGS,
        "-o",
        os.devnull,
        *chosen,
        "-e",
        "trace=%file",
        "-e",
        "inject=%file:error=ENOENT",
    ]


def refusing_all(program: str) -> list[str]:
    """The command prefix under which every connection is refused. `program` is strace's path."""
    return [
        program,
        *_FLAGS,
        "-o",
        os.devnull,
        "-e",
        "trace=connect",
        "-e",
        "inject=connect:error=ECONNREFUSED",
    ]


def _first_text(arguments: str) -> str:
    found = _TEXT.search(arguments)
    return os.fsdecode(bytes.fromhex(found[1].replace("\\x", ""))) if found else ""


def _calls(log: str) -> Iterator[tuple[str, str]]:
    """Yields the name and the rest of the line for each system call in a strace log.

    A call whose line was split by another process's output is joined up again.
    """
    unfinished: dict[str, tuple[str, str]] = {}
    for found in filter(None, map(_CALL.match, log.splitlines())):
        name, start = (found["name"], "") if found["name"] else unfinished.pop(found["pid"], ("", ""))
        if found["rest"].endswith(_UNFINISHED):
            unfinished[found["pid"]] = name, found["rest"].removesuffix(_UNFINISHED)
        else:
            yield name, start + found["rest"]


def _service(arguments: str) -> tuple[str, str] | None:
    address, port = _first_text(arguments), re.search(r"_port=htons\((\d+)\)", arguments)
    if port:
        return None if port[1] in _NO_SERVICE else (address, port[1])
    return (address, "") if address.startswith("/") and "/nscd/" not in address else None


def _outcome(result: str) -> str:
    if result.startswith("0"):
        return "connected"
    return "refused" if "ECONNREFUSED" in result or "ENOENT" in result else "unreachable"


def _file_fact(name: str, arguments: str, result: str) -> tuple[str, ...] | None:
    path = _first_text(arguments)
    if not path.startswith("/"):  # Nearly always a file of the corpus, which is the working folder.
        return None
    path = os.path.normpath(path)
    if name.startswith("execve"):
        return "program", path, ""
    if not name.startswith(_READING) or re.search("O_WRONLY|O_TRUNC", arguments):
        return None
    if re.search(r"\.so(\.\d+)*$", path):
        is_opened = name.startswith("open") and not result.startswith("-")
        return ("loaded", path, "") if is_opened else ("library", path)
    return "listing" if "O_DIRECTORY" in arguments and "O_PATH" not in arguments else "file", path


def facts_in(log: str) -> Iterator[tuple[str, ...]]:
    """Yields what a strace log shows the tool using, as tuples such as `("file", "/etc/tool.conf")`.

    Python and Node tools are traced into the same tuples. `trace_facts.py` lists their kinds.
    """
    connecting: dict[str, tuple[str, str]] = {}  # By descriptor.
    for name, rest in _calls(log):
        arguments, _, result = rest.rpartition(" = ")
        descriptor = arguments.partition(",")[0]
        if name == "connect":
            if (service := _service(arguments)) and "EINPROGRESS" in result:
                connecting[descriptor] = service
            elif service:
                yield "service", *service, _outcome(result)
        elif name == "getsockopt":
            if "SO_ERROR" in arguments and descriptor in connecting:
                yield "service", *connecting.pop(descriptor), _outcome(arguments.partition("[")[2])
        elif fact := _file_fact(name, arguments, result):
            yield fact
