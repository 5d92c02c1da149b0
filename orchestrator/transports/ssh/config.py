"""Reads ssh_config: with `ssh -G` where OpenSSH is installed, as only it knows every rule, or else with paramiko."""

from __future__ import annotations

import glob
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import paramiko

from orchestrator.errors import PlatformError
from orchestrator.transports.ssh.faults import tell_privately

# Each option, in lower case, with its values.
Options = dict[str, list[str]]

_SSH_SECONDS = 60
_INCLUDE = re.compile(r"^[ \t]*include[ \t=]+(.+)$", re.IGNORECASE | re.MULTILINE)
_INCLUDE_DEPTH = 16


def _account_folder() -> Path:
    """The `.ssh` folder in the account's home. OpenSSH looks there, whatever HOME says."""
    if sys.platform == "win32":
        return Path.home() / ".ssh"
    import pwd

    try:
        return Path(pwd.getpwuid(os.getuid()).pw_dir) / ".ssh"
    except KeyError:
        return Path("/.ssh")


def _unusable(reason: object) -> PlatformError:
    tell_privately(*f"ssh_config: {reason}".splitlines())
    return PlatformError("The SSH configuration cannot be used.", "Correct it; the reason went to stderr.")


def _ask_ssh(ssh: str, file: Path | None, host: str, given: dict[str, str]) -> Options:
    own, account = Path.home() / ".ssh", _account_folder()
    if file is None and own != account:
        file = own / "config" if (own / "config").is_file() else Path(os.devnull)
    command = [ssh, "-G", "-T", *(["-F", str(file)] if file else [])]
    for option, value in given.items():
        command += ["-l" if option == "user" else "-p", value]
    try:
        done = subprocess.run([*command, "--", host], input=b"", capture_output=True, timeout=_SSH_SECONDS)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise _unusable(error) from error
    if done.returncode != 0:
        raise _unusable(os.fsdecode(done.stderr).strip())
    options: Options = {}
    for line in os.fsdecode(done.stdout).splitlines():
        option, _, value = line.partition(" ")
        options.setdefault(option, []).append(value.replace(f"{account}{os.sep}", f"{own}{os.sep}"))
    return options


def _with_includes(file: Path, depth: int = 0) -> str:
    def included(line: re.Match[str]) -> str:
        patterns = [Path.home() / ".ssh" / os.path.expanduser(word) for word in shlex.split(line[1])]
        files = [Path(name) for pattern in patterns for name in sorted(glob.glob(str(pattern)))]
        return "\n".join(_with_includes(path, depth + 1) for path in files)

    if depth > _INCLUDE_DEPTH:
        raise ValueError(f"{file} includes itself")
    return _INCLUDE.sub(included, file.read_text(encoding="utf-8-sig"))


def _ask_paramiko(file: Path | None, host: str, given: dict[str, str]) -> Options:
    file = file or Path.home() / ".ssh" / "config"
    try:
        found = paramiko.SSHConfig.from_text(_with_includes(file) if file.is_file() else "").lookup(host)
    except (OSError, ValueError, paramiko.SSHException) as error:
        raise _unusable(error) from error
    return {
        option: value if isinstance(value, list) else [value]
        for option, value in {**found, **given}.items()
        if value
    }


def options_for(host: str, user: str | None, port: int | None, file: Path | None) -> Options:
    given = {option: str(value) for option, value in (("user", user), ("port", port)) if value}
    ssh = shutil.which("ssh")
    return _ask_ssh(ssh, file, host, given) if ssh else _ask_paramiko(file, host, given)
