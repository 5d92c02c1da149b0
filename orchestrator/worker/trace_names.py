"""Names the things that a tool used, so that they are the same on every machine and reveal nothing private."""

from __future__ import annotations

import getpass
import glob
import ipaddress
import os
import platform
import re
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING

from .placeholders import as_text

if TYPE_CHECKING:
    from .sandbox import Sandbox

ABOVE = "<above>/"
_SHORTEST_SECRET = 6
_SHARED_PREFIXES = ("/", "/usr", "/usr/local")
# A key, a hash or a random name. `*` takes its place.
_TOKEN = re.compile(r"(?=[\w+=-]*\d)(?=[\w+=-]*[A-Za-z])[\w+=-]{20,}|[0-9a-f]{12,}|\d{7,}", re.ASCII)
_PLAIN_WORDS = re.compile(r"[a-z]{1,12}\d{0,3}([_-]([a-z]{1,12}\d{0,3}|\d{1,3}))*", re.IGNORECASE)


def without_tokens(text: str) -> str:
    return _TOKEN.sub(lambda found: found[0] if _PLAIN_WORDS.fullmatch(found[0]) else "*", text)


def _account_names() -> list[str]:
    try:
        login = getpass.getuser()
    except (OSError, KeyError, ImportError):
        login = ""
    names = (login, os.path.basename(os.path.expanduser("~")), platform.node().partition(".")[0])
    return [name for name in names if len(name) > 1 and name != "root"]


def _any_of(texts: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(texts, key=len, reverse=True))) or "(?!)"


def _is_loopback(host: str) -> bool | None:
    """Whether the address or name `host` means this machine. None (unknown) for any name but `localhost`."""
    try:
        address = ipaddress.ip_address(host.strip("[]").removeprefix("::ffff:"))
    except ValueError:
        return True if host == "localhost" else None
    return address.is_loopback or address.is_unspecified


class Names:
    """Converts paths and addresses that a tool used to names that are safe to publish, such as `~/.toolrc`, and back.

    The value of a variable that the tool's definition lists in `pass_env` is replaced by its name, as in `$CONFIG` or
    `localhost:$PORT`.
    """

    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox, installation = sandbox, sandbox.installation
        tool = installation.tool
        self._variables = {name: os.environ[name] for name in tool["pass_env"] if os.environ.get(name)}
        places = {
            **{f"${name}": value for name, value in self._variables.items() if os.path.isabs(value)},
            "<cache>": str(installation.cache),
            "<prefix>": sys.prefix,
            "~": os.path.expanduser("~"),
        }
        named = ((name, os.path.normpath(path)) for name, path in places.items())
        self._places = sorted(
            (place for place in named if place[1] not in _SHARED_PREFIXES), key=lambda place: -len(place[1])
        )
        given = [*self._variables.values(), *tool["env"].values(), *map(as_text, tool["options"].values())]
        self._secrets = re.compile(_any_of(value for value in given if len(value) >= _SHORTEST_SECRET))
        self._account = re.compile(rf"(?<![A-Za-z0-9])(?:{_any_of(_account_names())})(?![A-Za-z0-9])", re.I)

    def masked(self, text: str) -> str:
        return without_tokens(self._account.sub("*", self._secrets.sub("*", text)))

    def of_word(self, name: str) -> str:
        """The name of a program, library or variable, with secrets and the user's and host's names replaced by `*`.

        A name that equals the user's or the host's stays: a user may be called `git` or `node`, which gives nothing
        away.
        """
        return name if self._account.fullmatch(name) else self.masked(name)

    def of_file(self, path: str) -> str:
        for name, place in self._places:
            if os.path.normcase(path + os.sep).startswith(os.path.normcase(place + os.sep)):
                return name + self.masked(path[len(place) :]).replace(os.sep, "/")
        # Without its drive, so that /etc/tool.conf has one name on every system.
        return self.masked(os.path.splitdrive(path)[1]).replace(os.sep, "/")

    def files_called(self, name: str) -> list[str]:
        """The files on this machine that a published name such as `~/.toolrc` stands for: the reverse of `of_file`."""
        if name.startswith(ABOVE):
            starts = [(ABOVE[:-1], str(folder)) for folder in self._sandbox.root.parents]
        else:
            starts = [place for place in self._places if (name + "/").startswith(place[0] + "/")] or [
                ("", "")
            ]
        patterns = (
            glob.escape(folder.rstrip(os.sep)) + "*".join(map(glob.escape, name[len(start) :].split("*")))
            for start, folder in starts
        )
        return [os.path.abspath(path) for pattern in patterns for path in glob.glob(pattern)]

    def _variable_with(self, word: str) -> str | None:
        whole_word = re.compile(rf"(?<![\w.]){re.escape(word)}(?![\w.])", re.IGNORECASE)
        return next((f"${name}" for name, value in self._variables.items() if whole_word.search(value)), None)

    def _of_host(self, host: str) -> str:
        if is_loopback := _is_loopback(host):
            return "localhost"
        labels = host.lower().split(".")
        # Hide an IP address or a bare host name, and keep only the domain of a longer name. They may be private.
        if is_loopback is False or len(labels) == 1:
            return self._variable_with(host) or "*"
        return self._variable_with(host) or self.masked(".".join(["*"] * (len(labels) > 2) + labels[-2:]))

    def of_service(self, host: str, port: str) -> str:
        """The name to publish for an address that the tool connected to, such as `localhost:6333`.

        Without a port, `host` is the path of a Unix socket.
        """
        return f"{self._of_host(host)}:{self._variable_with(port) or port}" if port else self.of_file(host)

    def ports_called(self, name: str) -> list[str]:
        """The ports or Unix sockets that a name such as `localhost:$PORT` stands for: the reverse of `of_service`."""
        _, has_port, port = name.rpartition(":")
        if not has_port:
            return self.files_called(name)
        if not port.startswith("$"):
            return [port]
        return re.findall(r"(?:^|:)(\d{1,5})(?![\w.])", self._variables.get(port[1:], ""))
