"""Installs the tool on the platform: unpacks its packages and files, and runs its `setup` commands."""

from __future__ import annotations

import copy
import os
import pkgutil
import re
import shlex
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .placeholders import fill_command
from .processes import Supervisor
from .starting import CAPTURED, start_process
from .store import COMPILED_MARK, Store

_SCRIPT = """import sys
from {module} import {name}
if __name__ == "__main__":
    sys.exit({function}())
"""


class Installation:
    """The tool as unpacked on the platform: its files, its packages, and the modules that samerun injects into it.

    Those modules run inside the tool's processes, for example to imitate a condition or to log the files it opens.
    """

    def __init__(self, tool: Mapping[str, Any], store: Store, folder: Path) -> None:
        self.tool = tool
        self.store = store
        self.bin = folder / "bin"
        self.hook = folder / "hook"
        self.files = folder / "tool"
        self.cache = store.tool_cache(tool["cache_name"])
        self.scripts: dict[str, Path] = {}
        for path in (self.bin, self.hook, self.files):
            path.mkdir(parents=True, exist_ok=True)
        for name, source in (
            ("sitecustomize.py", "startup_hook.py"),
            ("samerun_levers.py", "startup_levers.py"),
            ("samerun_steadying.py", "startup_steadying.py"),
            ("samerun_host.py", "adapter_host.py"),
            ("samerun_trace.py", "trace_python.py"),
            ("samerun_branches.py", "trace_branches.py"),
            ("samerun_trace.cjs", "trace_node.js"),
        ):
            (self.hook / name).write_bytes(pkgutil.get_data(str(__package__), source) or b"")
        for digest, target in ((tool["files"], self.files), (tool["binary"], self.bin)):
            if digest:
                store.unpack_tool(digest, target)
        self.packages = store.packages(tool["packages"]) if tool["packages"] else None
        self._repository_values: dict[str, str] = {}
        self._node_values = {}
        if tool["node_modules"]:
            node_modules = store.packages(tool["node_modules"]) / "node_modules"
            self._node_values = {"node_modules": str(node_modules), "node_platform": tool["node_platform"]}
        for name, entry_point in tool["scripts"].items():
            self._write_script(name, entry_point)

    def _write_script(self, name: str, entry_point: str) -> None:
        # An installer's launchers name the controller's Python, so the target writes its own.
        module, _, function = entry_point.partition(":")
        script = self.scripts[name] = self.bin / "scripts" / name / "__main__.py"
        script.parent.mkdir(parents=True)
        script.write_text(_SCRIPT.format(module=module, name=function.partition(".")[0], function=function))
        if sys.platform != "win32":
            launcher = self.bin / name
            launcher.write_text(f'#!/bin/sh\nexec {shlex.join([sys.executable, str(script)])} "$@"\n')
            launcher.chmod(0o755)

    def for_repository(self, repository: Mapping[str, Any]) -> Installation:
        """A copy of this object for one repository: `{repo}` is its id, and its options override the tool's."""
        view, options = copy.copy(self), repository.get("options") or {}
        view.tool = {
            **self.tool,
            **{key: {**self.tool[key], **options} for key in ("options", "typed_options")},
        }
        view._repository_values = {"repo": repository["id"]}
        return view

    @property
    def values(self) -> dict[str, Any]:
        return {
            "python": sys.executable,
            "tool_dir": str(self.files),
            "bin": str(self.bin),
            "cache": str(self.cache),
            "exe": ".exe" if sys.platform == "win32" else "",
            "release": self.tool["release"],
            **self._node_values,
            **self._repository_values,
            **self.tool["options"],
        }

    @property
    def program_folders(self) -> list[Path]:
        return [self.bin, *([self.packages / "bin"] if self.packages else [])]

    def own_code(self) -> list[str]:
        """The path prefixes of the tool's own files, without the libraries that it uses."""
        starts, own = [str(self.files)], self.tool["own_package"]
        for record in self.packages.glob("*.dist-info/RECORD") if self.packages else ():
            if re.sub(r"[-_.]+", "-", record.parent.name.partition("-")[0]).lower() == own:
                lines = record.read_text(encoding="utf-8").splitlines()
                names = {re.split("[/,]", line)[0] for line in lines}
                starts += [str(record.parent.with_name(name)) for name in names if name.strip(".")]
        if own and self._node_values:
            starts.append(str(Path(self._node_values["node_modules"], own)))
        return starts

    def command(self, template: list[str], values: Mapping[str, Any]) -> list[str]:
        argv = fill_command(template, values)
        return [sys.executable, str(self.scripts[argv[0]]), *argv[1:]] if argv[0] in self.scripts else argv

    def set_up(self, supervisor: Supervisor) -> None:
        """Builds the tool by running the `setup` commands of its definition.

        Unlike measured commands, they get the host's own environment variables, and so its compilers.
        """
        path = os.pathsep.join([*map(str, self.program_folders), os.environ.get("PATH", os.defpath)])
        env = {**os.environ, "PATH": path}
        for template in self.tool["setup"]:
            argv = self.command(template, self.values)
            supervisor.run("setup", argv, env, self.files, self.tool["timeouts"]["setup"])

    def compile_packages(self) -> None:
        """Compiles the tool's Python packages to bytecode, so that the first timed step does not have to."""
        if self.packages is None:
            return
        done = self.packages / f"{COMPILED_MARK}{sys.implementation.cache_tag}"
        if not done.exists():
            command = [sys.executable, "-I", "-m", "compileall", "-qq", str(self.packages)]
            start_process(command, **CAPTURED)[0].communicate()
            done.touch()
            self.store.seal_bytecode()
