"""What is shipped for a revision is what a plain recursive checkout of it holds."""

import json
import os
import random
import shutil
import zipfile

import pytest

from orchestrator.errors import InputError
from orchestrator.tools.load import load_tool
from orchestrator.tools.shipment import resolve_tool
from orchestrator.tools.wheels import wheel_of
from orchestrator.worker.parcel import read_content, read_entries
from tests.support import git, posix_only

pytestmark = [pytest.mark.slow, posix_only]

DEFINITION = json.dumps({"source": "..", "search": ["search", "{query}"]})
CLONES = {
    "full": ["--recurse-submodules"],
    "without submodules": [],
    "blobless": ["--filter=blob:none", "--recurse-submodules", "--also-filter-submodules"],
    "treeless": ["--filter=tree:0"],
    "shallow": ["--depth=2", "--recurse-submodules", "--shallow-submodules"],
    "shallow and blobless": ["--depth=2", "--filter=blob:none"],
    "sparse": ["--sparse", "--filter=blob:none"],
    "worktree": ["--recurse-submodules"],
}


@pytest.fixture(autouse=True)
def local_submodules(monkeypatch, tmp_path):
    settings = tmp_path / "gitconfig"
    settings.write_text(
        '[protocol "file"]\nallow = always\n[uploadpack]\nallowFilter = true\nallowAnySHA1InWant = true\n'
    )
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(settings))
    monkeypatch.delenv("GIT_NO_LAZY_FETCH", raising=False)


def commit(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    if not (folder / ".git").exists():
        git(folder, "init", "-qb", "main")
    git(folder, "add", "-A")
    git(folder, "commit", "--allow-empty", "-qm", "Step")
    return git(folder, "rev-parse", "HEAD")


def made_up_history(folder, seed):
    """A repository with a submodule in a submodule. Returns it, and its last two commits."""
    chance = random.Random(seed)
    inner, library, tool = (folder / name for name in ("inner", "library", "tool"))

    def changes():
        names = chance.sample(["a.py", "src/b.py", "src/deep/c é.py", "hidden.txt", "stamp.txt"], 3)
        return {name: f"$Format:%H$ {chance.random()}\n" for name in names}

    attributes = {".gitattributes": "hidden.txt export-ignore\nstamp.txt export-subst\n"}
    for repository in (inner, library, tool):
        commit(repository, changes() | attributes)
    git(library, "submodule", "add", "-q", "../inner", "inner")
    commit(library, {})
    git(tool, "submodule", "add", "-q", library.as_uri(), "vendor/library")
    (tool / "link").symlink_to("src")
    commits = [commit(tool, {"tools/mine.json": DEFINITION})]
    commit(inner, changes())
    git(library / "inner", "pull", "-q")
    commit(library, changes())
    git(tool / "vendor/library", "pull", "-q")
    last_step = [[], ["mv", "vendor/library", "moved"], ["rm", "-qf", "vendor/library"]][seed % 3]
    if last_step:
        git(tool, *last_step)
    return tool, [*commits, commit(tool, changes())]


def plain_checkout(origin, revision, folder):
    git(origin, "clone", "-q", origin.as_uri(), folder)
    git(folder, "checkout", "-q", revision)
    git(folder, "submodule", "update", "-q", "--init", "--recursive")
    return {
        path.relative_to(folder).as_posix(): os.fsencode(path.readlink())
        if path.is_symlink()
        else path.read_bytes()
        for path in folder.rglob("*")
        if ".git" not in path.parts and (path.is_file() or path.is_symlink())
    }


def shipped(spec):
    parcel = resolve_tool(load_tool(spec)).files
    with parcel.path.open("rb") as file:
        return {entry.path: read_content(file, entry) for entry in read_entries(parcel.path)}


@pytest.mark.parametrize(("seed", "kind"), list(enumerate(CLONES)))
def test_what_is_shipped_equals_a_plain_recursive_checkout(project, tmp_path, seed, kind):
    origin, commits = made_up_history(tmp_path, seed)
    clone = tmp_path / "clone"
    git(tmp_path, "clone", "-q", *CLONES[kind], origin.as_uri(), clone)
    if kind == "sparse":
        git(clone, "sparse-checkout", "set", "tools")
    if kind == "worktree":
        git(clone, "worktree", "add", "-q", clone := tmp_path / "linked")
    old, new = (plain_checkout(origin, name, tmp_path / name) for name in commits)

    assert "vendor/library/inner/.gitattributes" in old
    assert shipped(f"{clone}/tools/mine.json@{commits[0]}") == old
    assert shipped(f"{clone}/tools/mine.json") == new
    assert git(clone, "status", "--porcelain") == ""


@pytest.mark.parametrize(
    ("kind", "lost"), [("blobless", "tool"), ("shallow", "library"), ("shallow", "inner")]
)
def test_a_revision_whose_files_cannot_be_had_is_refused(project, tmp_path, kind, lost):
    origin, commits = made_up_history(tmp_path, 0)
    git(tmp_path, "clone", "-q", *CLONES[kind], origin.as_uri(), "clone")
    shutil.rmtree(tmp_path / lost)
    for _ in range(2):
        with pytest.raises(InputError, match="cannot check out"):
            shipped(f"{tmp_path}/clone/tools/mine.json@{commits[0]}")


def test_a_submodule_that_the_tool_does_not_use_need_not_be_reachable(project, tmp_path):
    origin, _ = made_up_history(tmp_path, 0)
    commit(origin, {"tools/mine.json": DEFINITION.replace("..", "../src")})
    git(tmp_path, "clone", "-q", origin.as_uri(), "clone")
    shutil.rmtree(tmp_path / "library")
    assert shipped(f"{tmp_path}/clone/tools/mine.json@HEAD") == shipped(f"{origin}/tools/mine.json")


def test_a_tool_that_is_a_submodule_follows_the_history_of_its_definition(project, tmp_path):
    origin, commits = made_up_history(tmp_path, 0)
    git(origin, "submodule", "update", "-q", "--init", "--recursive")
    definition = {"tools/library.json": DEFINITION.replace("..", "../vendor/library")}
    head = commit(origin, definition)
    old = plain_checkout(origin, commits[0], tmp_path / "plain")
    found = shipped(f"{origin}/tools/library.json@{commits[0]}")
    assert {f"vendor/library/{name}": text for name, text in found.items()}.items() < old.items()
    git(tmp_path, "clone", "-q", origin.as_uri(), "bare")
    assert shipped(f"{tmp_path}/bare/tools/library.json") == shipped(f"{origin}/tools/library.json")
    (origin / "vendor/library/inner/new.py").write_text("")
    resolved = resolve_tool(load_tool(f"{origin}/tools/library.json"))
    assert (resolved.commit, resolved.dirty) == (head, True)


PYPROJECT = """
[build-system]
requires = ["setuptools", "setuptools-scm"]
[project]
name = "finder"
dynamic = ["version"]
[tool.setuptools]
packages = ["finder", "finder.ranking"]
[tool.setuptools_scm]
version_file = "finder/_version.py"
"""


def test_a_wheel_follows_tags_submodules_and_generated_files_and_leaves_nothing_behind(project, tmp_path):
    library, tool = tmp_path / "library", tmp_path / "tool"
    commit(library, {"weights.txt": "1", "__init__.py": ""})
    commit(tool, {"pyproject.toml": PYPROJECT, "finder/__init__.py": "", ".gitignore": "generated.py\n"})
    git(tool, "submodule", "add", "-q", library.as_uri(), "finder/ranking")
    commit(tool, {})
    git(tool, "tag", "v1.0.0")

    def built(name):
        with zipfile.ZipFile(wheel := wheel_of(tool)) as archive:
            return wheel.name.split("-")[1], archive.read(f"finder/{name}")

    assert built("ranking/weights.txt") == ("1.0.0", b"1")
    assert git(tool, "status", "--porcelain", "--ignored") == ""
    commit(tool / "finder/ranking", {"weights.txt": "2"})
    commit(tool, {"finder/generated.py": "3"})
    assert built("ranking/weights.txt")[1] == b"2"
    git(tool, "tag", "v2.0.0")
    assert built("generated.py") == ("2.0.0", b"3")
