"""Watches a tool's Python process, and hides files and services from it. The start-up hook imports it.

It appends raw facts to a log, which `trace_facts.py` reads. The log may hold secrets, and never leaves the target.
"""

from __future__ import annotations

import atexit
import contextlib
import errno
import functools
import os
import socket
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

_FIELD, _RECORD = "\x1f", "\x1e"
_FILE_CHECKS = (
    (os, ("stat", "lstat", "access")),
    # On Windows these do not go through `os.stat`.
    (os.path, ("exists", "lexists", "isfile", "isdir")),
)
_STILL_CONNECTING = (errno.EINPROGRESS, errno.EALREADY, errno.EWOULDBLOCK, 10035)
_MODULES_AT_START = set(sys.modules)
_noted: set[tuple[str, ...]] = set()
_unwritten: list[str] = []


def _setting(name: str) -> tuple[str, ...]:
    return tuple(filter(None, os.environ.get(f"SAMERUN_{name}", "").split(_FIELD)))


_LOG_FOLDER = "".join(_setting("TRACE"))
_IGNORED, _OWN_CODE = (*_setting("TRACE_IGNORED"), _LOG_FOLDER), _setting("TRACE_OWN_CODE")
_HIDDEN, _REFUSED = _setting("HIDDEN"), _setting("REFUSED")


def write_log() -> None:
    """Appends what the tool was seen to use since the last call to this process's log file.

    It opens the file each time, because a daemon may close every descriptor.
    """
    if _unwritten and _LOG_FOLDER:
        records = []
        with contextlib.suppress(IndexError):  # One at a time, because other threads add and take too.
            while True:
                records.append(_unwritten.pop(0))
        name = os.path.join(_LOG_FOLDER, f"{os.getpid()}.facts")
        with contextlib.suppress(OSError), open(name, "ab") as log:
            log.write("".join(records).encode("utf-8", "replace"))


def note_later(*fact: str) -> None:
    if fact not in _noted:
        _noted.add(fact)
        _unwritten.append(_FIELD.join(fact) + _RECORD)


def _note(*fact: str) -> None:
    """Logs something that the tool used, such as `("file", PATH)`, unless it is already logged.

    It writes at once, because a server may be killed before it could do so later.
    """
    if fact not in _noted:
        note_later(*fact)
        write_log()


def _absolute(path: Any) -> str:
    """The absolute form of a path, or "" for a descriptor or anything else that names no file."""
    try:
        return os.path.abspath(os.fsdecode(path))
    except (TypeError, ValueError, OSError):
        return ""


def _is_hidden(path: str) -> bool:
    return any((path + os.sep).startswith(hidden + os.sep) for hidden in _HIDDEN)


def _meet_file(given: Any, kind: str = "file") -> bool:
    """Logs that the tool used the path `given`, and returns whether an experiment is hiding it from the tool."""
    path = _absolute(given)
    if path and not path.startswith(_IGNORED):
        _note(kind, path)
    return _is_hidden(path)


def _not_found(path: Any) -> FileNotFoundError:
    return FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), path)


def _watch_file_checks() -> None:
    def check(real: Callable[..., Any], raises: bool, /, *args: Any, **kwargs: Any) -> Any:
        if args and kwargs.get("dir_fd") is None and _meet_file(args[0]):
            if raises:
                raise _not_found(args[0])
            return False
        return real(*args, **kwargs)

    for module, names in _FILE_CHECKS:
        for name in names:
            real = getattr(module, name)
            # A partial does not become a method when pathlib stores it in a class.
            vars(module)[name] = watched = functools.partial(check, real, name.endswith("stat"))
            functools.update_wrapper(watched, real)
            for supported in (os.supports_fd, os.supports_dir_fd, os.supports_follow_symlinks):
                supported.update([watched] * (real in supported))


def _note_start(program: Any, arguments: Any, env: Any) -> None:
    path = os.pathsep.join(os.get_exec_path(env))
    if isinstance(arguments, str):  # A whole command line, as on Windows.
        _note("shell", arguments, path)
        return
    words = [os.fsdecode(word) for word in arguments]
    _note("program", os.fsdecode(program or words[0]), path)
    if len(words) > 2 and words[1] in ("-c", "-lc", "-ec") and words[0].endswith("sh"):
        _note("shell", words[2], path)


def _on_open(path: Any, _mode: Any, flags: int) -> None:
    is_read = not flags & (os.O_WRONLY | os.O_TRUNC)
    if _meet_file(path) if is_read else _is_hidden(_absolute(path)):
        raise _not_found(path)


def _on_listing(path: Any) -> None:
    # The import system lists every folder on `sys.path`.
    if path not in sys.path and _meet_file(path, "listing"):
        raise _not_found(path)


def _on_rename(_source: Any, target: Any, *_: Any) -> None:
    """Makes the tool's rename fail if an experiment is hiding `target`, so that a hidden file is never replaced."""
    if _is_hidden(_absolute(target)):
        raise _not_found(target)


def _on_database(name: Any) -> None:
    address = os.fsdecode(name)
    path = address[len("file:") :].partition("?")[0] if address.startswith("file:") else address
    if _meet_file(path):
        raise _not_found(path)


_AUDITED: dict[str, Callable[..., None]] = {
    "open": _on_open,
    "os.listdir": _on_listing,
    "os.scandir": _on_listing,
    "os.rename": _on_rename,
    "sqlite3.connect": _on_database,
    "ctypes.dlopen": lambda name: _note("dlopen", os.fsdecode(name)) if name else None,
    "subprocess.Popen": lambda program, arguments, _cwd, env: _note_start(program, arguments, env),
    "os.exec": _note_start,
    "os.posix_spawn": _note_start,
    "os.system": lambda command: _note_start(None, os.fsdecode(command), None),
}


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event in _AUDITED:
        # Ignore invalid arguments here. The audited call will raise its own error for them.
        with contextlib.suppress(TypeError, ValueError, IndexError):
            _AUDITED[event](*arguments)


def _watch_variables() -> None:
    kind: Any = type(os.environ)
    get, iterate = kind.__getitem__, kind.__iter__
    listed: dict[int, Any] = {}

    def watched_iterate(environ: Any) -> Iterator[Any]:
        for name in iterate(environ):
            listed[id(name)] = name
            yield name

    def watched_get(environ: Any, name: Any) -> Any:
        # Ignore a name that came from iterating: the tool is copying the environment, not reading that variable.
        if listed.pop(id(name), None) is None and isinstance(name, (str, bytes)):
            is_set = environ.encodekey(name) in environ._data
            _note("variable", os.fsdecode(name), "set" if is_set else "unset")
        return get(environ, name)

    kind.__getitem__, kind.__iter__ = watched_get, watched_iterate


class _Connections:
    def __init__(self) -> None:
        self._hosts: dict[str, str] = {}  # By address.
        self._pending: dict[int, tuple[str, str]] = {}  # By descriptor.
        self._watches_http = False

    def _service(self, address: Any) -> tuple[str, str]:
        if isinstance(address, tuple):
            return self._hosts.get(address[0], str(address[0])), str(address[1])
        return _absolute(address), ""

    def _note_outcome(self, connection: Any, service: tuple[str, str], code: int | None) -> None:
        if code in _STILL_CONNECTING:
            self._pending[connection.fileno()] = service
        else:
            refused = code in (errno.ECONNREFUSED, errno.ENOENT, 10061)
            _note("service", *service, "connected" if code == 0 else "refused" if refused else "unreachable")

    def _connect(self, real: Callable[..., Any], connection: Any, address: Any) -> Any:
        if connection.type != socket.SOCK_STREAM:
            return real(connection, address)
        self._watch_http()
        host, port = service = self._service(address)
        try:
            if (port or host) in _REFUSED:
                if real.__name__ == "connect_ex":
                    return errno.ECONNREFUSED
                raise ConnectionRefusedError(errno.ECONNREFUSED, os.strerror(errno.ECONNREFUSED))
            code = real(connection, address)
        except OSError as error:
            self._note_outcome(connection, service, error.errno)
            raise
        self._note_outcome(connection, service, code or 0)
        return code

    def _option(self, real: Callable[..., Any], connection: Any, *arguments: Any) -> Any:
        """Wraps `getsockopt`, which is where a non-blocking connection learns its outcome."""
        value = real(connection, *arguments)
        is_outcome = arguments == (socket.SOL_SOCKET, socket.SO_ERROR)
        if is_outcome and (service := self._pending.pop(connection.fileno(), None)):
            self._note_outcome(connection, service, value)
        return value

    def _resolve(self, real: Callable[..., Any], host: Any, port: Any, *args: Any, **kwargs: Any) -> Any:
        name = os.fsdecode(host or "localhost")
        try:
            found = real(host, port, *args, **kwargs)
        except OSError:
            if port:
                _note("service", name, str(port), "unreachable")
            raise
        self._hosts.update({entry[4][0]: name for entry in found})
        return found

    def _response(self, real: Callable[..., Any], connection: Any, *args: Any, **kwargs: Any) -> Any:
        outcome = "failing"
        try:
            response = real(connection, *args, **kwargs)
            outcome = "failing" if response.status >= 500 else "answered"
            return response
        finally:
            _note("service", str(connection.host), str(connection.port), outcome)

    def _watch_http(self) -> None:
        if not self._watches_http and (client := sys.modules.get("http.client")):
            self._watches_http = True
            _wrap(client.HTTPConnection, "getresponse", self._response)

    def watch(self) -> None:
        _wrap(socket.socket, "connect", self._connect)
        _wrap(socket.socket, "connect_ex", self._connect)
        _wrap(socket.socket, "getsockopt", self._option)
        _wrap(socket, "getaddrinfo", self._resolve)


def _wrap(owner: Any, name: str, wrapper: Callable[..., Any]) -> None:
    """Replaces `owner.name` with `wrapper`, which gets the real function as its first argument."""
    real = getattr(owner, name)
    setattr(owner, name, lambda *args, **kwargs: wrapper(real, *args, **kwargs))


def _is_loaded(name: str) -> bool:
    ctypes = sys.modules["ctypes"]
    if sys.platform == "win32":
        return bool(ctypes.windll.kernel32.GetModuleHandleW(name))
    try:
        return bool(ctypes.CDLL(name, os.RTLD_NOLOAD))
    except OSError:
        return False


class _MissingModules:
    """Logs failed imports. As the last finder on `sys.meta_path`, it is asked only for what no other one found."""

    @staticmethod
    def find_spec(name: str, *_: object) -> None:
        if "." not in name:
            _note("module", name, "", "")


def _note_modules() -> None:
    for name, module in list(sys.modules.items()):
        # Not `getattr`, which would make a lazy module load.
        facts = object.__getattribute__(module, "__dict__") if isinstance(module, type(sys)) else {}
        if "." not in name and name not in _MODULES_AT_START and isinstance(facts.get("__file__"), str):
            version = facts.get("__version__")
            note_later("module", name, facts["__file__"], version if isinstance(version, str) else "")


def _note_libraries() -> None:
    _note_modules()
    for _, name in [fact for fact in list(_noted) if fact[0] == "dlopen"]:
        if _is_loaded(name):
            note_later("loaded", name, "")
    with contextlib.suppress(OSError), open("/proc/self/maps", errors="replace") as maps:
        for path in sorted(line[line.index("/") :].strip() for line in maps if "/" in line and ".so" in line):
            note_later("loaded", path, "")
    # Some systems build it into Python, and its file's name never tells its version.
    if sqlite := sys.modules.get("_sqlite3"):
        note_later("loaded", "libsqlite3", sqlite.sqlite_version)
    write_log()


def _exit_at_once(real: Callable[[int], None], code: int) -> None:
    _note_libraries()
    real(code)


def _start() -> None:
    sys.addaudithook(_audit)
    _watch_file_checks()
    _Connections().watch()
    if _LOG_FOLDER:
        _note("watcher", "python {}.{}".format(*sys.version_info))
        _watch_variables()
        sys.meta_path.append(_MissingModules)
        atexit.register(_note_libraries)
        _wrap(os, "_exit", _exit_at_once)
        __import__("samerun_branches").watch(_OWN_CODE, note_later, write_log)


if __name__ == "samerun_trace":
    _start()
