"""Runs `samerun` in a fork of a process that has already imported it, since starting up costs most tests more
than their work. Each command still has a process, an environment and streams of its own."""

import atexit
import contextlib
import gc
import importlib
import io
import json
import os
import pkgutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

from tests.worker_forks import ForkingPopen, start_up_settings

_STREAMS = ("stdin", "stdout", "stderr")


def can_fork(env):
    """Whether a fork behaves as a new interpreter would, given these additions to the environment."""
    return sys.platform == "linux" and start_up_settings({**os.environ, **env}) == _INHERITED


_INHERITED = start_up_settings(os.environ)
_IDLE = []


def _new_server():
    command = [sys.executable, "-c", f"import runpy; runpy.run_path({__file__!r}, run_name='__main__')"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    server = subprocess.Popen(command, cwd=Path(__file__).parents[1], text=True, **pipes)
    atexit.register(server.kill)
    return server


def run_forked(arguments, cwd, env, input, kill_after=None):
    """A server goes back to the idle ones only once it has answered, so a test that hangs spoils no other."""
    server = _IDLE.pop() if _IDLE else _new_server()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "stdin").write_text(input, "utf-8")
        request = [kill_after, arguments, str(cwd), {**os.environ, **env}, folder]
        print(json.dumps(request), file=server.stdin, flush=True)
        code = int(server.stdout.readline())
        _IDLE.append(server)
        return code, *(Path(folder, name).read_text("utf-8") for name in _STREAMS[1:])


def _warm_up():
    import orchestrator
    from orchestrator.cli.main import app
    from orchestrator.render.engine import template_environment
    from orchestrator.results.vocabulary import token_counter

    for module in pkgutil.walk_packages(orchestrator.__path__, "orchestrator."):
        if not module.name.endswith("__main__"):
            importlib.import_module(module.name)
    # Typer imports much more once it parses a command's arguments.
    with contextlib.redirect_stdout(io.StringIO()):
        app(["schema", "platform"], standalone_mode=False)
    templates = template_environment()
    for name in templates.list_templates(["j2"]):
        templates.get_template(name)
    token_counter()
    tempfile.tempdir = None
    gc.freeze()


def _become_the_command(arguments, cwd, env, folder):
    from orchestrator.cli.main import main
    from tests.faults import watch_steps

    for number, name in enumerate(_STREAMS):
        with Path(folder, name).open("ab" if number else "rb") as file:
            os.dup2(file.fileno(), number)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    subprocess.Popen = ForkingPopen
    watch_steps()
    sys.argv = ["samerun", *arguments]
    try:
        main()
    except SystemExit as ending:
        _exit(ending.code or 0)
    _exit(0)


def _exit(code):
    """Ends as Python would, but frees no objects, for which the fork would have to copy the server's memory."""
    threading._shutdown()
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(code)


if __name__ == "__main__":
    _warm_up()
    for request in open(os.dup(0), encoding="utf-8"):  # noqa: SIM115
        kill_after, *command = json.loads(request)
        if not (child := os.fork()):
            _become_the_command(*command)
        if kill_after is not None:
            time.sleep(kill_after)
            os.kill(child, signal.SIGKILL)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
