"""Images made from Debian's packages, so that no image registry is needed."""

from __future__ import annotations

import hashlib
import io
import json
import tarfile
from pathlib import Path

from lab.system import LabError, cached, run

IMAGES = {"amd64": "samerun-lab:amd64", "arm64": "samerun-lab:arm64"}
# Compiled wheels such as numpy's take libstdc++ from the system, as the manylinux standard allows.
PACKAGES = "python3,git,dash,coreutils,libstdc++6,ripgrep"
# Unpacking runs no package scripts. Without bytecode, every start of an emulated Python takes seconds.
FINISH = 'mkdir -p -m 1777 "$1/tmp" && /usr/bin/python3 -m compileall -q -s "$1" -p / "$1"/usr/lib/python3.*'


def image_archive(arch: str) -> Path:
    """Builds or reuses an image archive for `docker load`, which unlike `docker import` keeps the architecture."""
    return cached(f"image-{arch}-2", lambda folder: _build(arch, folder)) / "image.tar"


def _build(arch: str, folder: Path) -> None:
    layer = folder / "layer.tar"
    mirror, release = _debian_source()
    options = [f"--arch={arch}", "--variant=extract", f"--include={PACKAGES}", f"--extract-hook={FINISH}"]
    run("mmdebstrap", *options, release, layer, mirror)
    config = {
        "architecture": arch,
        "os": "linux",
        "config": {"Env": ["PATH=/usr/local/bin:/usr/bin:/bin"], "Cmd": ["python3"]},
        "rootfs": {
            "type": "layers",
            "diff_ids": [f"sha256:{hashlib.sha256(layer.read_bytes()).hexdigest()}"],
        },
    }
    manifest = [{"Config": "config.json", "RepoTags": [IMAGES[arch]], "Layers": [layer.name]}]
    with tarfile.open(folder / "image.tar", "w") as archive:
        archive.add(layer, layer.name)
        for name, document in (("config.json", config), ("manifest.json", manifest)):
            content = json.dumps(document).encode()
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    layer.unlink()


def _debian_source() -> tuple[str, str]:
    """The mirror and release that this machine's apt uses."""
    listing = run("apt-get", "indextargets", "--format", "$(REPO_URI) $(CODENAME)", "Label: Debian")
    for line in listing.splitlines():
        mirror, release = line.split()
        if "-" not in release:
            return mirror, release
    raise LabError("apt knows no Debian mirror. Run `python -m lab --install`.")
