"""The fresh folders and environment in which a tool runs on one repository."""

from __future__ import annotations

import contextlib
import marshal
import os
import re
import shutil
import sys
from collections.abc import Callable, Collection, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from .failure import Failure
from .installation import Installation
from .leases import RUN_FOLDER_PREFIX, Lease
from .placeholders import fill, names_in
from .tree import remove_tree
from .walk_order import Listings

# Windows programs do not start without some of these.
_INHERITED = (
    "SYSTEMROOT", "SYSTEMDRIVE", "WINDIR", "COMSPEC", "PATHEXT", "OS", "PROGRAMFILES", "PROGRAMDATA",
    "NUMBER_OF_PROCESSORS", "PROCESSOR_ARCHITECTURE", "LD_LIBRARY_PATH", "G_SLICE", "PROGRAMFILES(X86)",
)  # fmt: skip
_NO_TELEMETRY = {"DO_NOT_TRACK": "1", "HF_HUB_DISABLE_TELEMETRY": "1", "ANONYMIZED_TELEMETRY": "False"}
# Folders are padded to one length, so that moving a run to tmpfs does not change the size of its paths.
_FOLDER_LENGTH = 40
# A Unix socket's path has at most 104 bytes on macOS, and programs add up to half of that to TMPDIR.
_LONGEST_TEMP = 48


def _root_folder(folder: Path, name: str, conditions: Mapping[str, str]) -> Path:
    root_path, folder = conditions.get("root-path"), folder / conditions.get("root-folders", "")
    if root_path and not root_path.isdigit():
        return folder / root_path / name
    wanted = int(root_path) - len(name) - 1 if root_path else _FOLDER_LENGTH
    padding = max(1, wanted - len(str(folder)) - 1)
    return folder.joinpath(*re.findall(".{1,200}", "r" * (padding - (padding - 1) // 201)), name)


def _short_path_to(temp: Path, lease: Lease) -> Path:
    """Returns the tool's temporary folder `temp`, or a short symbolic link to it if the path is long.

    Tools create Unix sockets there, whose paths have a small maximum length. With a link, the files stay on the same
    disk.
    """
    if sys.platform == "win32" or len(os.fsencode(temp)) <= _LONGEST_TEMP:
        return temp
    link = Path("/tmp", RUN_FOLDER_PREFIX + os.urandom(6).hex())
    lease.note_folder(link)
    try:
        link.symlink_to(temp)
    except OSError:
        return temp
    return link


def locale_variables(system: str, encoding: str = "utf-8") -> dict[str, str]:
    """The environment variables, such as LANG, that give the tool its default locale on the operating `system`.

    That locale sorts text by code point everywhere, so that samerun itself causes no difference in order.
    """
    if system == "win32":
        return {}
    if not encoding.lower().startswith("utf"):
        # The closest imitation for tools in other languages: the C locale turns UTF-8 off, except in Python.
        return {"LANG": "C"}
    # Not every macOS has C.UTF-8.
    return {"LANG": "C", "LC_CTYPE": "en_US.UTF-8"} if system == "darwin" else {"LANG": "C.UTF-8"}


def path_without(programs: Collection[str], path: str, shadow: Path) -> str:
    """Returns `path`, a value of PATH, changed so that `programs` are not found on it.

    A folder that holds one, usually /usr/bin, is replaced by a new folder under `shadow`, with links to everything else
    in it. On Windows it is just left out.
    """
    folders = []
    for index, folder in enumerate(path.split(os.pathsep)):
        if not folder or not any(shutil.which(program, path=folder) for program in programs):
            folders.append(folder)
        elif sys.platform != "win32":
            stand_in = shadow / str(index)
            stand_in.mkdir(parents=True)
            for name in os.listdir(folder):
                if name not in programs and not ("git" in programs and name.startswith("git-")):
                    (stand_in / name).symlink_to(os.path.join(os.path.abspath(folder), name))
            folders.append(str(stand_in))
    return os.pathsep.join(folders)


class Sandbox:
    """The fresh folders, environment variables and `{name}` values with which a tool runs on one repository.

    The repository is unpacked at `root`. The tool's `{root}` is that, or its `subfolder`.

    The callback `apply_levers` imposes the run's conditions. The variables in the tool's definition are set after it,
    so that they win.
    """

    def __init__(
        self,
        folder: Path,
        name: str,
        installation: Installation,
        conditions: Mapping[str, str],
        path: str,
        apply_levers: Callable[[Sandbox], None],
        subfolder: str = "",
    ) -> None:
        self.folder = folder
        self.conditions: Mapping[str, str] = conditions
        self.is_python: bool = installation.tool["is_python"]
        self.root = _root_folder(folder, name, conditions)
        self._given = self.root / subfolder
        self.home, self.index, temp = folder / "home", folder / "index", folder / "tmp"
        self._walk_plan = folder / "walk"
        self.installation = installation
        self._app_data = {
            name: self.home / "AppData" / part
            for name, part in (("APPDATA", "Roaming"), ("LOCALAPPDATA", "Local"))
            if sys.platform == "win32"
        }
        for made in (self.root, self.home, self.index, temp, *self._app_data.values()):
            made.mkdir(parents=True, exist_ok=True)
        self.temp = _short_path_to(temp, installation.store.lease)
        own = {"root": str(self._given), "home": str(self.home), "index": str(self.index)}
        self.values: dict[str, Any] = {**own, **installation.values}
        self.cwd = self._given / fill(installation.tool["cwd"], self.values)
        self.env: dict[str, str] = self._environment(conditions, path)
        apply_levers(self)
        self._add_the_tools_own_variables()
        for relative, content in installation.tool["home_files"].items():
            file = self.home / relative
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(fill(content, self.values).encode())

    def define(self, **values: Any) -> None:
        """Adds values for `{name}` placeholders that are known only later, such as the server's `{port}`.

        The `env` and `home_files` of the tool's definition are filled in again where they use these placeholders.
        """
        self.values.update(values)
        tool = self.installation.tool
        for name, template in tool["env"].items():
            if names_in(template) & values.keys():
                self.env[name] = fill(template, self.values)
        for relative, content in tool["home_files"].items():
            if names_in(content) & values.keys():
                (self.home / relative).write_bytes(fill(content, self.values).encode())

    def _environment(self, conditions: Mapping[str, str], path: str) -> dict[str, str]:
        installation = self.installation
        return {
            **{name: os.environ[name] for name in _INHERITED if name in os.environ},
            **_NO_TELEMETRY,
            **dict.fromkeys(("HOME", "USERPROFILE"), str(self.home)),
            **dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(self.temp)),
            # `getpass.getuser()` fails without one on Windows, and for a container's unnamed user.
            **dict.fromkeys(("USER", "LOGNAME", "USERNAME"), "samerun"),
            **{name: str(folder) for name, folder in self._app_data.items()},
            **locale_variables(sys.platform, conditions.get("encoding", "utf-8")),
            "PATH": os.pathsep.join([*map(str, installation.program_folders), path]),
            "PYTHONHASHSEED": "0",
            "PYTHONNOUSERSITE": "1",
            "GIT_CONFIG_NOSYSTEM": "1",
            "NO_COLOR": "1",
            "TZ": "UTC",
        }

    def _add_the_tools_own_variables(self) -> None:
        installation, env = self.installation, self.env
        env.update({name: os.environ[name] for name in installation.tool["pass_env"] if name in os.environ})
        env.update({name: fill(value, self.values) for name, value in installation.tool["env"].items()})
        if installation.packages:
            env["SAMERUN_PACKAGES"] = str(installation.packages)
        if any(name.startswith("SAMERUN_") for name in env):
            self.load_hook()

    @cached_property
    def staged_paths(self) -> list[str]:
        """The corpus's root folder, and then every path under it, sorted.

        It is cached, so first read it before the tool runs.
        """
        walked = os.walk(self.root)
        return [
            str(self.root),
            *sorted(os.path.join(at, n) for at, *kinds in walked for k in kinds for n in k),
        ]

    def load_hook(self) -> None:
        env, hook = self.env, str(self.installation.hook)
        if not env.get("PYTHONPATH", "").startswith(hook):
            env["PYTHONPATH"] = os.pathsep.join(filter(None, [hook, env.get("PYTHONPATH")]))

    def impose_walk_order(
        self, listings: Listings, file: Path | None = None, variable: str = "SAMERUN_WALK"
    ) -> None:
        file = file or self._walk_plan
        statuses = {
            folder: os.stat(self.root / folder) for folder in listings if (self.root / folder).is_dir()
        }
        plan = {(status.st_dev, status.st_ino): listings[folder] for folder, status in statuses.items()}
        file.write_bytes(marshal.dumps(plan, 2))
        self.env[variable] = str(file)
        self.load_hook()

    @property
    def walk_hook_was_used(self) -> bool:
        return self._walk_plan.with_suffix(".used").exists()

    def remove_index(self) -> None:
        owned = [self.folder.resolve(), self.installation.cache.resolve()]
        for template in self.installation.tool["index_paths"]:
            path = self._given / fill(template, self.values)
            real = path.resolve()
            given = self._given.resolve()
            if real in (given, *given.parents) or not any(folder in real.parents for folder in owned):
                raise Failure(
                    f"`index_paths` names {template}, which is not samerun's to delete. "
                    "Name a path under {root}, {home} or {cache}."
                )
            with contextlib.suppress(FileNotFoundError):
                remove_tree(path)
        remove_tree(self.index)
        self.index.mkdir()
