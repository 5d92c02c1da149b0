"""Loading a platform file."""

from __future__ import annotations

from orchestrator.catalog import locate
from orchestrator.documents import read_document
from orchestrator.errors import suggest
from orchestrator.platforms.docker import DockerPlatform
from orchestrator.platforms.model import LocalPlatform, Platform
from orchestrator.platforms.ssh import SshPlatform

KINDS: dict[str, type[Platform]] = {"local": LocalPlatform, "docker": DockerPlatform, "ssh": SshPlatform}

# Keys that name something on the controller, relative to the platform file.
_PATH_KEYS = ("dockerfile", "build_context", "identity_file", "known_hosts", "ssh_config")


def load_platform(name_or_path: str) -> Platform:
    document = read_document(locate("platforms", name_or_path))
    data = {"name": document.path.stem, "kind": "local", **document.data}
    kind = str(data["kind"])
    if kind not in KINDS:
        raise document.error("kind", f"`{kind}` is not a kind of platform.", suggest(kind, KINDS))
    for key in _PATH_KEYS:
        if isinstance(value := data.get(key), str) and not value.startswith("~"):
            data[key] = str(document.path.parent.absolute() / value)
    return document.convert(KINDS[kind], data)
