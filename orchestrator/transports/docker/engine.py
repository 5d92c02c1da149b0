"""Connects to a container engine, and words its errors without revealing its address."""

from __future__ import annotations

import contextlib
import os
import ssl
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import docker
import paramiko
import urllib3
from docker.context import ContextAPI
from docker.errors import APIError, DockerException
from docker.utils import kwargs_from_env

from orchestrator.errors import PlatformError, suggest
from orchestrator.redact import public
from orchestrator.text import last_lines
from orchestrator.worker.machine import canonical_arch

# The SDK does not wrap the errors of the libraries that it uses. Those of `requests` are OSErrors.
ENGINE_ERRORS = (DockerException, OSError, EOFError, urllib3.exceptions.HTTPError, paramiko.SSHException)
ANSWER_SECONDS = 120

_DOCKER_SOCKET = Path("/var/run/docker.sock")
_LOCAL_HOSTS = ("localhost", "localnpipe", "127.0.0.1", "::1")
_START_IT = "Start Docker or Podman, or correct `engine` or `context` in the platform file."


@dataclass(frozen=True)
class Engine:
    api: docker.APIClient
    name: str
    os: str
    arch: str
    has_init: bool
    has_containerd_store: bool = False

    @property
    def on_controller(self) -> bool:
        return urlsplit(self.api.base_url).hostname in _LOCAL_HOSTS


class _Client(docker.APIClient):
    def merge_environment_settings(self, url: Any, proxies: Any, stream: Any, verify: Any, cert: Any) -> Any:
        # Otherwise REQUESTS_CA_BUNDLE would take the place of the engine's own certificate authority.
        return super().merge_environment_settings(url, proxies, stream, verify or self.verify, cert)


def open_engine(url: str | None, context: str | None) -> Engine:
    with engine_errors("be reached"):
        api = _Client(timeout=ANSWER_SECONDS, **engine_address(url, context))
        version, info = api.version(), api.info()
    is_podman = any("Podman" in part.get("Name", "") for part in version.get("Components") or [])
    return Engine(
        api,
        name=f"{'Podman' if is_podman else 'Docker'} {version['Version']}",
        os=version["Os"],
        arch=canonical_arch(version["Arch"]),
        has_init=version["Os"] == "linux" and bool(info.get("InitBinary")),
        has_containerd_store="io.containerd.snapshotter" in str(info.get("DriverStatus")),
    )


def engine_address(url: str | None, context: str | None) -> dict[str, Any]:
    """The keyword arguments that point the Docker SDK's client at a container engine.

    The platform's own choice, `url` or `context`, comes first, then the engine that the `docker` command would use,
    then Podman's socket.
    """
    if url:
        # The variables that switch TLS on mean nothing to the other schemes.
        tls = os.environ if url.startswith(("tcp://", "https://")) else {}
        return dict(kwargs_from_env({**tls, "DOCKER_HOST": url}))
    if not context and os.environ.get("DOCKER_HOST"):
        return dict(kwargs_from_env())
    name = context or os.environ.get("DOCKER_CONTEXT")
    chosen = ContextAPI.get_context(name)
    if chosen is None:
        # The SDK would silently use the default engine instead.
        known = [known.name for known in ContextAPI.contexts()]
        raise PlatformError("The Docker context does not exist.", suggest(name or "", known))
    if chosen.name == "default" and not _DOCKER_SOCKET.exists() and (podman := _podman_socket()):
        return {"base_url": f"unix://{podman}"}
    return {"base_url": chosen.Host, "tls": chosen.TLSConfig}


def _podman_socket() -> Path | None:
    folders = filter(None, [os.environ.get("XDG_RUNTIME_DIR"), "/run"])
    sockets = (Path(folder, "podman", "podman.sock") for folder in folders)
    return next((socket for socket in sockets if os.access(socket, os.W_OK)), None)


@contextlib.contextmanager
def engine_errors(
    action: str, remedy: str = "Check the platform file and the engine's log."
) -> Iterator[None]:
    """Turns Docker SDK errors in a `with` block into a PlatformError: "The container engine could not ACTION"."""
    try:
        yield
    except APIError as error:
        reason = refusal(error)
        if "no space left" in reason:
            remedy = "Free some space on the engine's disk."
        raise PlatformError(f"The container engine could not {action} ({reason}).", remedy) from error
    except ENGINE_ERRORS as error:
        reason, remedy = _broken_connection(error)
        raise PlatformError(f"The container engine could not {action} ({reason}).", remedy) from error


def refusal(error: APIError) -> str:
    """The engine's reason for refusing a request, safe to publish."""
    return public(last_lines(error.explanation or f"HTTP status {error.status_code}")).rstrip(".")


def _broken_connection(error: BaseException) -> tuple[str, str]:
    """The reason and the remedy for a failed connection.

    The errors' own texts hold the engine's address, so they are not quoted.
    """
    causes = [error]
    while cause := causes[-1].__cause__ or causes[-1].__context__:
        causes.append(cause)
    for cause in reversed(causes):
        if isinstance(cause, PermissionError):
            return "permission denied", "Join the group that owns its socket, or use a rootless engine."
        if isinstance(cause, FileNotFoundError):
            return "its socket does not exist", _START_IT
        if isinstance(cause, TimeoutError):
            return "it did not answer in time", _START_IT
        if isinstance(cause, paramiko.SSHException):
            return "SSH failed", "Check that `ssh` logs in to that host with a key and without a question."
        if isinstance(cause, ssl.SSLError):
            return "TLS failed", "Check the certificates in DOCKER_CERT_PATH, or those of the context."
        # Quote only the operating system's errors, including those that pywin32 raises for named pipes.
        is_from_system = type(cause).__module__ in ("builtins", "socket", "pywintypes")
        if is_from_system and (reason := getattr(cause, "strerror", None)):
            return reason.lower().rstrip("."), _START_IT
    if isinstance(causes[-1], DockerException):
        return "its address or certificates are not valid", _START_IT
    return f"the connection failed with {type(causes[-1]).__name__}", _START_IT
