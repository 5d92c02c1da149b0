"""Reaching an engine: by context, variable, TCP, TLS or SSH, and Podman's socket."""

import contextlib
import select
import shutil
import socket
import socketserver
import ssl
import subprocess
import threading

import pytest
import requests.certs
from docker.context import ContextAPI

from tests.support import wait_until
from tests.transports.docker_support import IN_CONTAINER, docked, measure
from tests.transports.matrix_support import first_error

pytestmark = pytest.mark.lab


class Relay(socketserver.ThreadingTCPServer):
    """Offers an engine's socket on a loopback port, as a remote engine would be."""

    daemon_threads = True

    def __init__(self, host, tls=None):
        super().__init__(("127.0.0.1", 0), socketserver.BaseRequestHandler)
        self.url = f"tcp://127.0.0.1:{self.server_address[1]}"
        self.cut = threading.Event()
        self._path, self._tls = host.removeprefix("unix://"), tls
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def finish_request(self, request, _address):
        with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX) as engine:
            engine.connect(self._path)
            with self._tls.wrap_socket(request, server_side=True) if self._tls else request as client:
                while not self.cut.is_set():
                    for end in select.select([client, engine], [], [], 0.05)[0]:
                        if not (data := end.recv(1 << 16)):
                            return
                        (engine if end is client else client).sendall(data)

    def __exit__(self, *_):
        self.cut.set()
        self.shutdown()
        self.server_close()


def test_a_context_named_by_the_platform_wins_over_the_variable(dock, project):
    ContextAPI.create_context("lab", host=dock.host)
    elsewhere = {"DOCKER_HOST": f"unix://{project.folder}/s"}

    assert first_error(measure(project, dock.platform(engine=None, context="lab"), env=elsewhere)) is None


def test_the_current_context_is_followed(dock, project, monkeypatch):
    for name in ("DOCKER_HOST", "DOCKER_CONTEXT"):
        monkeypatch.delenv(name, raising=False)
    ContextAPI.create_context("lab", host=dock.host)
    ContextAPI.set_current_context("lab")
    assert ContextAPI.get_current_context().Host.endswith(dock.host)

    assert first_error(measure(project, dock.platform(engine=None))) is None


def test_a_remote_engine_named_by_the_variable(dock, project):
    with Relay(dock.host) as relay:
        result = measure(project, dock.platform(engine=None), env={"DOCKER_HOST": relay.url})

    assert first_error(result) is None


def test_a_remote_engine_behind_tls(dock, project):
    key, certificate = project.folder / "key.pem", project.folder / "cert.pem"
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=engine -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(["openssl", *request.split(), "-keyout", key, "-out", certificate], check=True)
    shutil.copy(certificate, project.folder / "ca.pem")
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=certificate)
    tls.load_cert_chain(certificate, key)
    tls.verify_mode = ssl.CERT_REQUIRED
    variables = {"DOCKER_TLS_VERIFY": "1", "DOCKER_CERT_PATH": str(project.folder)}
    # A bundle for other servers, such as a company sets, knows nothing of this engine.
    variables["REQUESTS_CA_BUNDLE"] = requests.certs.where()

    with Relay(dock.host, tls) as relay:
        platform = dock.platform(engine=relay.url)
        assert first_error(measure(project, platform, env=variables)) is None

        shutil.copy(requests.certs.where(), project.folder / "ca.pem")
        assert "TLS failed" in measure(project, platform, env=variables, code=3)["error"]


def test_a_remote_engine_behind_ssh(dock, project, start_sshd):
    host = start_sshd(config=[f"ForceCommand docker --host {dock.host} system dial-stdio"]).host
    project.write("home/.ssh/config", f"Host {host.host}\nIdentityFile {host.identity_file}\n")
    platform = dock.platform(engine=f"ssh://{host.user}@{host.host}:{host.port}")
    home = {"HOME": str(project.folder / "home")}

    refused = measure(project, platform, env=home, code=3)["error"]
    assert "SSH failed" in refused and host.host not in refused

    shutil.copy(host.known_hosts, project.folder / "home/.ssh/known_hosts")
    assert first_error(measure(project, platform, env=home)) is None


def test_a_lost_connection_fails_the_platform_and_the_engine_removes_the_container(dock, project):
    tool = project.tool(before=IN_CONTAINER + "time.sleep(600)")
    with Relay(dock.host) as relay:
        arguments = [
            "--suite",
            project.suite(),
            "--tool",
            tool,
            "--platform",
            dock.platform(engine=relay.url),
        ]
        with project.start("run", "--out", "result.json", *arguments) as process:
            dock.container_running("counter.py")
            relay.cut.set()
            process.communicate()
        wait_until(lambda: not dock.containers())

    error = project.read_json("result.json")["error"]
    assert process.returncode == 3
    assert "connection" in error and "127.0.0.1" not in error


def test_podman(dock, project, lab_podman):
    with docked(lab_podman, project) as podman:
        result = measure(project, podman.platform(arch="amd64", memory="256m"))

    assert first_error(result) is None
    assert result["platform"]["details"]["engine"].startswith("Podman")


def test_podman_removes_the_container_of_a_killed_controller(dock, project, lab_podman):
    tool = project.tool(before=IN_CONTAINER + "time.sleep(600)")
    with docked(lab_podman, project) as podman:
        arguments = ["--suite", project.suite(), "--tool", tool, "--platform", podman.platform()]
        with project.start("run", *arguments) as process:
            assert any("searching" in line for line in process.stderr)
            assert podman.containers()
            process.kill()
        wait_until(lambda: not podman.containers())
