"""What can be checked without an engine: platform files, finding the engine, pulls and streams."""

import contextlib
import dataclasses
import io
import os
import socket
import struct
import sys
import tarfile
import threading
from types import SimpleNamespace
from unittest import mock

import pytest
from docker.context import ContextAPI
from docker.errors import APIError, NotFound

from orchestrator.catalog import builtin_folder
from orchestrator.errors import InputError, PlatformError
from orchestrator.platforms.docker import DockerPlatform
from orchestrator.platforms.load import load_platform
from orchestrator.transports.docker import DockerTransport
from orchestrator.transports.docker import engine as engines
from orchestrator.transports.docker.image import provide_image
from orchestrator.transports.docker.shipment import shipment
from orchestrator.transports.docker.streams import Streams
from tests.support import posix_only


@pytest.fixture(autouse=True)
def no_docker_settings(project, monkeypatch):
    for name in ("DOCKER_HOST", "DOCKER_CONTEXT", "DOCKER_TLS_VERIFY", "DOCKER_CERT_PATH"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("DOCKER_CONFIG", str(project.write("docker-config/config.json", {}).parent))


def test_the_shipped_platforms_load_and_name_dockerfiles_that_exist():
    folder = builtin_folder("platforms")
    platforms = [load_platform(path.stem) for path in folder.glob("docker-*.toml")]

    assert len(platforms) == 5
    assert {each.dockerfile for each in platforms} == {str(path) for path in folder.glob("*.Dockerfile")}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({}, "either `image` or `dockerfile`"),
        ({"image": "a", "dockerfile": "b"}, "and not both"),
        ({"image": "a", "build_args": {"A": "1"}}, "go with `dockerfile`"),
        ({"image": "a", "engine": "unix:///s", "context": "c"}, "give only one"),
        ({"image": "a", "memory": "2 GB"}, "`memory` must be a size"),
        ({"image": "a", "tmpfs_size": "1m,noexec"}, "`tmpfs_size` must be a size"),
        ({"image": "a", "cpus": 0}, "at cpus"),
    ],
)
def test_a_bad_platform_file_is_named(project, keys, message):
    with pytest.raises(InputError, match=r"box\.json") as raised:
        load_platform(project.platform("box", kind="docker", **keys))

    assert message in str(raised.value)


def test_a_misspelt_context_does_not_fall_back_to_the_default_engine():
    ContextAPI.create_context("builder", host="unix:///nowhere")

    with pytest.raises(PlatformError, match="Did you mean `builder`"):
        engines.engine_address(None, "bulder")


@posix_only
def test_podmans_socket_is_chosen_only_where_dockers_is_absent(project, monkeypatch):
    podman = project.write("run/podman/podman.sock", "")
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(project.folder / "run"))
    monkeypatch.setattr(engines, "_DOCKER_SOCKET", project.folder / "docker.sock")
    assert engines.engine_address(None, None)["base_url"] == f"unix://{podman}"

    project.write("docker.sock", "")
    assert "podman" not in engines.engine_address(None, None)["base_url"]


def test_an_unreachable_engine_is_reported_without_its_address():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        port = closed.getsockname()[1]
        closed.close()
        with pytest.raises(PlatformError, match=r"could not be reached.*refused") as raised:
            engines.open_engine(f"tcp://127.0.0.1:{port}", None)

    assert str(port) not in str(raised.value)


def test_an_address_that_is_none():
    with pytest.raises(PlatformError, match="not valid"):
        engines.open_engine("carrier-pigeon://loft", None)


def engine_holding(*records, pull=()):
    """Tests may reach no registry, so this engine only answers as one that pulls would."""
    api = SimpleNamespace(inspect_image=mock.Mock(side_effect=records), pull=mock.Mock(return_value=pull))
    return engines.Engine(api, "Docker", "linux", "x86_64", has_init=True)


def record(arch, digests=("python@sha256:0",)):
    return {"Id": arch, "Os": "linux", "Architecture": arch, "RepoDigests": list(digests)}


@pytest.mark.parametrize(
    ("records", "chosen", "pulled"),
    [
        ([NotFound(""), record("arm64")], "arm64", ["linux/arm64"]),
        ([record("amd64"), record("arm64")], "arm64", ["linux/arm64"]),
        ([record("arm64")], "arm64", []),
        ([record("amd64", digests=())], "amd64", []),
    ],
    ids=["absent", "cached-for-another-architecture", "cached", "made-locally"],
)
def test_when_an_image_is_pulled(records, chosen, pulled):
    engine = engine_holding(*records)

    image = provide_image(engine, DockerPlatform(name="box", image="python", arch="aarch64"))

    assert image.id == chosen
    assert [call.kwargs["platform"] for call in engine.api.pull.call_args_list] == pulled


def test_a_failed_pull_does_not_name_the_registry():
    failure = {
        "error": 'Get "https://inner.invalid:5000/v2/": lookup inner.invalid on 10.0.0.2:53: no such host'
    }
    engine = engine_holding(NotFound(""), NotFound(""), pull=[failure])

    with pytest.raises(PlatformError, match=r"`search`.*no such host") as raised:
        provide_image(engine, DockerPlatform(name="box", image="inner.invalid:5000/search"))

    assert "inner" not in str(raised.value) and "10.0" not in str(raised.value)


def test_a_windows_container_gets_none_of_linuxs_settings(monkeypatch):
    """Only what is asked of the engine: no Windows engine can run here."""
    api = mock.MagicMock(**{"inspect_image.return_value": record("amd64")})
    api.create_container.side_effect = APIError("", explanation="enough")
    api.remove_container.side_effect = NotFound("")
    engine = engines.Engine(api, "Docker", "windows", "x86_64", has_init=False)
    monkeypatch.setattr("orchestrator.transports.docker.transport.open_engine", lambda *_: engine)
    monkeypatch.setattr("orchestrator.transports.docker.transport.Janitor", mock.MagicMock())
    transport = DockerTransport(DockerPlatform(name="box", image="python", os="windows", memory="2g"))

    with contextlib.closing(transport), pytest.raises(PlatformError, match="enough"):
        transport.connect()

    created, limits = api.create_container.call_args.kwargs, api.create_host_config.call_args.kwargs
    assert created["entrypoint"] == ["python"]
    assert created["command"][2].startswith("C:/samerun/worker-")
    assert limits["mem_limit"] == "2g"
    assert not any(limits.get(name) for name in ("tmpfs", "memswap_limit", "init"))


def test_the_shipment_is_a_tar_archive_of_each_file_once(project):
    contents = {f"{size}.parcel": b"x" * size for size in (0, 1, 512, (1 << 20) + 1)}
    files = [project.write(name, content) for name, content in contents.items()]

    with tarfile.open(fileobj=io.BytesIO(b"".join(shipment(files * 2, threading.Event())))) as archive:
        found = [(entry.name, archive.extractfile(entry).read()) for entry in archive if entry.isfile()]

    assert found == [(f"samerun/{name}", content) for name, content in contents.items()]


@pytest.mark.parametrize("step", [1, 3, 9, 1000])
def test_streams_are_told_apart_however_their_frames_are_cut(step):
    frames = [(1, b"out "), (2, b"err"), (1, b""), (1, b"put")]
    wire = b"".join(struct.pack(">BxxxL", stream, len(data)) + data for stream, data in frames)
    pieces = [wire[start : start + step] for start in range(0, len(wire), step)]
    streams = Streams(SimpleNamespace(recv=mock.Mock(side_effect=[*pieces, b""]), settimeout=mock.Mock()))
    received = []

    streams.follow(b"", received.append, threading.Event())

    assert (b"".join(received), streams.errors) == (b"out put", b"err")


@pytest.mark.skipif(sys.platform != "win32", reason="named pipes are Windows' own")
def test_a_silent_named_pipe_fails_and_loses_nothing_that_came_before(monkeypatch):
    import win32file
    import win32pipe
    from docker.transport.npipesocket import NpipeSocket

    monkeypatch.setattr("orchestrator.transports.docker.streams.SILENCE_SECONDS", 0.2)
    name, received = rf"\\.\pipe\samerun-test-{os.getpid()}", []
    engine = win32pipe.CreateNamedPipe(name, win32pipe.PIPE_ACCESS_DUPLEX, 0, 1, 4096, 4096, 0, None)
    pipe = NpipeSocket()
    pipe.connect(name)
    win32file.WriteFile(engine, struct.pack(">BxxxL", 1, 3) + b"out")

    with contextlib.closing(Streams(pipe)) as streams, pytest.raises(PlatformError, match="was silent"):
        streams.follow(b"", received.append, threading.Event())

    assert received == [b"out"]


@pytest.mark.lab
def test_with_the_containerd_store_a_foreign_dockerfile_goes_to_buildkit(dock, project, monkeypatch):
    """The lab's engine has no such store, but it has BuildKit, which Debian's `docker` drives without buildx."""
    monkeypatch.setenv("PATH", "/usr/bin")
    engine = dataclasses.replace(engines.open_engine(dock.host, None), has_containerd_store=True)
    monkeypatch.setattr(engine.api, "build", None)

    def build(step):
        dockerfile = project.write("Dockerfile", f"ARG BASE\nFROM $BASE\nRUN {step}\n")
        keys = {"engine": dock.host, "dockerfile": str(dockerfile), "build_args": {"BASE": base}}
        return provide_image(engine, DockerPlatform(name="box", arch="arm64", **keys))

    base = dock.image("arm64")
    assert build("test $(uname -m) = aarch64").arch == "arm64"
    with pytest.raises(PlatformError, match=r"did not build.*no 42 here"):
        build("echo no $((6 * 7)) here && exit 9")
