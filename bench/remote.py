"""What SSH adds, against a private sshd on loopback."""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bench.harness import (
    SAMERUN,
    Line,
    Unavailable,
    side_by_side,
    sleeping_tool,
    timed,
    tiny_suite,
    write_json,
)
from lab.sshd import Sshd

_PLATFORMS = 32


@contextmanager
def _platforms(folder: Path, count: int) -> Iterator[list[str]]:
    if shutil.which("sshd", path=os.environ["PATH"] + ":/usr/sbin") is None:
        raise Unavailable("needs sshd")
    with Sshd(folder / "sshd") as sshd:
        keys = {
            **sshd.host.platform_keys(),
            "kind": "ssh",
            "ssh_config": os.devnull,
            "python": sys.executable,
        }
        yield [
            f"--platform={write_json(folder / f'{n}.json', {**keys, 'name': f'ssh-{n}'})}"
            for n in range(count)
        ]


def many_hosts(folder: Path) -> Iterator[Line]:
    command: list[str | Path] = [SAMERUN, "matrix", "--profile=untimed", "--out", folder / "out"]
    command += ["--suite", tiny_suite(folder, 10), "--tool", sleeping_tool(folder, 2)]
    with _platforms(folder, _PLATFORMS) as platforms:
        many, one = side_by_side(
            1, lambda: timed([*command, *platforms]).seconds, lambda: timed([*command, platforms[0]]).seconds
        )
    yield Line(
        f"{_PLATFORMS} SSH platforms on loopback, `untimed`, with a tool that sleeps 20 s",
        f"{many:.1f} s ({many / one:.2f}x)",
        f"{one:.1f} s, one such platform",
        "at most 1.5x",
        many <= 1.5 * one,
    )


def repeat(folder: Path) -> Iterator[Line]:
    command: list[str | Path] = [SAMERUN, "run", "--profile=ci", "--out", folder / "r.json"]
    with _platforms(folder, 1) as platforms:
        remote, local = side_by_side(
            5, lambda: timed([*command, *platforms]).seconds, lambda: timed(command).seconds
        )
    measured = f"{remote:.2f} s ({remote - local:+.2f} s)"
    yield Line(
        "a repeat run of `demo` on an SSH host",
        measured,
        f"{local:.2f} s, locally",
        "at most 1 s more",
        remote - local <= 1,
    )
