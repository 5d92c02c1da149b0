"""Starts a local worker as a fork of a process that has already imported it, which halves the cost of a small run.

The fork runs the shipped archive, with the streams, environment and folder that samerun asked for. A worker still
starts afresh if a test alters its archive, names another Python or uses `project.start`, and in every test if
SAMERUN_WORKERS=fresh. This file is also the server's script, so it imports only the standard library.
"""

import contextlib
import filecmp
import gc
import importlib
import json
import os
import runpy
import select
import shutil
import signal
import socket
import struct
import subprocess
import sys
import tempfile

# Holds the server's address, for the tests' other processes.
SERVER = "SAMERUN_TEST_WORKER_SERVER"
_PYTHON = [sys.executable, "-E", "-s"]
_READ_AT_START = ("PYTHON", "LANG", "LC_", "LD_", "TZ")
_NUMBER = struct.Struct("i")


def start_up_settings(env):
    """The variables that a process reads only as it starts, and that a fork therefore cannot change."""
    return {name: value for name, value in env.items() if name.startswith(_READ_AT_START)}


@contextlib.contextmanager
def worker_server(archive):
    """Runs a server that forks the worker in `archive`, and yields its address."""
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as listener:
        address = os.path.join(folder, "socket")
        listener.bind(address)
        listener.listen()
        # A copy, because a test may clear the cache.
        command = [*_PYTHON, __file__, shutil.copy(archive, folder), str(listener.fileno())]
        with subprocess.Popen(command, stdin=subprocess.PIPE, pass_fds=[listener.fileno()]):
            listener.close()
            yield address


class ForkingPopen(subprocess.Popen):
    """Stands in for `subprocess.Popen`. It asks the server for a worker, and starts any other program as usual."""

    _server = None

    def _execute_child(self, args, executable, preexec_fn, close_fds, pass_fds, cwd, env, *rest):
        is_worker = isinstance(args, list) and args[:3] == _PYTHON and str(args[3]).endswith(".pyz")
        if not is_worker or SERVER not in os.environ:
            super()._execute_child(args, executable, preexec_fn, close_fds, pass_fds, cwd, env, *rest)
            return
        request = [args, str(cwd or os.getcwd()), dict(os.environ if env is None else env)]
        pipes = rest[3:9]  # Both ends of stdin, of stdout and of stderr.
        self._server = socket.socket(socket.AF_UNIX)
        self._server.connect(os.environ[SERVER])
        socket.send_fds(self._server, [b"\n"], [pipes[0], pipes[3], pipes[5]])
        self._server.sendall(json.dumps(request).encode() + b"\n")
        self._close_pipe_fds(*pipes)
        self.pid = self._receive_number()

    def _receive_number(self):
        return _NUMBER.unpack(self._server.recv(_NUMBER.size, socket.MSG_WAITALL))[0]

    def poll(self):
        with contextlib.suppress(subprocess.TimeoutExpired):
            return self.wait(0) if self._server else super().poll()

    def wait(self, timeout=None):
        if self._server is None:
            return super().wait(timeout)
        if self.returncode is None:
            if not select.select([self._server], [], [], timeout)[0]:
                raise subprocess.TimeoutExpired(self.args, timeout)
            with self._server:
                self.returncode = self._receive_number()
        return self.returncode


def _become_the_worker(archive, streams, command, cwd, env):
    os.setsid()
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    os.chdir(cwd)
    is_same_worker = filecmp.cmp(archive, command[3], shallow=False)
    if not is_same_worker or start_up_settings(env) != start_up_settings(os.environ):
        os.execve(command[0], command, env)
    os.environ.clear()
    os.environ.update(env)
    sys.argv = command[3:]
    runpy.run_path(archive, run_name="__main__")
    sys.exit()


def _answer(archive, client):
    """Forks one worker, and sends the client its pid and then its exit code."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    streams = socket.recv_fds(client, 1, 3)[1]
    with client.makefile("rb") as file:
        request = json.loads(file.readline())
    if not (worker := os.fork()):
        client.close()
        _become_the_worker(archive, streams, *request)
    for stream in streams:
        os.close(stream)
    with contextlib.suppress(OSError):
        client.sendall(_NUMBER.pack(worker))
        client.sendall(_NUMBER.pack(os.waitstatus_to_exitcode(os.waitpid(worker, 0)[1])))
    os._exit(0)


def _reap(*_):
    with contextlib.suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def _serve(archive, listener):
    """Answers clients until stdin ends."""
    sys.path[0] = archive
    for name in ("main", "run"):
        importlib.import_module(f"samerun_worker.{name}")
    gc.freeze()
    signal.signal(signal.SIGCHLD, _reap)
    while sys.stdin not in select.select([sys.stdin, listener], [], [])[0]:
        client = listener.accept()[0]
        if not os.fork():
            listener.close()
            _answer(archive, client)
        client.close()


if __name__ == "__main__":
    _serve(sys.argv[1], socket.socket(fileno=int(sys.argv[2])))
