"""The cache, here and on an SSH host: damage is mended, size is bounded, and the user's files are left alone."""

import hashlib
import os
import random
import zipfile
from pathlib import Path

import pytest

from orchestrator import cache
from orchestrator.commands.inputs import make_plan
from orchestrator.commands.options import SuiteAndTool
from orchestrator.platforms.load import load_platform
from orchestrator.run.matrix import run_once
from orchestrator.worker import eviction
from orchestrator.worker.failure import Failure
from orchestrator.worker.leases import Lease
from orchestrator.worker.tree import remove_tree
from orchestrator.worker.unpack import Unpacker
from tests.support import COUNTING_SEARCH, QUERIES, TIED_FILES, wait_until
from tests.transports.ssh_support import private_home, ssh_platform, store_of  # noqa: F401
from tests.worker.test_worker import write_parcel


def flip(path, chance):
    data = bytearray(path.read_bytes() or b"\0")
    start = chance.randrange(len(data))
    data[start : start + 8] = bytes(byte ^ 1 for byte in data[start : start + 8])
    path.write_bytes(data)


DAMAGES = {
    "flipped": flip,
    "cut short": lambda path, chance: os.truncate(path, chance.randrange(path.stat().st_size or 1)),
    "emptied": lambda path, _: path.write_bytes(b""),
    "deleted": lambda path, _: path.unlink(),
}
# For each kind of entry: its files, and the sections that must be absent for a run to need it.
ON_TARGETS = {
    "parcel": ("*.parcel", ()),
    "worker": ("*.pyz", ()),
    "unpacked package": ("packages/*/*.py", ()),
    "bytecode": ("packages/*/__pycache__/*", ()),
    "seal of packages": ("packages/*/.samerun-seal", ()),
    "tool's own cache": ("tool-caches/*/model", ()),
}
ON_THE_CONTROLLER = {
    **{kind: (f"store/{pattern}", ()) for kind, (pattern, _) in ON_TARGETS.items()},
    **{section: (f"{section}/*", ()) for section in ("parcels", "resolutions", "packages", "tokens", "grep")},
    "commit": ("git/*/objects/*/*", ("parcels",)),
    "git's settings": ("git/*/info/attributes", ("parcels",)),
    "archive": ("releases/*", ("parcels",)),
    "wheel": ("wheels/*/*.whl", ("packages",)),
}
# .ci/run asks for every damage to every kind. Otherwise each kind gets one.
EVERY_DAMAGE = os.environ.get("SAMERUN_DAMAGES") == "all"


def write_zip(path, files):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


def plan_that_uses_every_kind(project):
    """Its answers depend on a commit, an archive, a package, and a file that the tool keeps in `{cache}`."""
    source = f"{COUNTING_SEARCH}\nanswer['model'] = open(sys.argv[4]).read()\nprint(json.dumps(answer))"
    files = {
        "finder.py": source,
        "finder-2.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: finder\nVersion: 2.0\n",
        "finder-2.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "finder-2.0.dist-info/RECORD": "finder.py,,\n",
    }
    wheel = write_zip(project.write("tools/finder-2.0-py3-none-any.whl", b""), files)
    download = "import os, sys\nos.path.exists(sys.argv[1]) or open(sys.argv[1], 'w').write('the weights')"
    tool = project.tool(
        install=[wheel.name],
        warmup=["{python}", "-c", download, "{cache}/model"],
        search=["{python}", "-m", "finder", "{root}", "{limit}", "{query}", "{cache}/model"],
    )
    archive = write_zip(project.folder / "release.zip", TIED_FILES)
    pin = hashlib.sha256(archive.read_bytes()).hexdigest()
    release = {"id": "release", "url": str(archive), "sha256": pin, "queries": QUERIES[:1]}
    suite = project.suite(project.repository(queries=QUERIES[1:]), release)
    return make_plan(SuiteAndTool(suite=suite, tool=tool), "untimed")


def rows(plan, platform):
    result = run_once(plan, platform)
    assert result.is_whole, result.first_error
    return [
        (repository.head, {hit.location: hit.score for hit in query.hits}, query.usage)
        for repository, query in result.rows()
    ]


def damage_each_kind(plan, platform, folder, kinds):
    chance, expected = random.Random(12), rows(plan, platform)
    assert all(hits and usage.grep_tokens for _, hits, usage in expected)
    for number, (kind, (pattern, absent)) in enumerate(kinds.items()):
        for name in DAMAGES if EVERY_DAMAGE else [list(DAMAGES)[number % len(DAMAGES)]]:
            files = sorted(folder.glob(pattern))
            assert files, f"the run made no {kind}"
            for path in files:
                path.chmod(0o644)
                DAMAGES[name](path, chance)
            for section in absent:
                remove_tree(folder / section)
            assert rows(plan, platform) == expected, f"{kind}, {name}"


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("SAMERUN_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.mark.timeout(900)
def test_damage_to_the_controllers_cache_changes_no_row(project, root):
    damage_each_kind(plan_that_uses_every_kind(project), load_platform("local"), root, ON_THE_CONTROLLER)


@pytest.mark.timeout(900)
def test_damage_to_a_hosts_cache_changes_no_row(project, start_sshd):
    sshd = start_sshd()
    platform = load_platform(ssh_platform(project, sshd))
    damage_each_kind(plan_that_uses_every_kind(project), platform, store_of(sshd), ON_TARGETS)


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_value_is_not_recalled(root, damage):
    cache.remember("experiments", ["key"], b"measured")
    assert cache.recall("experiments", ["key"]) == b"measured"
    DAMAGES[damage](next(root.glob("experiments/*")), random.Random(0))
    assert cache.recall("experiments", ["key"]) is None


def test_one_value_cannot_stand_in_for_another(root):
    for key in "ab":
        cache.remember("tokens", key, key.encode())
    one, another = root.glob("tokens/*")
    one.write_bytes(another.read_bytes())
    assert [cache.recall("tokens", key) for key in "ab"] in ([b"a", None], [None, b"b"])


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_parcel_that_is_damaged_after_it_was_shipped_is_not_staged(tmp_path, damage):
    parcel = write_parcel(tmp_path, {"a.py": b"x" * 999})
    DAMAGES[damage](parcel, random.Random(0))
    with pytest.raises(Failure, match="damaged"):
        Unpacker().unpack(parcel, tmp_path / "root")


def test_the_least_recently_used_go_first_and_what_is_in_use_stays(tmp_path):
    parcels = [tmp_path / f"{number:064}.parcel" for number in range(5)]
    lease = Lease(tmp_path)
    lease.hold(parcels[0])
    for age, parcel in enumerate(parcels):
        parcel.write_bytes(bytes(10_000))
        os.utime(parcel, (age, age))

    eviction.trim(tmp_path, eviction.HOST_LAYOUT, 30_000)
    assert [parcel.exists() for parcel in parcels] == [True, False, False, True, True]
    lease.end()
    eviction.trim(tmp_path, eviction.HOST_LAYOUT, 20_000)
    assert [parcel.exists() for parcel in parcels] == [False, False, False, True, True]


def test_eviction_and_clearing_spare_a_run_in_progress_here_and_on_a_host(project, root, start_sshd):
    sshd = start_sshd()
    waiting = f"""
        import os, time
        open({str(project.folder / "waiting")!r}, "w")
        while not os.path.exists({str(project.folder / "go")!r}): time.sleep(0.05)
    """
    far, tight = ["--platform", ssh_platform(project, sshd)], {"SAMERUN_CACHE_MIB": "0"}
    slow = ["--tool", project.tool(waiting, name="slow"), "--profile", "quick", *far]
    slow += ["--suite", project.suite(project.repository("first"), project.repository("second"), name="slow")]
    other = ["--tool", project.tool(), "--suite", project.suite(), *far]

    def parcels():
        return [{path.stem for path in store.glob("*.parcel")} for store in (root / "store", store_of(sshd))]

    with project.start("run", *slow, "--out", "slow.json", env=tight) as process:
        try:
            wait_until((project.folder / "waiting").exists)
            needed = parcels()[0]
            (corpus,) = project.run(*other, env=tight)["repositories"]
            assert "in use by a run" in project.samerun("cache", "clear").stdout
            assert parcels()[0] == needed < parcels()[1] and corpus["parcel"] in parcels()[1]
        finally:
            project.write("go", "")
        assert process.wait() == 0, process.stderr.read()
    assert parcels() == [needed, needed]


def test_clearing_leaves_what_samerun_did_not_write(project, root):
    mine = ["notes.txt", "git/project/HEAD", "store/list", "releases/1.0.zip", "scratch/tmpidea", "grep/a/b"]
    for name in mine:
        project.write(root / name, "mine")
    project.run("--suite", project.suite(), "--tool", project.tool())

    project.samerun("cache", "clear")

    left = {path.relative_to(root) for path in root.rglob("*") if path.is_file()}
    assert {path for path in left if path.parts[0] != "locks"} == set(map(Path, mine))
