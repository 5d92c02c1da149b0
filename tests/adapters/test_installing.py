"""The ways in which a tool, its secrets, its caches and its index get to the platform."""

import json
import sys

import pytest

from tests.adapters.package_index import write_wheel
from tests.adapters.support import paths, rows, texts
from tests.support import git, posix_only

MODULE = """
import json, sys
def main():
    print(json.dumps([{"path": "ANSWER", "query": sys.argv[1]}]))
"""
PYPROJECT = """
[build-system]
requires = ["flit_core>=3.2"]
build-backend = "flit_core.buildapi"
[project]
name = "finder"
version = "1.2.3"
description = "A tool under test"
scripts = { finder = "finder:main" }
"""


def run(project, suite, code=0, env=None, profile="untimed", **definition):
    project.write("tools/mine.json", definition)
    return project.run("--suite", suite, "--tool", "mine", "--profile", profile, code=code, env=env)


def python(code, *arguments):
    return ["{python}", "-c", f"import json, os, pathlib, sys\n{code}", *arguments]


def test_a_local_checkout_is_built_again_when_it_changes(project):
    suite, hashes = project.suite(), set()
    project.write("finder/pyproject.toml", PYPROJECT)
    for answer in ("alpha.py", "Beta.py"):
        project.write("finder/finder.py", MODULE.replace("ANSWER", answer))
        result = run(project, suite, install=["../finder"], search=["finder", "{query}"])
        assert paths(rows(result)[0]) == [answer]
        assert result["tool"]["version"] == "1.2.3"
        hashes |= {package["sha256"] for package in result["tool"]["packages"]}
    assert len(hashes) == 2


def test_a_wheel(project):
    write_wheel(
        project.folder / "tools", "finder", "2.0", MODULE.replace("ANSWER", "delta.py"), script="finder"
    )
    result = run(
        project, project.suite(), install=["finder-2.0-py3-none-any.whl"], search=["finder", "{query}"]
    )
    assert (result["tool"]["version"], paths(rows(result)[0])) == ("2.0", ["delta.py"])


def test_source_is_shipped_without_what_git_ignores_and_set_up_on_the_platform(project):
    project.write("checkout/.gitignore", "stale.txt\n")
    project.write("checkout/stale.txt", "")
    project.write("checkout/template.py", MODULE.replace("ANSWER", "Zeta.py") + "main()\n")
    git(project.folder / "checkout", "init", "-q")
    build = "assert not os.path.exists('stale.txt')\nos.rename('template.py', sys.argv[1])"
    keys = {"source": "../checkout", "search": ["{python}", "{bin}/built.py", "{query}"]}
    suite = project.suite()
    result = run(project, suite, setup={"default": [python(build, "{bin}/built.py")]}, **keys)
    assert paths(rows(result)[0]) == ["Zeta.py"]
    assert (project.folder / "checkout/template.py").exists()
    broken = run(project, suite, setup={"default": [python("sys.exit('no compiler')")]}, code=3, **keys)
    assert "setup command" in broken["error"]
    assert "no compiler" in broken["error"]


@posix_only
def test_a_binary_is_chosen_by_platform_and_release(project):
    project.write("tools/dist/3.0/prog", '#!/bin/sh\necho \'[{"path": "alpha.py"}]\'\n')
    system = "macos" if sys.platform == "darwin" else "linux"
    keys = {"release": "3.0", "search": ["mine", "{query}"]}
    suite = project.suite()
    result = run(project, suite, binary={system: "dist/{release}/prog", "default": "absent"}, **keys)
    assert paths(rows(result)[0]) == ["alpha.py"]
    assert len(result["tool"]["executable_sha256"]) == 64
    assert "has no binary for" in run(project, suite, binary={"windows": "x.exe"}, code=3, **keys)["error"]


def test_a_passed_secret_reaches_the_tool_and_not_the_result(project):
    secret = 'made-up-"secret"-value'
    leak = """
key = os.environ["MY_KEY"]
if sys.argv[1] == "handle":
    sys.exit("rejected " + key)
print(json.dumps([{"path": "alpha.py", "key": key, "length": len(key), "other": os.environ.get("OTHER_KEY")}]))
"""
    env = {"MY_KEY": secret, "OTHER_KEY": "not-passed"}
    result = run(
        project, project.suite(), env=env, code=3, pass_env=["MY_KEY"], search=python(leak, "{query}")
    )
    failed, answered = rows(result)
    assert "rejected <secret>" in failed["error"]
    (hit,) = json.loads(texts(answered, "search")[0])
    assert (hit["key"], hit["length"], hit["other"]) == ("<secret>", len(secret), None)
    assert "made-up" not in json.dumps(result)


def test_the_cache_outlives_the_home_and_warm_ups_take_turns(project):
    download = """
import time
busy, model = (pathlib.Path(sys.argv[1], name) for name in ("busy", "model"))
busy.mkdir()
if not model.exists():
    time.sleep(0.3)
    model.write_text(os.urandom(8).hex())
busy.rmdir()
"""
    keys = {
        "name": "cached-model",
        "warmup": python(download, "{cache}"),
        "search": python(
            "print(json.dumps([{'path': open(sys.argv[1]).read()}]))", "{cache}/model", "{query}"
        ),
    }
    suite = project.suite(project.repository("one"), project.repository("two"))
    models = {paths(row)[0] for _ in range(2) for row in rows(run(project, suite, **keys))}
    assert len(models) == 1


# Logs each step, and whether it found an index, to a file that outlives the run.
LOGGING = """
step, log = sys.argv[1:3]
print(step, os.path.exists(".idx/old"), os.path.exists(".idx/new"), file=open(log, "a"))
os.makedirs(".idx", exist_ok=True)
open(".idx/" + ("old" if step == "warmup" else "new"), "w").close()
print("[]")
"""


def test_a_cold_index_starts_without_index_paths_and_a_warm_one_keeps_them(project):
    log = project.folder / "log"
    steps = {step: python(LOGGING, step, str(log)) for step in ("warmup", "index", "reindex")}
    search = python("print('[]')", "{query}")
    run(project, project.suite(), profile="ci", index_paths=[".idx"], search=search, **steps)
    assert log.read_text().splitlines() == ["warmup False False", "index False False", "reindex False True"]


def test_index_paths_delete_nothing_outside_the_run(project):
    kept = project.write("precious/file", "kept")
    keys = {"index": python("pass"), "search": python("print('[]')", "{query}")}
    result = run(project, project.suite(), index_paths=[str(kept.parent)], code=3, **keys)
    assert "not samerun's to delete" in result["repositories"][0]["error"]
    assert kept.exists()


@pytest.mark.parametrize(
    ("keys", "arguments", "said"),
    [
        ({"npm": ["../checkout"]}, [], "at npm: `../checkout` is not a package"),
        ({"env": {"X": "{node_modules}"}}, [], "`{node_modules}` needs `npm`"),
        ({"install": ["finder"], "package": "findr"}, [], "Did you mean `finder`?"),
        ({"reindex": ["x"]}, [], "needs `index`"),
        ({"options": {"limit": 3}}, [], "`limit` is a built-in placeholder"),
        ({"options": {"ties": "id"}, "choices": {"tie": ["id"]}}, [], "Did you mean `ties`?"),
        (
            {"options": {"a": "x"}, "choices": {"a": ["x", "y"]}},
            ["--tool-option", "a=z"],
            "Use one of: x, y.",
        ),
    ],
)
def test_a_mistake_is_named(project, keys, arguments, said):
    assert said in project.samerun("run", "--tool", project.tool(**keys), *arguments, code=2).stderr
