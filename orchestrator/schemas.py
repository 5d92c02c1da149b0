"""The JSON Schema of each file format, made from the types that read it. schemas/ holds a copy of each."""

from __future__ import annotations

from typing import Any

import msgspec

from orchestrator.config import Config
from orchestrator.platforms.docker import DockerPlatform
from orchestrator.platforms.model import LocalPlatform
from orchestrator.platforms.ssh import SshPlatform
from orchestrator.results.model import Result
from orchestrator.suites.model import Suite
from orchestrator.tools.model import Tool

MODELS: dict[str, Any] = {
    "result": Result,
    "suite": Suite,
    "tool": Tool,
    "platform": LocalPlatform | DockerPlatform | SshPlatform,
    "config": Config,
}


def schema_of(kind: str) -> dict[str, Any]:
    schema = msgspec.json.schema(MODELS[kind])
    for reference in schema.get("anyOf", [schema]):
        top = schema["$defs"][reference["$ref"].rpartition("/")[2]]
        if kind == "result":
            top["required"] = ["format", "format_version", *top["required"]]
            continue
        # As the loaders do: `name` defaults to the file's, and a platform's `kind` to local.
        defaulted = {"name", "kind"} if top["title"] == "LocalPlatform" else {"name"}
        top["required"] = [key for key in top["required"] if key not in defaulted]
        if kind == "suite":
            top["anyOf"] = [
                {"required": [*top.pop("required"), "repositories"]},
                {"required": ["queries_from"]},
                {"required": ["beir"]},
            ]
        top["properties"]["$schema"] = {"type": "string"}
    schema.pop("discriminator", None)
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}
