"""Staging a large corpus from the cache, as a worker does."""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from bench.harness import Finished, Line, side_by_side, timed
from orchestrator.parcels import ParcelWriter

_FILES = 50_000
_STAGE = """
import sys, pathlib
from orchestrator.worker.staging import stage
parcel, root = map(pathlib.Path, sys.argv[1:])
stage(parcel, root, order=None, recorded=None, tmpfs_direction=None, links_as_text=False, check=lambda: None)
"""


def _write_parcel(path: Path, file_bytes: int) -> None:
    with path.open("wb") as file:
        writer = ParcelWriter(file, "bench")
        for number in range(_FILES):
            writer.add_bytes(f"d{number // 1000}/e{number // 25}/file_{number}.py", b"x" * file_bytes)
        digest = writer.finish()
    path.symlink_to(path.rename(path.with_name(f"{digest}.parcel")))


def staging(folder: Path) -> Iterator[Line]:
    target = folder / "target"

    def afresh(*command: str | Path) -> Finished:
        # Moved aside rather than deleted: ext4 is slow to reuse inodes that were freed a moment ago.
        if target.exists():
            target.rename(folder / f"old-{len(os.listdir(folder))}")
        os.sync()
        return timed([*command, target])

    def stage(name: str) -> Finished:
        return afresh(sys.executable, "-c", _STAGE, (folder / name).resolve())

    for name, file_bytes in (("small", 4000), ("large", 40_000)):
        timed([sys.executable, "-m", __name__, folder / name, str(file_bytes)], cwd=Path(__file__).parents[1])
    large, small = stage("large").peak_mib, stage("small").peak_mib
    shutil.move(target, folder / "tree")
    ours, copying = side_by_side(
        3, lambda: stage("small").seconds, lambda: afresh("cp", "-r", folder / "tree").seconds
    )
    yield Line(
        f"staging a {_FILES:,}-file corpus from the cache",
        f"{ours:.2f} s ({ours / copying:.2f}x); {small:.0f} MiB for 0.2 GB, {large:.0f} MiB for 2 GB",
        f"{copying:.2f} s, `cp -r`",
        "at most 2x; memory does not grow with its bytes",
        ours <= 2 * copying and large <= 1.1 * small,
    )


if __name__ == "__main__":
    _write_parcel(Path(sys.argv[1]), int(sys.argv[2]))
