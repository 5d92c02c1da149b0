"""The worker by itself. Nothing here needs the controller's libraries, so these also run on Python 3.9."""

import ast
import hashlib
import json
import os
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from orchestrator.worker import starting, walk_order
from orchestrator.worker.failure import Failure
from orchestrator.worker.parcel import OFFSET_DIGITS
from orchestrator.worker.placeholders import any_term_regex, fill, fill_arguments
from orchestrator.worker.processes import Supervisor
from orchestrator.worker.unpack import Unpacker

ROOT = Path(__file__).parents[2]
WORKER = [
    sys.executable,
    "-c",
    "import sys; from orchestrator.worker.main import main; sys.exit(main(sys.argv[1:]))",
]


def write_parcel(folder, files):
    content, entries = b"", []
    for name, data in files.items():
        entries.append([name, "f", len(content), len(data)])
        content += data
    content += f"{json.dumps(entries)}{len(content):0{OFFSET_DIGITS}}".encode()
    path = folder / f"{hashlib.sha256(content).hexdigest()}.parcel"
    path.write_bytes(content)
    return path


@pytest.mark.parametrize("package", ["worker", "retriever"])
def test_what_is_shipped_imports_only_the_standard_library(package):
    imported = set()
    for source in (ROOT / "orchestrator" / package).rglob("*.py"):
        for node in ast.walk(ast.parse(source.read_bytes(), feature_version=(3, 9))):
            if isinstance(node, ast.Import):
                imported.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                assert node.level <= len(source.relative_to(ROOT / "orchestrator" / package).parts), source
                imported.update([] if node.level else [node.module])
    # Without site-packages or the current folder, nothing else can be imported.
    for_one_system = {"msvcrt", "winreg", "fcntl", "resource", "pwd", "termios"}
    names = ", ".join(imported - for_one_system)
    bare = subprocess.run(
        [sys.executable, "-I", "-S", "-c", f"import {names}"],
        capture_output=True,
    )
    assert bare.returncode == 0, bare.stderr


def test_ntfs_lists_by_upper_case_so_an_underscore_follows_the_letters():
    assert walk_order.arranger("ntfs")("", ["_a", "b", "A", "a1", "ß", "Z"]) == [
        "A",
        "a1",
        "b",
        "Z",
        "_a",
        "ß",
    ]


def test_apfs_order_is_by_crc32c_and_ignores_case_and_unicode_form():
    def crc32c(data):
        crc = 0xFFFFFFFF
        for byte in data:
            crc ^= byte
            for _ in range(8):
                crc = (crc >> 1) ^ (0x82F63B78 * (crc & 1))
        return crc

    assert crc32c(b"123456789") ^ 0xFFFFFFFF == 0xE3069283
    names = [f"file{n}.py" for n in range(20)] + ["e\u0301"]
    expected = sorted(names, key=lambda name: crc32c(name.encode("utf-32-le")) & 0x3FFFFF)
    respelled = {name: name.upper() for name in names}
    respelled["e\u0301"] = "\u00c9"
    assert walk_order.arranger("apfs")("", respelled.values()) == [respelled[name] for name in expected]


def test_an_order_without_a_name_keeps_its_listings():
    assert walk_order.describe({"": ["A", "_", "a"]}, "native", None)["listings"] is None
    described = walk_order.describe({"": ["b", "a", "d", "c"], "b": ["only"]}, "native", None)
    assert (described["order"], described["listings"]) == ("other", {"": ["b", "a", "d", "c"]})


def test_placeholders_are_filled_once():
    values = {"query": "{limit}", "limit": 5}
    assert fill("{query} {limit} {{limit}} {other} {{x}}", values) == "{limit} 5 {limit} {other} {{x}}"
    assert fill_arguments({"n": "{limit}", "q": ["n={limit}", True]}, values) == {"n": 5, "q": ["n=5", True]}
    assert any_term_regex("a.b  c++") == r"a\.b|c\+\+"


def test_a_name_that_the_file_system_refuses_is_reported(tmp_path):
    unpacker = Unpacker()
    unpacker.unpack(write_parcel(tmp_path, {"x" * 300: b"lost", "a/b/kept": b"kept"}), tmp_path / "root")
    assert (tmp_path / "root/a/b/kept").read_bytes() == b"kept"
    assert unpacker.notes[-1].startswith("x" * 300 + ": left out")


def test_a_command_is_bounded_in_time_and_output(tmp_path):
    supervisor = Supervisor(threading.Event(), output_limit=1 << 20)

    def run(code, timeout=60):
        return supervisor.run("search", [sys.executable, "-c", code], os.environ, tmp_path, timeout)

    assert run("import sys; print(repr(sys.stdin.read()), end='')").text == "''"
    with pytest.raises(Failure, match="timed out"):
        run("import time; time.sleep(600)", timeout=0.2)
    with pytest.raises(Failure, match="limit of 1 MiB"):
        run("while True: print('x' * 9999)")
    supervisor.close()


@pytest.mark.skipif(os.name != "posix", reason="only a fork can hang before it runs")
@pytest.mark.slow
def test_a_fork_that_hangs_is_ended_and_tried_again(tmp_path, monkeypatch):
    monkeypatch.setattr(starting, "STUCK_SECONDS", 2)
    tried = tmp_path / "tried"

    def hang_once():
        if not tried.exists():
            tried.touch()
            time.sleep(600)

    process, _ = starting.start_process(["echo", "ran"], stdout=subprocess.PIPE, preexec_fn=hang_once)
    assert process.communicate()[0] == b"ran\n"
    assert tried.exists()


def test_the_probe_describes_this_python():
    probe = json.loads(subprocess.run([*WORKER, "probe"], cwd=ROOT, capture_output=True, check=True).stdout)
    assert probe["environment"]["python"].startswith("{}.{}.".format(*sys.version_info))
    assert probe["environment"]["os"] in ("linux", "macos", "windows")
