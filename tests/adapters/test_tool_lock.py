"""One set of packages: the lock, what a run makes of it, and what results say of their packages."""

import json
import shutil

import pytest

import samerun
from orchestrator.errors import InputError, PlatformError
from orchestrator.results.model import Environment, Package, ToolInfo
from orchestrator.results.store import save_result
from orchestrator.tools.load import load_tool, with_package_versions
from orchestrator.tools.runners import RUNNERS
from orchestrator.tools.shipment import resolve_tool, ship
from tests import results_support as build
from tests.adapters.package_index import serving_packages, write_wheel

LINUX = RUNNERS["linux-x86_64"]
FINDER = "def main():\n    import stemmer\n    print('[]')\n"


@pytest.fixture
def index(project, tmp_path, monkeypatch):
    monkeypatch.setenv("SAMERUN_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path / "uv"))
    with serving_packages(tmp_path / "index") as index:
        monkeypatch.setenv("UV_DEFAULT_INDEX", index.url)
        index.release("finder", "1.0", FINDER, script="find", needs=["stemmer", "tint; os_name == 'nt'"])
        index.release("stemmer", "2.0")
        index.release("tint", "0.4")
        define(project)
        yield index


def define(project, **keys):
    project.write("tools/mine.json", {"install": ["finder"], "search": ["find", "{query}"], **keys})


def installed(tool="mine", environment=LINUX):
    file = load_tool(tool) if isinstance(tool, str) else tool
    return ship(file, resolve_tool(file), environment).info


def versions(*arguments, **keys):
    return {package.name: package.version for package in installed(*arguments, **keys).packages}


def test_a_lock_holds_every_platform_against_later_releases_and_names_no_index(project, index):
    report = samerun.lock_tool("mine")
    index.release("stemmer", "3.0")
    index.release("tint", "0.5")

    assert versions() == {"finder": "1.0", "stemmer": "2.0"}
    assert versions(environment=RUNNERS["windows-arm64"])["tint"] == "0.4"
    assert installed().lock_sha256 == report.sha256
    assert "127.0.0.1" not in (project.folder / "tools/mine.lock.json").read_text()
    assert not samerun.lock_tool("mine").changed
    assert "stemmer==3.0" in samerun.lock_tool("mine", upgrade=True).python


def test_a_file_that_is_not_the_locked_one_is_refused(index):
    samerun.lock_tool("mine")
    index.release("stemmer", "2.0", "replaced = True")
    with pytest.raises(PlatformError, match="another file than the lock records"):
        installed()


def test_a_stale_lock_is_refused_and_locking_again_keeps_what_fits(project, index):
    samerun.lock_tool("mine")
    index.release("stemmer", "3.0")
    define(project, install=["finder", "tint"])
    with pytest.raises(
        InputError, match=r"mine\.lock\.json: the lock is stale.*now asks for `tint`.*tool lock"
    ):
        installed()
    samerun.lock_tool("mine")
    assert versions() == {"finder": "1.0", "stemmer": "2.0", "tint": "0.4"}


def test_another_release_or_package_version_changes_only_itself(project, index, capsys):
    samerun.lock_tool("mine")
    index.release("finder", "1.1", FINDER, script="find", needs=["stemmer"])
    index.release("stemmer", "3.0")

    assert installed("mine@1.0").lock_sha256 == installed().lock_sha256
    assert versions("mine@1.1") == {"finder": "1.1", "stemmer": "2.0"}
    assert installed("mine@1.1").lock_sha256 is None
    assert capsys.readouterr().err.count("locks another release") == 1
    pinned = with_package_versions(load_tool("mine"), {"Stemmer": "3.0"})
    assert versions(pinned) == {"finder": "1.0", "stemmer": "3.0"}


def test_a_project_may_change_under_its_lock_but_its_needs_may_not(project, index):
    def build(version, *needs):
        wheel = write_wheel(project.folder / "tools", "own", version, FINDER, script="find", needs=needs)
        define(project, install=[wheel.name])

    build("1.0", "stemmer")
    assert samerun.lock_tool("mine").python == ["stemmer==2.0"]
    build("1.1", "stemmer")
    assert versions() == {"own": "1.1", "stemmer": "2.0"}
    build("1.2", "stemmer>=2")
    with pytest.raises(InputError, match="now asks for `stemmer>=2 for own`"):
        installed()


def test_a_lock_says_where_wheels_are_lacking_and_macs_get_those_of_their_release(project, index):
    index.release("fast", "1.0", tag="py3-none-macosx_14_0_arm64", python=">=3.10")
    define(project, install=["fast"])

    lacking = samerun.lock_tool("mine").without_wheel

    assert lacking == {**dict.fromkeys(RUNNERS, "fast 1.0"), "macos-arm64": None}
    assert versions(environment=RUNNERS["macos-arm64"]) == {"fast": "1.0"}
    with pytest.raises(PlatformError, match=r"macOS 13\.6"):
        installed(environment=Environment(os="macos", os_version="13.6.1", arch="arm64", python="3.12.1"))


@pytest.mark.parametrize(
    ("keys", "version", "release"),
    [
        ({"name": "finder", "install": ["stemmer", "finder"]}, "1.0", "1.0"),
        ({"install": ["stemmer", "finder"]}, "1.0", "2.0"),
        ({"install": ["stemmer", "finder"], "package": "finder", "search": ["x", "{query}"]}, "1.0", "1.0"),
        ({"install": ["stemmer", "finder"], "search": ["{python}", "-m", "finder", "{query}"]}, "1.0", "1.0"),
        ({"install": ["stemmer"], "search": ["{python}", "script.py", "{query}"]}, None, "2.0"),
    ],
)
def test_a_version_is_the_tools_own(project, index, keys, version, release):
    define(project, **keys)
    info = installed()
    assert (info.version, info.release) == (version, release)


def test_a_stored_result_with_a_dependencys_version_opens_with_its_own(tmp_path):
    result = build.result(build.query(["a.py"]))
    packages = [Package("my-tool", "1.0", ""), Package("numpy", "2.3", "")]
    result.tool = ToolInfo("My_Tool", version="2.3", release="2.3", packages=packages)
    save_result(result, tmp_path / "stored.json")
    opened = samerun.load(tmp_path / "stored.json").tool
    assert (opened.version, opened.release) == ("1.0", "1.0")


@pytest.mark.parametrize(
    "packages",
    [{"--index-url x": []}, {"finder==1.0": []}, {"finder": ["sha256:" + "0" * 64]}, {"finder==1": 1}],
)
def test_a_damaged_lock_is_named(project, index, packages):
    lock = {"asked": ["finder"], "python": {"oldest_python": "3.9", "packages": packages}}
    project.write("tools/mine.lock.json", lock)
    with pytest.raises(InputError, match=r"mine\.lock\.json, at python\.packages.*Delete the file"):
        installed()


def test_results_whose_packages_or_models_differ_say_so_though_their_rows_agree(project, index):
    model = project.write("weights/model.bin", "first")
    define(project, options={"weights": str(model.parent)}, models=["{weights}/*.bin"])
    run = ["--suite", project.suite(), "--tool", "mine"]
    assert list(project.run(*run, out="a.json")["tool"]["models"]) == ["{weights}/model.bin"]
    index.release("stemmer", "3.0")
    model.write_text("second")
    project.run(*run, out="b.json")

    said = " ".join(project.samerun("compare", "a.json", "b.json").stdout.split())

    assert "packages differ: stemmer 2.0 -> 3.0" in said
    assert "model files differ: {weights}/model.bin" in said


@pytest.mark.skipif(shutil.which("npm") is None, reason="needs npm")
def test_npm_packages_are_locked_by_integrity_without_their_addresses(project):
    define(project, install=[], npm=["ms@2.1.2"])
    samerun.lock_tool("mine")
    define(project, install=[], npm=["ms@^2.1.0"])

    assert samerun.lock_tool("mine").npm == ["ms@2.1.2"]
    assert versions() == {"ms": "2.1.2"}
    locked = project.read_json("tools/mine.lock.json")["npm"]
    assert locked["node_modules/ms"]["integrity"].startswith("sha")
    assert "://" not in json.dumps(locked)

    lock = project.read_json("tools/mine.lock.json")
    project.write("tools/mine.lock.json", {**lock, "npm": {"": locked[""]}})
    with pytest.raises(PlatformError, match=r"ms@2\S+, which the tool's lock does not hold"):
        installed()


def on_python(version):
    return Environment(os="linux", arch="x86_64", libc="glibc 2.39", python=version)


def test_a_tool_that_needs_a_patch_release_is_locked_from_it_and_installs_on_it(project, index):
    index.release("patched", "1.0", FINDER, script="find", python=">=3.12.1")
    define(project, install=["patched"])

    report = samerun.lock_tool("mine")

    assert project.read_json("tools/mine.lock.json")["python"]["oldest_python"] == "3.12.1"
    assert set(report.without_wheel.values()) == {None}
    for python in ("3.12.1", "3.13.0rc1", "3.12.4+"):
        assert versions(environment=on_python(python)) == {"patched": "1.0"}
    with pytest.raises(PlatformError, match=r"need Python 3\.12\.1 or newer"):
        installed(environment=on_python("3.12.0"))


@pytest.mark.parametrize("is_locked", [False, True])
def test_a_stock_macs_python_gets_a_package_that_refuses_only_the_first_patch_releases(
    project, index, is_locked
):
    index.release("cipher", "1.0", FINDER, script="find", python=">=3.8, !=3.9.0, !=3.9.1")
    define(project, install=["cipher"])
    if is_locked:
        samerun.lock_tool("mine")
    mac = Environment(os="macos", arch="arm64", os_version="15.0", python="3.9.6")
    assert versions(environment=mac) == {"cipher": "1.0"}


def test_locking_works_offline_from_what_uv_can_reach(project, index, tmp_path, monkeypatch):
    wheels = write_wheel(tmp_path / "wheels", "stored", "1.0").parent
    define(project, install=["stored"])
    monkeypatch.setenv("UV_FIND_LINKS", str(wheels))
    monkeypatch.setenv("UV_OFFLINE", "1")
    assert samerun.lock_tool("mine").python == ["stored==1.0"]
