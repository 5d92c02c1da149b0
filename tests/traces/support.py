"""Small tools that depend on their machine, and ways to read their traces."""

import http.server
import os
import shutil
import socket
import subprocess
import threading

import pytest

from orchestrator.worker.strace import find_strace
from tests.support import QUERIES, corpus

FILES = {"alpha.py": "handle\nhandle\nhandle\n", "beta.py": "handle\nhandle\n", "gamma.py": "handle\n"}
HITS = {"list": "results", "path": "file", "line": "line", "score": "score"}
REVERSE = "for hit in results: hit['score'] = 10 - hit['score']\nanswer = {'results': results[::-1]}\n"

needs_node = pytest.mark.skipif(not shutil.which("node"), reason="needs node")
needs_strace_and_cc = pytest.mark.skipif(
    not (find_strace() and shutil.which("cc")), reason="needs strace and cc"
)


def common(project, tool):
    """The arguments that name a suite without ties, and the tool."""
    return ["--suite", project.suite(corpus(files=FILES, queries=QUERIES[:1])), "--tool", tool]


def python_tool(project, test, before="", **keys):
    """A tool that ranks in reverse if the expression `test` is true."""
    return project.tool(before=before, after=f"if {test}:\n    " + REVERSE.replace("\n", "\n    ", 1), **keys)


def node_tool(project, body, ending="js", **keys):
    """A tool that ranks in reverse if `body` sets `reverse`."""
    answer = (
        "let files = ['alpha.py', 'beta.py'];\nif (reverse) {\n  files.reverse();\n}\n"
        "console.log(JSON.stringify({results: files.map((file, n) => ({file, line: 1, score: 2 - n}))}));\n"
    )
    project.write(f"tools/finder.{ending}", f"let reverse = false;\n{body}\n{answer}")
    search = ["node", f"{{tool_dir}}/finder.{ending}", "{query}"]
    project.write("tools/finder.json", {"search": search, "hits": HITS, **keys})
    return "finder"


def compiled_tool(project, test, **keys):
    """A C program that ranks in reverse if the expression `test` is true. It may call `reaches(port)`."""
    source = project.write(
        "finder.c",
        "#include <arpa/inet.h>\n#include <stdio.h>\n#include <stdlib.h>\n#include <unistd.h>\n"
        "int reaches(int port) {\n"
        "  struct sockaddr_in to = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};\n"
        "  return !connect(socket(AF_INET, SOCK_STREAM, 0), (struct sockaddr *) &to, sizeof to);\n}\n"
        f'int main() {{ puts(({test}) ? "beta.py:2\\nalpha.py:1" : "alpha.py:2\\nbeta.py:1"); }}\n',
    )
    subprocess.run(["cc", "-o", source.with_suffix(""), source], check=True)
    hits = {"pattern": r"^(?P<path>.+):(?P<score>\d+)$"}
    project.write(
        "tools/finder.json", {"search": [str(source.with_suffix("")), "{query}"], "hits": hits, **keys}
    )
    return "finder"


def path_with(project, program, text="exit 0"):
    """An environment whose PATH has one more program."""
    script = project.write(f"programs/{program}", f"#!/bin/sh\n{text}\n")
    script.chmod(0o755)
    return {"PATH": f"{script.parent}{os.pathsep}{os.environ['PATH']}"}


def trace_in(result):
    return result["repositories"][0]["trace"]


def uses_in(result, kind):
    return {use["name"]: use for use in trace_in(result)["uses"] if use["kind"] == kind}


def first_cause(data):
    cause = data["rows"][0]["causes"][0]
    return cause["name"], cause["proof"], cause["detail"]


class _Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(self.server.status)
        self.end_headers()

    def log_message(self, *_):
        pass


class Services:
    """A server of the test's own at the port `up`, and a port of its own on which nothing listens, `down`."""

    def __enter__(self):
        self.server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self.server.status = 200
        threading.Thread(target=self.server.serve_forever, args=[0.01], daemon=True).start()
        self._idle = socket.socket()
        self._idle.bind(("127.0.0.1", 0))
        self.up, self.down = str(self.server.server_port), str(self._idle.getsockname()[1])
        return self

    def __exit__(self, *_):
        self.server.shutdown()
        self.server.server_close()
        self._idle.close()
