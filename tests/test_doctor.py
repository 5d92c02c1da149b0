from pathlib import Path

import pytest

from orchestrator.commands.workflow_copies import UNKNOWN_SOURCE, pull_request_workflow, release_workflow
from tests.support import posix_only
from tests.transports.ssh_support import private_home, ssh_platform  # noqa: F401


def examine(project, *arguments, **options):
    report = project.json("doctor", *arguments, **options)
    assert report["ok"] == (options.get("code", 0) == 0)
    return {(check["area"], check["name"]): check for check in report["checks"]}


def with_status(checks, status):
    return sorted(name for (_, name), check in checks.items() if check["status"] == status)


def test_an_empty_project_is_ready(project):
    checks = examine(project)

    assert {"git", "vocabulary", "demo", "embedded", "local"} <= set(with_status(checks, "ok"))
    assert ("controller", "cache") in checks and ("controller", "tmpfs") in checks


def test_every_configured_platform_is_checked_and_told_what_to_fix(project, start_sshd):
    up, down = start_sshd(), start_sshd()
    down.kill()
    ssh_platform(project, up, "good")
    ssh_platform(project, up, "stranger", known_hosts="empty")
    ssh_platform(project, up, "not-a-mac", os="macos")
    ssh_platform(project, up, "no-folder", workdir=f"{up.log}/below-a-file")
    ssh_platform(project, down, "down", reconnects=0)
    ssh_platform(project, down, "spare", reconnects=0, optional=True)
    ssh_platform(project, down, "unused")
    project.write(
        "samerun.toml", 'platforms = ["good", "stranger", "not-a-mac", "no-folder", "down", "spare"]'
    )

    checks = examine(project, code=3)

    assert with_status(checks, "failed") == ["down", "no-folder", "not-a-mac", "stranger"]
    assert "spare" in with_status(checks, "warning") and with_status(checks, "skipped") == ["unused"]
    assert "Python 3." in checks["platform", "good"]["finding"]
    remedies = {"stranger": "ssh-keyscan", "not-a-mac": "`os`", "no-folder": "`workdir`", "down": "`port`"}
    assert all(part in checks["platform", name]["remedy"] for name, part in remedies.items())
    assert not up.commands()


def test_every_broken_file_is_named_in_one_visit(project):
    project.write("suites/mine.toml", "suite_id = ")
    project.platform("typo", work_dir="x")
    platforms = ["--platform", "typo", "--platform", "locl", "--platform", "local"]

    checks = examine(project, "--suite", "mine", "--tool", project.tool(serch=[]), *platforms, code=2)

    assert with_status(checks, "failed") == ["counter", "locl", "mine", "typo"]
    assert "mine.toml" in checks["suite", "mine"]["finding"]
    assert "`workdir`" in checks["platform-file", "typo"]["remedy"]
    assert checks["platform", "local"]["status"] == "ok"


def test_a_tool_that_is_not_on_the_platform(project):
    check = examine(project, "--tool", project.tool(search=["no-such-tool", "{query}"]), code=3)[
        "platform", "local"
    ]

    assert "`no-such-tool` was not found" in check["finding"]


@posix_only
def test_a_controller_that_lacks_things(project):
    absent = str(project.folder / "absent")
    env = dict.fromkeys(("PATH", "TIKTOKEN_CACHE_DIR", "SAMERUN_TMPFS"), absent)
    platform = ["--platform", "simulated-ntfs"]

    checks = examine(project, "--suite", project.suite(), *platform, env=env, code=3)

    assert with_status(checks, "failed") == ["git"]
    assert {"vocabulary", "tmpfs", "simulated-ntfs"} <= set(with_status(checks, "warning"))
    assert "(simulated)" in checks["platform", "simulated-ntfs"]["finding"]


def test_a_cache_that_cannot_be_written(project):
    checks = examine(project, env={"SAMERUN_CACHE_DIR": str(project.write("file", "") / "cache")}, code=3)

    assert "SAMERUN_CACHE_DIR" in checks["controller", "cache"]["remedy"]
    assert with_status(checks, "skipped") == ["local"]


@pytest.mark.parametrize("format", ["text", "markdown", "html"])
def test_the_other_formats(project, format):
    shown = project.samerun("doctor", "--suite", "<b>dmeo", "--format", format, code=2).stdout

    assert "1 problem to fix" in shown and "token-efficiency" in shown
    assert ("<b>dmeo" in shown) == (format == "text")


def test_doctor_warns_of_a_workflow_that_is_old_or_cannot_install_samerun(project):
    formats, workflows = Path(__file__).parent / "formats", ".github/workflows"
    address = '"git+https://example.org/samerun.git@v1"'
    current = {"release.yml": release_workflow(), "review.yaml": pull_request_workflow()}
    for name, shipped in current.items():
        text = shipped.read_text("utf-8")
        project.write(f"{workflows}/{name}", text.replace('"."', address).replace("\n", "\r\n").encode())
        project.write(f"{workflows}/unset-{name}", text.replace('"."', UNKNOWN_SOURCE))
    project.write(f"{workflows}/copied.yml", release_workflow().read_text("utf-8"))
    project.write(
        f"{workflows}/old.yml", (formats / "first-workflow.yml").read_text("utf-8").replace('"."', address)
    )
    project.write(f"{workflows}/unrelated.yml", b"\xff name: [")

    checks = {name: check for (area, name), check in examine(project).items() if area == "workflow"}

    assert {
        name: (check["status"], "placeholder" in check["finding"], "out of date" in check["finding"])
        for name, check in checks.items()
    } == {
        "release.yml": ("ok", False, False),
        "review.yaml": ("ok", False, False),
        "unset-release.yml": ("warning", True, False),
        "unset-review.yaml": ("warning", True, False),
        "copied.yml": ("warning", True, False),
        "old.yml": ("warning", False, True),
    }
