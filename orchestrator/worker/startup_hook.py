"""Runs as `sitecustomize` in a tool's Python processes. It imports next to nothing, because they are timed.

It swaps the machine's site-packages for the tool's own, and imitates a walk order or a default encoding.
The other levers are in `startup_levers.py` and `startup_steadying.py`, and tracing is in `trace_python.py`.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any


def _use_only_packages_in(folder: str) -> None:
    import site

    sys.path[:] = [path for path in sys.path if not path.endswith(("site-packages", "dist-packages"))]
    site.addsitedir(folder)


class _Function:
    """A callable that wraps samerun's replacement for a built-in function such as `os.scandir`.

    pathlib stores those in a class, where a plain Python function would become a method and get an extra `self`.
    """

    def __init__(self, function: "Callable[..., Any]") -> None:
        self._function = function

    def __call__(self, *args: "Any", **kwargs: "Any") -> "Any":
        return self._function(*args, **kwargs)


class _Scan:
    def __init__(self, entries: "list[Any]") -> None:
        self._entries = iter(entries)

    def __iter__(self) -> "Iterator[Any]":
        return self

    def __next__(self) -> "Any":
        return next(self._entries)

    def __enter__(self) -> "_Scan":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._entries = iter(())


def _impose_walk_order(plan_file: str, is_chosen: "Callable[[], bool]" = lambda: True) -> None:
    listdir, scandir = os.listdir, os.scandir
    folders: dict[tuple[int, int], list[str]] = {}

    def arranged(path: "Any", items: "list[Any]", name_of: "Callable[[Any], Any]") -> "list[Any]":
        if not folders:
            import marshal

            with open(plan_file, "rb") as file:
                folders.update(marshal.loads(file.read()))
        # Identify the folder by inode, so that any form of its path, or a descriptor, finds it.
        status = os.stat("." if path is None else path)
        names = folders.get((status.st_dev, status.st_ino))
        if names is None or not is_chosen():
            return items
        os.close(os.open(plan_file + ".used", os.O_CREAT | os.O_WRONLY))
        position = {name: index for index, name in enumerate(names)}
        return sorted(items, key=lambda item: position.get(os.fsdecode(name_of(item)), len(position)))

    def ordered_scandir(path: "Any" = None) -> _Scan:
        with scandir(path) as scan:
            return _Scan(arranged(path, list(scan), lambda entry: entry.name))

    vars(os)["listdir"] = _Function(lambda path=None: arranged(path, listdir(path), lambda name: name))
    vars(os)["scandir"] = _Function(ordered_scandir)
    os.supports_fd.update((os.listdir, os.scandir) if scandir in os.supports_fd else ())


def _relist_through_calls(plan_file: str) -> None:
    """Reorders what `os.listdir` and `os.scandir` return, but only for calls from chosen source lines.

    `plan_file` holds the order, and `PLAN_FILE.rules` names the chosen lines. Each call that lists a folder of the
    corpus, chosen or not, is logged in `PLAN_FILE.calls` as FILE:LINE.
    """
    import marshal

    with open(plan_file + ".rules", "rb") as file:
        chosen, own_code, roots = marshal.loads(file.read())
    standard = os.path.dirname(os.__file__), os.path.dirname(__file__), "<"

    def caller() -> str:
        """The FILE:LINE of the code that is now listing a folder, taken from the call stack.

        It is the innermost frame in the tool's own code, or if there is none, the innermost in a library.
        """
        frame: Any = sys._getframe()
        lines = []
        while frame:
            lines.append((frame.f_code.co_filename, frame.f_lineno))
            frame = frame.f_back
        own = [line for line in lines if line[0].startswith(tuple(own_code))]
        others = [line for line in lines if "-packages" in line[0] or not line[0].startswith(standard)]
        name, number = (own or others or lines)[0]
        root = next((root for root in roots if name.startswith(root)), os.path.dirname(name))
        return f"{name[len(root) + 1 :].replace(os.sep, '/')}:{number}"

    def is_chosen() -> bool:
        call = caller()
        with open(plan_file + ".calls", "a", encoding="utf-8") as log:
            log.write(call + "\n")
        return chosen is None or call in chosen

    _impose_walk_order(plan_file, is_chosen)


def _impose_encoding(default: str) -> None:
    import builtins
    import io
    import locale

    real_open = io.open

    def open_with_default(
        file: "Any",
        mode: str = "r",
        buffering: int = -1,
        encoding: "str | None" = None,
        *args: "Any",
        **kw: "Any",
    ) -> "Any":
        if "b" not in mode and encoding in (None, "locale"):
            encoding = default
        return real_open(file, mode, buffering, encoding, *args, **kw)

    vars(builtins)["open"] = vars(io)["open"] = _Function(open_with_default)
    vars(locale)["getpreferredencoding"] = vars(locale)["getencoding"] = lambda *_, **__: default


def _run_shadowed_sitecustomize() -> None:
    """Runs the machine's own `sitecustomize`, which this module hides on `sys.path`."""
    from importlib.machinery import PathFinder

    later = sys.path[sys.path.index(os.path.dirname(__file__)) + 1 :]
    if (spec := PathFinder.find_spec(__name__, later)) and spec.loader:
        module = type(sys)(__name__)
        module.__file__ = spec.origin
        spec.loader.exec_module(module)


if __name__ == "sitecustomize":
    if "SAMERUN_PACKAGES" not in os.environ and os.path.dirname(__file__) in sys.path:
        _run_shadowed_sitecustomize()
    for _variable, _apply in (
        ("SAMERUN_PACKAGES", _use_only_packages_in),
        ("SAMERUN_WALK", _impose_walk_order),
        ("SAMERUN_RELIST", _relist_through_calls),
        ("SAMERUN_ENCODING", _impose_encoding),
    ):
        if _variable in os.environ:
            _apply(os.environ[_variable])
    if "SAMERUN_STEADIED" in os.environ:
        __import__("samerun_steadying")
    if any(_variable.startswith("SAMERUN_LEVER_") for _variable in os.environ):
        __import__("samerun_levers")
    if "SAMERUN_TRACE" in os.environ or "SAMERUN_HIDDEN" in os.environ:
        __import__("samerun_trace")
