"""npm leaves out, without a word, a platform's package that its registry lacks."""

import pytest

from orchestrator.errors import PlatformError
from orchestrator.tools.load import load_tool
from orchestrator.tools.npm import check_platform_package, npm_lock_of
from orchestrator.tools.runners import RUNNERS

NAME = "@colbymchenry/codegraph"
PACKAGES = {
    f"node_modules/{NAME}": {
        "optionalDependencies": {
            f"{NAME}-linux-x64": "1",
            f"{NAME}-linux-arm64": "1",
            "speedup-linux-x64": "1",
        }
    },
    f"node_modules/{NAME}-linux-x64": {},
}


def test_only_a_package_that_the_definition_runs_is_missed():
    file = load_tool("codegraph")
    lock = npm_lock_of(file, PACKAGES)

    check_platform_package(file, lock, RUNNERS["linux-x86_64"])
    with pytest.raises(PlatformError, match="codegraph-linux-arm64, which the registry did not have"):
        check_platform_package(file, lock, RUNNERS["linux-arm64"])
