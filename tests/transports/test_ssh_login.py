"""ssh_config, host keys, key files and the agent, against a real sshd."""

import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from unittest import mock

import pytest

from lab.sshd import make_key
from orchestrator.errors import PlatformError
from orchestrator.platforms.load import load_platform
from orchestrator.transports.ssh.connection import Connection
from orchestrator.transports.ssh.route import route_to
from tests.support import wait_until
from tests.transports.ssh_support import connect, private_home, ssh_folder, ssh_platform  # noqa: F401

PASSPHRASE = "open sesame é"


def block(alias, sshd, *lines):
    host = sshd.host
    own = [f"HostName {host.host}", f"Port {host.port}", f"User {host.user}"]
    own += [f"IdentityFile {host.identity_file}", "GlobalKnownHostsFile none"]
    return "\n  ".join([f"Host {alias}", *lines, *own]) + "\n"


def aliased(project, **keys):
    return project.platform("far", kind="ssh", host="inner", python=sys.executable, **keys)


def trust(project, *servers):
    known = "".join(Path(each.host.known_hosts).read_text() for each in servers)
    project.write(ssh_folder() / "known_hosts", known)


def public_half(key):
    return Path(f"{key}.pub").read_text()


def authorize(sshd, key):
    sshd.authorized_keys.write_text(public_half(key))
    return str(key)


def keygen(*arguments):
    subprocess.run(["ssh-keygen", "-q", *map(str, arguments)], check=True, capture_output=True)


@pytest.mark.parametrize("has_client", [True, False])
def test_include_and_proxy_jump(project, start_sshd, monkeypatch, has_client):
    first, second, inner = start_sshd(), start_sshd(), start_sshd()
    project.write(ssh_folder() / "config", "Include hosts/*.conf\n")
    project.write(ssh_folder() / "hosts/a.conf", block("first", first) + block("second", second))
    project.write(
        ssh_folder() / "hosts/b.conf", block("inner", inner, "ProxyJump first,second", "Compression yes")
    )
    trust(project, first, second, inner)
    if not has_client:
        monkeypatch.setenv("PATH", str(project.folder))

    assert not connect(aliased(project)).on_controller

    assert all("Accepted publickey" in each.log.read_text() for each in (first, second, inner))
    assert [bool(os.listdir(each.host.home)) for each in (first, second, inner)] == [False, False, True]


def test_a_jump_host_is_verified_too(project, start_sshd):
    jump, inner = start_sshd(), start_sshd()
    project.write("platforms/config", block("jump", jump) + block("inner", inner, "ProxyJump jump"))

    with pytest.raises(PlatformError, match="jump host's host key is unknown"):
        connect(aliased(project, ssh_config="config", known_hosts=inner.host.known_hosts))
    assert "Accepted" not in jump.log.read_text()


def test_a_tunnel_that_breaks_prints_no_traceback(project, start_sshd, monkeypatch):
    jump, inner = start_sshd(), start_sshd(config=["ClientAliveInterval 1"])
    project.write(ssh_folder() / "config", block("jump", jump) + block("inner", inner, "ProxyJump jump"))
    trust(project, jump, inner)
    platform, unhandled = load_platform(aliased(project)), []
    monkeypatch.setattr(threading, "excepthook", unhandled.append)

    with contextlib.closing(Connection(platform, route_to(platform))) as connection:
        outer, tunnelled = connection._transports
        # A real cut does this only by a rare race: the answer to a keepalive fails before any read has.
        monkeypatch.setattr(outer.packetizer, "write_all", mock.Mock(side_effect=EOFError))
        tunnelled.join()
        assert not connection.is_open

    assert not unhandled


def test_proxy_command_and_host_key_alias(project, start_sshd):
    jump, inner = start_sshd(), start_sshd()
    config = ssh_folder() / "config"
    text = block("jump", jump, "BatchMode yes", f"UserKnownHostsFile {jump.host.known_hosts}")
    text += block("inner", inner, f"ProxyCommand ssh -F '{config}' -W %h:%p jump", "HostKeyAlias nickname")
    project.write(config, text)
    project.write(ssh_folder() / "known_hosts", f"nickname {public_half(inner.host_key)}")

    connect(aliased(project))

    assert all("Accepted publickey" in each.log.read_text() for each in (jump, inner))


@pytest.mark.parametrize(
    ("config", "keys", "message"),
    [
        ("Nonsense yes", {}, "configuration cannot be used"),
        ("Host inner\nProxyJump a\nHost a\nProxyJump b\nHost b\nProxyJump a", {}, "circle"),
        ("", {"ssh_config": "absent"}, "`ssh_config` names no file"),
        ("", {"identity_file": "absent"}, "`identity_file` names no file"),
    ],
)
def test_a_configuration_that_cannot_be_used(project, start_sshd, config, keys, message):
    project.write(ssh_folder() / "config", config + "\nHost *\n" + block("*", start_sshd()))

    with pytest.raises(PlatformError, match=message):
        connect(aliased(project, **keys))


def test_the_command_shown_for_an_unknown_key_admits_the_host(project, start_sshd, capsys):
    platform = ssh_platform(project, start_sshd(), known_hosts="new known_hosts")
    with pytest.raises(PlatformError, match="unknown"):
        connect(platform)
    assert not (project.folder / "platforms/new known_hosts").exists()

    subprocess.run(capsys.readouterr().err.splitlines()[-1], shell=True, check=True)

    assert connect(platform).on_controller


@pytest.mark.parametrize(
    ("lines", "refusal"),
    [
        (["# a comment", "@cert-authority * {other}", "broken", "|1|x ssh-rsa y", "{name} {key}"], None),
        (["{name} {other}", "elsewhere,[127.0.0.?]:* {key}"], None),
        (["*,!{name} {key}"], "unknown"),
        (["127.0.0.1 {key}", "#{name} {key}", "# {name} {key}"], "unknown"),
        (["@cert-authority * {key}"], "certificates .* not supported"),
        (["{name} {key}", "@revoked * {key}"], "revoked"),
    ],
)
def test_the_lines_of_known_hosts(project, start_sshd, lines, refusal):
    sshd = start_sshd()
    values = {"key": public_half(sshd.host_key), "other": public_half(sshd.host.identity_file)}
    Path(sshd.host.known_hosts).write_text(
        "\n".join(lines).format(name=f"[127.0.0.1]:{sshd.host.port}", **values)
    )

    if refusal:
        with pytest.raises(PlatformError, match=refusal):
            connect(ssh_platform(project, sshd))
    else:
        connect(ssh_platform(project, sshd))
    assert ("Accepted" in sshd.log.read_text()) == (refusal is None)


@pytest.mark.parametrize(("kind", "form"), [("rsa", "PEM"), ("ecdsa", "RFC4716")])
def test_other_kinds_of_key_and_a_hashed_known_hosts(project, start_sshd, tmp_path, kind, form):
    key = tmp_path / "key"
    keygen("-t", kind, "-m", form, "-N", "", "-f", key)
    sshd = start_sshd(config=[f"HostKey {key}"])
    Path(sshd.host.known_hosts).write_text(f"[127.0.0.1]:{sshd.host.port} {public_half(key)}")
    keygen("-H", "-f", sshd.host.known_hosts)

    assert connect(ssh_platform(project, sshd, identity_file=authorize(sshd, key))).probe.machine


def test_a_key_with_a_passphrase(project, start_sshd, tmp_path, monkeypatch):
    sshd = start_sshd()
    key = authorize(sshd, make_key(tmp_path / "locked", PASSPHRASE))
    platform = ssh_platform(project, sshd, identity_file=key, passphrase_env="BENCH_PASSPHRASE")
    with pytest.raises(PlatformError, match=r"ssh-add.*BENCH_PASSPHRASE"):
        connect(platform)
    monkeypatch.setenv("BENCH_PASSPHRASE", "guesswork")
    with pytest.raises(PlatformError, match="does not unlock") as raised:
        connect(platform)
    assert "guesswork" not in str(raised.value)

    arguments = ["--suite", project.suite(), "--profile", "untimed", "--platform", platform, "--out", "out"]
    done = project.samerun("matrix", *arguments, env={"BENCH_PASSPHRASE": PASSPHRASE})

    written = [path.read_text(encoding="utf-8") for path in (project.folder / "out").iterdir()]
    assert not any("sesame" in text for text in [done.stdout, done.stderr, *written])


def test_keys_that_do_not_get_in(project, start_sshd, tmp_path):
    sshd = start_sshd()
    for key, message in (
        (None, "no key to offer"),
        (str(make_key(tmp_path / "stranger")), "accepted no key"),
        (f"{sshd.host.identity_file}.pub", "cannot be read as"),
    ):
        with pytest.raises(PlatformError, match=message):
            connect(ssh_platform(project, sshd, identity_file=key))
    shutil.copy(sshd.host.identity_file, ssh_folder() / "id_ed25519")

    assert connect(ssh_platform(project, sshd, identity_file=None)).probe.machine


@pytest.fixture
def agent(start_sshd):
    # A socket's path must be short, which pytest's own folders are not.
    with tempfile.TemporaryDirectory() as folder:
        address = Path(folder, "agent")
        with subprocess.Popen(["ssh-agent", "-D", "-a", address], stdout=subprocess.DEVNULL) as process:
            wait_until(address.exists)
            yield str(address)
            process.terminate()


def add_to(agent, *keys):
    subprocess.run(
        ["ssh-add", *keys], env={**os.environ, "SSH_AUTH_SOCK": agent}, check=True, capture_output=True
    )


def test_the_agent(project, start_sshd, agent, monkeypatch):
    sshd = start_sshd()
    add_to(agent, sshd.host.identity_file)
    platform = ssh_platform(project, sshd, identity_file=None)

    monkeypatch.setenv("SSH_AUTH_SOCK", agent)
    connect(platform)
    monkeypatch.setenv("SSH_AUTH_SOCK", str(project.folder / "gone"))
    with pytest.raises(PlatformError, match="no key to offer"):
        connect(platform)
    project.write(ssh_folder() / "config", f"IdentityAgent {agent}\n")
    connect(platform)

    assert sshd.log.read_text().count("Accepted publickey") == 2


def test_a_locked_key_is_picked_from_a_crowded_agent(project, start_sshd, agent, tmp_path, monkeypatch):
    sshd = start_sshd(config=["MaxAuthTries 2"])
    key = sshd.host.identity_file
    add_to(agent, *(make_key(tmp_path / f"other-{number}") for number in range(3)), key)
    keygen("-p", "-N", PASSPHRASE, "-f", key)
    os.remove(f"{key}.pub")
    monkeypatch.setenv("SSH_AUTH_SOCK", agent)

    assert connect(ssh_platform(project, sshd)).probe.machine
    with pytest.raises(PlatformError, match="accepted no key"):
        connect(ssh_platform(project, sshd, identity_file=None))
