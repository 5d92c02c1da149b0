"""A private sshd on loopback, with its own config, keys and home. It needs no root."""

from __future__ import annotations

import contextlib
import getpass
import os
import shlex
import shutil
import socket
import subprocess
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import psutil

from lab.description import SshHost
from lab.system import LabError, run, wait_until_ready
from lab.wine import Wine

LOOPBACK = "127.0.0.1"
SSHD = shutil.which("sshd", path="/usr/sbin:/usr/local/sbin")
SFTP_SERVER = shutil.which(
    "sftp-server", path="/usr/lib/openssh:/usr/libexec/openssh:/usr/libexec:/usr/lib/ssh"
)
# Every process of a session inherits this variable, which finds those that outlive their connection.
MARKER = "SAMERUN_LAB_SSHD"


class Sshd:
    """A private sshd, as a context manager. After `kill` or `stop`, `start` brings it back with the same port and keys.

    `config` holds sshd_config lines that override the defaults. With `wine`, commands run in cmd.exe.
    """

    def __init__(self, folder: Path, *, wine: Wine | None = None, config: Sequence[str] = ()) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.log = folder / "sshd.log"
        self.host_key = make_key(folder / "host_key")
        self.authorized_keys = folder / "authorized_keys"
        self.host = SshHost(
            host=LOOPBACK,
            port=free_port(),
            user=getpass.getuser(),
            identity_file=str(make_key(folder / "client_key")),
            known_hosts=str(folder / "known_hosts"),
            python=wine.python if wine else sys.executable,
            home=str(wine.profile if wine else folder / "home"),
        )
        self._server: subprocess.Popen[bytes] | None = None
        (folder / "home").mkdir()
        shutil.copy(folder / "client_key.pub", self.authorized_keys)
        public_key = (folder / "host_key.pub").read_text()
        Path(self.host.known_hosts).write_text(f"[{LOOPBACK}]:{self.host.port} {public_key}")
        (folder / "session.sh").write_text(self._session_script(wine))
        (folder / "sshd_config").write_text("\n".join([*config, *self._default_config(), ""]))

    def __enter__(self) -> Sshd:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> None:
        if not SSHD:
            raise LabError("sshd is not installed. Run `python -m lab --install`.")
        if sys.platform == "linux" and os.geteuid() == 0:
            Path("/run/sshd").mkdir(mode=0o755, exist_ok=True)
        command = [SSHD, "-D", "-f", str(self.folder / "sshd_config"), "-E", str(self.log)]
        with self.log.open("wb") as output:
            self._server = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True
            )
        wait_until_ready(self._server, lambda: b"Server listening" in self.log.read_bytes(), self.log)

    def kill(self) -> None:
        """Kill the listener and its connections, but not the commands that they run."""
        _apply_to_all(self._daemons(), psutil.Process.kill)
        if self._server:
            self._server.wait()
            self._server = None

    def freeze(self) -> None:
        """Suspend the server, so that connections stay open and nothing answers until `thaw`."""
        _apply_to_all(self._daemons(), psutil.Process.suspend)

    def thaw(self) -> None:
        _apply_to_all(self._daemons(), psutil.Process.resume)

    def stop(self) -> None:
        """End the server and everything that its sessions started."""
        commands = self.commands()
        self.kill()
        _apply_to_all(commands, psutil.Process.kill)

    def commands(self) -> list[psutil.Process]:
        """The live processes that sessions started, whether or not their connection is still there."""
        return [
            process
            for process in psutil.process_iter(["environ", "cwd"], ad_value=None)
            if (process.info["environ"] or {}).get(MARKER) == str(self.folder)
            # The worker gives a tool a clean environment, but runs it below the home.
            or Path(process.info["cwd"] or "/").is_relative_to(self.folder / "home")
        ]

    def _daemons(self) -> list[psutil.Process]:
        if not self._server:
            return []
        listener = psutil.Process(self._server.pid)
        daemons = [listener]
        for child in listener.children(recursive=True):
            with contextlib.suppress(psutil.NoSuchProcess):
                if child.name().startswith("sshd"):
                    daemons.append(child)
        return daemons

    def _default_config(self) -> list[str]:
        home = self.folder / "home"
        return [
            f"ListenAddress {LOOPBACK}:{self.host.port}",
            f'HostKey "{self.host_key}"',
            f'AuthorizedKeysFile "{self.authorized_keys}"',
            "PidFile none",
            "StrictModes no",
            "UsePAM no",
            "PasswordAuthentication no",
            "KbdInteractiveAuthentication no",
            "PermitUserRC no",
            "MaxStartups 200",
            "MaxSessions 100",
            f'SetEnv "HOME={home}" "TMPDIR={home}" "{MARKER}={self.folder}"',
            "Subsystem sftp sftp-subsystem",
            f"ForceCommand exec /bin/sh {shlex.quote(str(self.folder / 'session.sh'))}",
        ]

    def _session_script(self, wine: Wine | None) -> str:
        lines = [
            f"cd {shlex.quote(self.host.home)}",
            f'case "$SSH_ORIGINAL_COMMAND" in sftp-subsystem*) exec {SFTP_SERVER};; esac',
        ]
        if not wine:
            return "\n".join([*lines, 'exec /bin/sh -c "$SSH_ORIGINAL_COMMAND"', ""])
        lines += [f"export {name}={shlex.quote(value)}" for name, value in wine.variables.items()]
        # As an argument the command would be quoted again by Wine; in a variable cmd gets it as it was sent.
        return "\n".join([*lines, "unset TMPDIR", "exec wine cmd /c %SSH_ORIGINAL_COMMAND%", ""])


def make_key(path: Path, passphrase: str = "") -> Path:
    """Write an Ed25519 key to `path`, and its public half to `path`.pub."""
    run("ssh-keygen", "-q", "-t", "ed25519", "-C", "samerun-lab", "-N", passphrase, "-f", path)
    return path


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind((LOOPBACK, 0))
        return int(probe.getsockname()[1])


def _apply_to_all(processes: Iterable[psutil.Process], action: Callable[[psutil.Process], None]) -> None:
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            action(process)
