import json
import os
import shutil
from pathlib import Path

from tests.support import TIED_FILES, git, posix_only

INSPECT = """
    import subprocess
    def ask(*arguments):
        return subprocess.run(["git", *arguments], cwd=root, capture_output=True, text=True).stdout.strip()
    answer["git"] = [ask("remote", "get-url", "origin"), ask("rev-list", "HEAD"), ask("status", "--porcelain")]
    answer["files"] = {
        name: open(os.path.join(root, name), "rb").read().decode() for name in os.listdir(root) if name != ".git"
    }
"""
FILES = {
    ".gitattributes": "*.sh eol=lf\nhidden.txt export-ignore\n",
    "a.py": "a\nb\n",
    "run.sh": "a\n",
    "hidden.txt": "a",
}


def seen_by_the_tool(project, suite, *arguments, **options):
    result = project.run("--suite", suite, "--tool", project.tool(after=INSPECT), *arguments, **options)
    return json.loads(result["repositories"][0]["queries"][0]["payloads"][0]["text"])


def test_a_run_gets_an_lf_depth_1_clone_whatever_the_users_configuration(project):
    project.repository(files={"a.py": "older\n"})
    repository = project.repository(files=FILES)
    url = "https://example.invalid/corpus.git"
    config = project.write(
        "gitconfig", f'[core]\nautocrlf = true\n[url "{repository["url"]}"]\ninsteadOf = {url}\n'
    )
    seen = seen_by_the_tool(
        project, project.suite({**repository, "url": url}), env={"GIT_CONFIG_GLOBAL": str(config)}
    )
    assert seen["files"] == FILES
    assert seen["git"] == [url, repository["commit"], ""]


def test_crlf_goes_through_git_so_that_attributes_apply(project):
    seen = seen_by_the_tool(
        project, project.suite(project.repository(files=FILES)), "--vary", "line-endings=crlf"
    )
    assert (seen["files"]["a.py"], seen["files"]["run.sh"], seen["git"][2]) == ("a\r\nb\r\n", "a\n", "")


def test_a_corpus_is_fetched_once_and_staged_afresh(project):
    suite = project.suite(project.repository(files=FILES))
    vandal = project.tool(name="vandal", after='open(os.path.join(root, "a.py"), "w").write("spoilt")')
    project.run("--suite", suite, "--tool", vandal)
    (project.folder / "repositories").rename(project.folder / "gone")
    assert seen_by_the_tool(project, suite)["files"] == FILES


def test_a_pin_behind_the_branch_and_a_relative_url(project):
    old = project.repository(files={"a.py": "old\n"})
    project.repository(files={"a.py": "new\n"})
    seen = seen_by_the_tool(project, project.suite({**old, "url": "../repositories/corpus"}))
    assert seen["files"] == {"a.py": "old\n"}


def test_a_missing_commit_or_repository_is_named(project):
    repository = project.repository()
    said = project.samerun("run", "--suite", project.suite({**repository, "commit": "1" * 40}), code=2).stderr
    assert f"repository `corpus`: The commit {'1' * 40} is not in" in said
    said = project.samerun(
        "run", "--suite", project.suite({**repository, "url": repository["url"] + "x"}), code=2
    ).stderr
    assert "cannot be fetched" in said and "Check `url`" in said


def test_a_repository_without_a_pin_runs_with_a_warning(project):
    repository = project.repository()
    head = repository.pop("commit")
    assert (
        "has no `commit`"
        in project.samerun("run", "--suite", project.suite(repository), "--out", "r.json").stderr
    )
    (measured,) = project.read_json("r.json")["repositories"]
    assert (measured["pin"], measured["head"]) == (None, head)


def test_credentials_in_a_url_reach_neither_the_result_nor_the_target(project):
    repository, url = project.repository(files=FILES), "https://me:hunter2@example.invalid/corpus.git"
    config = project.write("gitconfig", f'[url "{repository["url"]}"]\ninsteadOf = {url}\n')
    seen = seen_by_the_tool(
        project, project.suite({**repository, "url": url}), env={"GIT_CONFIG_GLOBAL": str(config)}
    )
    assert seen["git"][0] == "https://example.invalid/corpus.git"
    assert "hunter2" not in Path("result.json").read_text()


@posix_only
def test_symlinks_are_links_or_reported_as_text(project):
    project.repository(files={"a.py": "a\n"})
    os.symlink("a.py", project.folder / "repositories/corpus/link.py")
    suite = project.suite(project.repository(files={}))
    assert seen_by_the_tool(project, suite)["files"]["link.py"] == "a\n"
    assert seen_by_the_tool(project, suite, "--vary", "symlinks=text")["files"]["link.py"] == "a.py"
    assert project.read_json("result.json")["repositories"][0]["notes"] == [
        "link.py: a symlink, staged as a text file"
    ]


def test_runs_at_once_share_an_empty_cache(project, tmp_path):
    suite, env = (
        project.suite(project.repository(files=TIED_FILES)),
        {"SAMERUN_CACHE_DIR": str(tmp_path / "cache")},
    )
    runs = [
        project.start("run", "--suite", suite, "--profile", "untimed", "--out", f"{n}.json", env=env)
        for n in range(4)
    ]
    assert [(run.communicate(), run.returncode)[1] for run in runs] == [0] * 4
    assert len({project.read_json(f"{n}.json")["repositories"][0]["parcel"] for n in range(4)}) == 1
    (mirror,) = (tmp_path / "cache" / "git").iterdir()
    assert git(mirror, "fsck", "--no-dangling") == ""


# What `git init` does on a disk that ignores case and has no symlinks.
GIT_ON_ANOTHER_DISK = """#!/bin/sh
{git} "$@" || exit
case " $* " in *" init "*) ;; *) exit 0;; esac
for folder; do :; done
printf '[core]\\nignorecase = true\\nsymlinks = false\\nprecomposeunicode = true\\n' >> "$folder/config"
"""


@posix_only
def test_the_controllers_disk_leaves_no_trace_in_the_corpus(project):
    files = {".gitattributes": "*.BAT eol=crlf\n", "a.py": "a\n", "run.bat": "a\n"}
    suite = project.suite(project.repository(files=files))
    wrapper = project.write("bin/git", GIT_ON_ANOTHER_DISK.format(git=shutil.which("git")))
    wrapper.chmod(0o755)
    read_settings = 'answer["settings"] = ask("config", "--local", "--list")'
    tool = project.tool(after=f"{INSPECT}    {read_settings}\n")
    variables = {
        "PATH": f"{wrapper.parent}{os.pathsep}{os.environ['PATH']}",
        "SAMERUN_CACHE_DIR": str(project.folder / "another-cache"),
    }

    results = [project.run("--suite", suite, "--tool", tool, env=env) for env in ({}, variables)]

    here, there = (json.loads(run["repositories"][0]["queries"][0]["payloads"][0]["text"]) for run in results)
    assert there["files"] == here["files"] == files
    assert there["settings"] == here["settings"]
    assert "ignorecase" not in there["settings"]
