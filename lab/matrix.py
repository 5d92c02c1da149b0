"""`samerun matrix` on this machine and every target of the running lab. Arguments go to samerun."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from lab.description import Lab, running_lab
from lab.system import say


def platform_files(lab: Lab) -> dict[str, dict[str, object]]:
    """The keys of a platform file for each target, by the platform's name."""
    engine = {"kind": "docker", "engine": lab.docker.host, "pull": False}
    files: dict[str, dict[str, object]] = {
        f"docker-{arch}": {**engine, "image": image, "arch": arch}
        for arch, image in lab.docker.images.items()
    }
    for system, host in (("linux", lab.ssh), ("windows", lab.windows)):
        if host is not None:
            files[f"ssh-{system}"] = {**host.platform_keys(), "os": system, "ssh_config": os.devnull}
    return files


def main() -> int:
    lab = running_lab()
    if lab is None:
        say("No lab is running. Run `nox -s lab -- python -m lab.matrix`.")
        return 2
    with tempfile.TemporaryDirectory() as folder:
        platforms = ["--platform=local"]
        for name, keys in platform_files(lab).items():
            (file := Path(folder) / f"{name}.json").write_text(json.dumps(keys), encoding="utf-8")
            platforms.append(f"--platform={file}")
        return subprocess.call([sys.executable, "-m", "samerun", "matrix", *platforms, *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
