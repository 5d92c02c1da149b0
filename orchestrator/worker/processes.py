"""Running a tool's processes: timed, bounded in time and output, and never left behind."""

from __future__ import annotations

import codecs
import contextlib
import errno
import itertools
import os
import re
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, NamedTuple

from .cores import Cores
from .failure import TRY_IT, Cancelled, Failure, ToolAbsent
from .last_words import LIBRARY_ADVICE, LastWords, Transcript, read_last_words
from .process_tree import CREATION_FLAGS, MARK, ProcessTree, kill_marked, kill_scopes, new_scope, starting_in
from .redaction import Redactor
from .starting import start_process

_STDERR_KEPT_BYTES = 4096
# How long output may go on arriving after a process has ended, from children that it left running.
_DRAIN_SECONDS = 2.0
# From here on, exit codes are those of a shell or of Windows for a program that crashed or could not start.
_FIRST_ABNORMAL_CODE = 126
_WINDOWS_DLL_NOT_FOUND = 0xC0000135
_WINDOWS_COMMAND_TOO_LONG = 206


class Output(NamedTuple):
    text: str
    ms: float
    stderr: str = ""
    transcript: Transcript | None = None  # Of a command's standard error, of which `stderr` is only the end.


def find_program(name: str, env: Mapping[str, str], cwd: Path) -> str:
    found = shutil.which(str(cwd / name) if os.path.dirname(name) else name, path=env.get("PATH", ""))
    if found is None:
        raise ToolAbsent(
            f"The program `{name}` was not found, or is not executable. "
            "Install it on this platform, or give the tool definition `install`, `binary` or `setup`."
        )
    return found


def _pump(stream: IO[bytes] | None, consume: Callable[[bytes], None]) -> threading.Thread:
    def read_to_end() -> None:
        assert stream is not None
        with stream:
            while chunk := os.read(stream.fileno(), 1 << 16):
                consume(chunk)
        consume(b"")

    thread = threading.Thread(target=read_to_end, daemon=True)
    thread.start()
    return thread


class Child:
    """One running process of the tool.

    The callback `consume` gets its stdout in chunks, and an empty chunk at the end. With `consume_stderr` it gets
    stderr too.
    """

    def __init__(
        self,
        argv: Sequence[str],
        env: Mapping[str, str],
        cwd: Path,
        mark: str,
        consume: Callable[[Child, bytes], None],
        stdin: int,
        consume_stderr: bool,
    ) -> None:
        program = find_program(argv[0], env, cwd)
        if sys.platform == "win32" and program.lower().endswith((".bat", ".cmd")):
            _refuse_batch_syntax(argv)
        self.stopped_because: str | None = None
        self._mark = mark
        self.stderr = Transcript()
        try:
            self.process, self.started = start_process(
                [program, *argv[1:]],
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env={**env, MARK: mark},
                cwd=cwd,
                start_new_session=True,
                creationflags=CREATION_FLAGS,
            )
        except (OSError, ValueError) as error:
            raise Failure(f"`{argv[0]}` could not be started ({error}). {_start_advice(error)}") from error
        self.tree = ProcessTree(self.process)

        def keep_stderr(chunk: bytes) -> None:
            self.stderr.add(chunk)
            if consume_stderr:
                consume(self, chunk)

        self._pumps = [
            _pump(self.process.stdout, lambda chunk: consume(self, chunk)),
            _pump(self.process.stderr, keep_stderr),
        ]

    @property
    def stderr_tail(self) -> bytes:
        return self.stderr.end(_STDERR_KEPT_BYTES)

    @property
    def ending(self) -> str:
        """How the process ended, as a clause: "exited with code 1" or "was killed by signal 9"."""
        code = self.process.returncode
        return f"was killed by signal {-code}" if code < 0 else f"exited with code {code}"

    @property
    def ending_advice(self) -> str:
        code = self.process.returncode
        if code == _WINDOWS_DLL_NOT_FOUND:
            return LIBRARY_ADVICE
        if code >= 0:
            return ""
        if code == -signal.SIGILL:
            return "It was built for another kind of processor."
        return "It may have run out of memory." if code == -getattr(signal, "SIGKILL", 0) else "It crashed."

    def close_stdin(self) -> None:
        if self.process.stdin is not None:
            with contextlib.suppress(OSError):
                self.process.stdin.close()

    def drain(self) -> None:
        deadline = time.monotonic() + _DRAIN_SECONDS
        for pump in self._pumps:
            pump.join(max(0.0, deadline - time.monotonic()))

    def stop(self, reason: str) -> None:
        if self.stopped_because is None:
            self.stopped_because = reason
            self.kill()

    def kill(self) -> None:
        """Kills the process and all its descendants."""
        self.tree.kill()
        kill_marked([self._mark])

    @contextlib.contextmanager
    def deadline(self, step: str, seconds: float) -> Iterator[None]:
        # A timer, because `wait(timeout)` polls and would add up to 50 ms to a measured time.
        timer = threading.Timer(seconds, self.stop, [_too_slow(step, seconds)])
        timer.daemon = True
        timer.start()
        try:
            yield
        finally:
            timer.cancel()


def _start_advice(error: Exception) -> str:
    is_too_long = (
        getattr(error, "errno", None) == errno.E2BIG
        or getattr(error, "winerror", None) == _WINDOWS_COMMAND_TOO_LONG
    )
    if is_too_long or isinstance(error, ValueError):
        return "If the query does not fit on a command line, pass it as `{query_file}`."
    return "Check that it was built for this platform."


def _too_slow(step: str, seconds: float) -> str:
    return (
        f"timed out after {seconds:g} s and was ended. "
        f"If it needs longer, raise `{step}` under [timeouts] in the tool definition."
    )


def too_large(limit: int) -> str:
    return f"printed more than the limit of {limit >> 20} MiB and was ended. Make it print only its results."


def _refuse_batch_syntax(argv: Sequence[str]) -> None:
    if any(re.search(r'[&|<>^%!"\r\n]', argument) for argument in argv[1:]):
        raise Failure(
            f"`{argv[0]}` is a batch file, and cmd.exe would interpret its arguments. "
            "Call the program that it wraps instead."
        )


class Supervisor:
    """Starts a tool's processes, and kills those that are still running when `close` is called.

    Until then, a daemon that one command started, such as `index`, may keep running for later commands.
    """

    def __init__(
        self,
        cancelled: threading.Event,
        output_limit: int,
        redactor: Redactor | None = None,
        cores: Cores | None = None,
    ) -> None:
        self._one_core = cores.one if cores else contextlib.nullcontext
        self.redactor = redactor or Redactor()
        self.output_limit = output_limit
        self.total_ms = 0.0
        # Given the path of a program, returns the command under which it is to run, such as strace.
        self.launcher: Callable[[str], list[str]] | None = None
        self._cancelled = cancelled
        self.scope = new_scope()
        self._numbers = itertools.count()
        self._trees: set[ProcessTree] = set()
        self._lock = threading.Lock()

    def check(self) -> None:
        """Raises Cancelled if the run was cancelled."""
        if self._cancelled.is_set():
            raise Cancelled

    def start(
        self,
        argv: Sequence[str],
        env: Mapping[str, str],
        cwd: Path,
        consume: Callable[[Child, bytes], None],
        stdin: int = subprocess.PIPE,
        *,
        consume_stderr: bool = False,
    ) -> Child:
        if self.launcher and (under := self.launcher(program := find_program(argv[0], env, cwd))):
            argv = [*under, program, *argv[1:]]
        with self._lock, starting_in(self.scope):
            self.check()
            mark = f"{self.scope}-{next(self._numbers)}."
            child = Child(argv, env, cwd, mark, consume, stdin, consume_stderr)
            self._trees.add(child.tree)
        return child

    def wait(self, child: Child) -> float:
        """Waits for the child to end, and returns how long it ran in milliseconds."""
        child.process.wait()
        elapsed = (time.perf_counter() - child.started) * 1000
        self.total_ms += elapsed
        self.reap(child)
        return elapsed

    def reap(self, child: Child) -> None:
        """Waits for the child to end, and for the last of its output."""
        child.process.wait()
        child.drain()
        # Forget a finished group at once: an unrelated process could reuse its id before `close`.
        if not child.tree.has_members():
            with self._lock:
                self._trees.discard(child.tree)
            if sys.platform == "win32":
                child.tree.kill()

    def last_words(self, child: Child, stdout: Transcript | None = None) -> LastWords:
        """Summarizes why the child failed, from its stderr. Its stdout is used if only that says what went wrong."""
        said = [stream.text(self.redactor) for stream in (child.stderr, stdout) if stream is not None]
        spoken = [read_last_words(text) for text in said if text.strip()] or [read_last_words("")]
        return next((words for words in spoken if words.is_crash), spoken[0])

    def run(
        self,
        step: str,
        argv: Sequence[str],
        env: Mapping[str, str],
        cwd: Path,
        timeout: float,
        *,
        ok_exit_codes: Sequence[int] | None = None,
        encoding: str = "utf-8",
    ) -> Output:
        """Runs the command `argv` to its end, and returns its output and time. Raises Failure if it fails.

        `step` names the command in error messages, as in "index". `ok_exit_codes` lists the exit codes that mean
        success. It is None if the tool's definition cannot set them for this command, and then only 0 does.
        """
        stdout = bytearray()

        def collect(child: Child, chunk: bytes) -> None:
            if len(stdout) + len(chunk) > self.output_limit:
                child.stop(too_large(self.output_limit))
            else:
                stdout.extend(chunk)

        with self._one_core():
            # Not an empty pipe: grep-like tools would search that instead of the corpus.
            child = self.start(argv, env, cwd, collect, subprocess.DEVNULL)
            with child.deadline(step, timeout):
                elapsed = self.wait(child)
        self.check()
        if child.stopped_because:
            raise Failure(f"The {step} command {child.stopped_because}")
        if child.process.returncode not in (ok_exit_codes or (0,)):
            printed = Transcript()
            printed.add(decode_output(bytes(stdout), encoding).encode())
            words, advice = self.last_words(child, printed), child.ending_advice
            if ok_exit_codes and not words.is_crash and 0 <= child.process.returncode < _FIRST_ABNORMAL_CODE:
                advice = "Fix the tool, or if that code means success, add it to `ok_exit_codes` in its definition."
            raise Failure(words.after(f"The {step} command {child.ending}", advice + TRY_IT))
        stderr = decode_output(child.stderr_tail, encoding)
        return Output(decode_output(bytes(stdout), encoding), elapsed, stderr, child.stderr)

    def close(self) -> None:
        with self._lock:
            for tree in self._trees:
                tree.kill()
            self._trees.clear()
        kill_scopes([self.scope])


def decode_output(data: bytes, fallback: str) -> str:
    """Decodes a tool's output as UTF-8, as UTF-16 if it has PowerShell's byte order mark, or else as `fallback`."""
    try:
        return data.decode("utf-16" if data.startswith(codecs.BOM_UTF16_LE) else "utf-8")
    except UnicodeDecodeError:
        return data.decode(fallback, errors="replace")
