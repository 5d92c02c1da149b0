"""What runtimes print as they fail, and the line that a message must lead with."""

import os
import sys
import threading

import pytest

from orchestrator.worker.failure import Failure
from orchestrator.worker.last_words import Transcript, read_last_words
from orchestrator.worker.processes import Supervisor
from orchestrator.worker.redaction import Redactor
from tests.support import posix_only

NO_LIBRARY = "libstdc++.so.6: cannot open shared object file: No such file or directory"
ADVICE = "Please read the guide to installing, and check your versions before you report this.\n" * 12
FRAMES = 'Traceback (most recent call last):\n  File "tool.py", line 3, in <module>\n    main()\n'
CAUSE = "\nThe above exception was the direct cause of the following exception:\n\n"
CONTEXT = "\nDuring handling of the above exception, another exception occurred:\n\n"
JAVA_FRAMES = "\tat org.example.Index.open(Index.java:41)\n" * 40

FAILURES = {
    "python": (f"loading\n{FRAMES}KeyError: 'path'\n", "KeyError: 'path'", ""),
    "python, own exception": (f"{FRAMES}tool.Locked: by 12\nbye\n", "tool.Locked: by 12", ""),
    "python, module": (
        f"{FRAMES}ModuleNotFoundError: No module named 'yaml'\n",
        "ModuleNotFoundError: No module named 'yaml'",
        "`install`",
    ),
    "python, chained": (
        f"{FRAMES}OSError: disk full\n{CAUSE}{FRAMES}RuntimeError: cannot save\n",
        "RuntimeError: cannot save, caused by OSError: disk full",
        "",
    ),
    "python, handled": (f"{FRAMES}KeyError: 1\n{CONTEXT}{FRAMES}ValueError: bad\n", "ValueError: bad", ""),
    "python, group": (
        "  + Exception Group Traceback (most recent call last):\n  | ExceptionGroup: tasks (1 sub-exception)\n"
        "  +-+---------------- 1 ----------------\n    | KeyError: 'inner'\n    +------------------\n",
        "KeyError: 'inner'",
        "",
    ),
    "node, thrown text": (
        "a.js:1\nthrow 'no index'\n^\nno index\n(Use `node --trace-uncaught ...` to show it)\n\nNode.js v20.2.0\n",
        "no index",
        "",
    ),
    "loader, inside advice": (
        f"{FRAMES}ImportError: \n\n{ADVICE}Original error was: {NO_LIBRARY}\n\n{ADVICE}",
        f"Original error was: {NO_LIBRARY}",
        "system library",
    ),
    "loader, handled": (
        f"{FRAMES}ImportError: {NO_LIBRARY}\n{CONTEXT}{FRAMES}ImportError: broken\n",
        f"ImportError: broken, caused by ImportError: {NO_LIBRARY}",
        "system library",
    ),
    "loader, survived": (
        f"could not load libcuda.so.1: cannot open shared object file\n{FRAMES}ValueError: no index\n",
        "ValueError: no index",
        "",
    ),
    "glibc": (
        "tool: /lib/libc.so.6: version `GLIBC_2.38' not found (required by tool)\n",
        "tool: /lib/libc.so.6: version `GLIBC_2.38' not found (required by tool)",
        "system library",
    ),
    "dyld": (
        "dyld[71]: Library not loaded: @rpath/libomp.dylib\n  Referenced from: tool\n  Reason: tried: '/a'\n",
        "dyld[71]: Library not loaded: @rpath/libomp.dylib",
        "system library",
    ),
    "node": (
        "node:internal/modules/cjs/loader:1210\n  throw err;\n  ^\n\nError: Cannot find module 'lunr'\n"
        "Require stack:\n- /t/cli.js\n    at Module._load (node:internal/modules/cjs/loader:1038:27) {\n"
        "  code: 'MODULE_NOT_FOUND',\n  requireStack: []\n}\n\nNode.js v20.20.2\n",
        "Error: Cannot find module 'lunr'",
        "`npm`",
    ),
    "node, cause": (
        "TypeError: fetch failed\n    at main (a.js:1:1) {\n  [cause]: Error: connect ECONNREFUSED\n"
        "      at b (a.js:2:2)\n}\n\nNode.js v20.20.2\n",
        "TypeError: fetch failed, caused by Error: connect ECONNREFUSED",
        "",
    ),
    "go": (
        "opening\npanic: runtime error: index out of range [3] with length 3\n\ngoroutine 1 [running]:\n"
        + "main.rank(...)\n\t/src/main.go:12 +0x1d\n" * 40,
        "panic: runtime error: index out of range [3] with length 3",
        "",
    ),
    "go, flags": (
        "flag provided but not defined: -json\nUsage of tool:\n  -n int\n    \tfailed hits to show\n",
        "flag provided but not defined: -json",
        "",
    ),
    "rust": (
        "thread 'main' panicked at src/main.rs:2:5:\nno segment\nnote: run with `RUST_BACKTRACE=1` to see more\n",
        "thread 'main' panicked at src/main.rs:2:5: no segment",
        "",
    ),
    "rust, anyhow": (
        "Error: cannot open the index\n\nCaused by:\n    0: reading meta\n    1: Permission denied\n",
        "Error: cannot open the index, caused by Permission denied",
        "",
    ),
    "rust, clap": (
        "\x1b[31merror:\x1b[0m unexpected argument '-j'\n\nUsage: tool [OPTIONS]\n\nFor more, try '--help'.\n",
        "error: unexpected argument '-j'",
        "",
    ),
    "java": (
        f'Exception in thread "main" java.lang.NoClassDefFoundError: a/B\n{JAVA_FRAMES}'
        f"Caused by: java.lang.ClassNotFoundException: a.B\n{JAVA_FRAMES}\t... 3 more\n",
        'Exception in thread "main" java.lang.NoClassDefFoundError: a/B, '
        "caused by java.lang.ClassNotFoundException: a.B",
        "class path",
    ),
    "a log": (
        "INFO start\nERROR could not lock the index\nINFO shutting down\n",
        "ERROR could not lock the index",
        "",
    ),
}


@pytest.mark.parametrize("name", FAILURES)
def test_the_line_that_matters_and_only_advice_that_fits(name):
    output, cause, advice = FAILURES[name]
    words = read_last_words(output)
    assert words.cause == cause
    assert advice in words.advice and bool(advice) == bool(words.advice)


def test_a_long_output_keeps_its_cause_and_both_ends_on_one_line():
    transcript = Transcript()
    for chunk in ("first words\n", "noise\n" * 50_000, "Error: no index\n", "  at f\n" * 500, "last words\n"):
        transcript.add(chunk.encode())
    message = read_last_words(transcript.text(Redactor())).after("It failed")
    assert message.startswith("It failed: Error: no index. It said: first words | noise")
    assert message.endswith("at f | last words") and len(message) < 700 and "\n" not in message


def test_no_part_of_a_secret_survives_the_gap():
    secret = "hunter2-hunter2-hunter2"
    for shift in range(len(secret)):
        transcript = Transcript()
        transcript.add(("x" * shift + f"{secret} " * 5000).encode())
        assert "hun" not in (text := transcript.text(Redactor([secret]))) and "r2" not in text


def failure_of(code, folder, *arguments, **options):
    supervisor = Supervisor(threading.Event(), output_limit=1 << 20)
    with pytest.raises(Failure) as raised:
        supervisor.run("search", [sys.executable, "-c", code, *arguments], os.environ, folder, 60, **options)
    supervisor.close()
    return str(raised.value)


@pytest.mark.parametrize(
    ("code", "ok_exit_codes", "is_advised"),
    [("raise SystemExit(1)", [0], True), ("raise SystemExit(1)", None, False), ("import absent", [0], False)],
)
def test_ok_exit_codes_is_advised_only_where_it_could_help(tmp_path, code, ok_exit_codes, is_advised):
    assert ("ok_exit_codes" in failure_of(code, tmp_path, ok_exit_codes=ok_exit_codes)) == is_advised


def test_an_error_on_standard_output_beats_a_warning(tmp_path):
    code = "import sys; print('Error: no index'); sys.exit('warning: old flag')"
    assert "code 1: Error: no index." in failure_of(code, tmp_path)


@posix_only
def test_a_command_line_that_is_too_long_points_to_the_query_file(tmp_path):
    assert "`{query_file}`" in failure_of("", tmp_path, "x" * 3_000_000)
