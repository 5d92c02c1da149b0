import getpass
import json
import platform
import shutil
from pathlib import Path

import jsonschema
import msgspec
import pytest

from orchestrator.results.store import load_result

FORMATS = Path(__file__).parents[1] / "formats"


def holds(whole, part):
    if isinstance(part, dict):
        return all(key in whole and holds(whole[key], value) for key, value in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(holds, whole, part))
    return whole == part


@pytest.mark.parametrize(
    "path", sorted(FORMATS.glob("v*/re*.json")), ids=lambda path: f"{path.parent.name}/{path.name}"
)
def test_every_released_format_opens_whole(path, project):
    assert holds(json.loads(msgspec.json.encode(load_result(path))), json.loads(path.read_bytes()))
    assert {row["verdict"] for row in project.json("compare", path, path)["rows"]} == {"same"}


@pytest.mark.parametrize("folder", sorted(FORMATS.glob("v*")), ids=lambda folder: folder.name)
def test_every_released_project_still_gives_its_stored_result(folder, project):
    shutil.copytree(folder, project.folder, dirs_exist_ok=True)
    rows = project.json("matrix", "--reference", "reference.json")["rows"]
    assert {row["verdict"] for row in rows} == {"same"}


def test_a_result_fits_its_schema_and_records_the_evidence(project):
    result = project.run("--suite", project.suite(), "--profile", "default")
    jsonschema.validate(result, json.loads(project.samerun("schema", "result").stdout))
    (repository,) = result["repositories"]
    tied, unique = repository["queries"]
    assert [len(repository[f"{kind}_index_ms"]) for kind in ("cold", "warm")] == [1, 3]
    assert len(tied["search_ms"]) == 5
    assert (repository["indexed"]["file_count"], repository["indexed"]["symbol_count"]) == (6, 6)
    assert repository["head"] == repository["pin"]
    assert (unique["top_hit"], unique["observed_rank"]) == ("pkg/only.py:1", 1)
    assert unique["usage"]["tokens"] > unique["usage"]["stable_tokens"] > 0
    assert result["suite"]["coverage"] == {"repositories": 1, "queries": 2, "modes": {"auto": 2}}
    assert all(
        result["environment"][key] for key in ("os", "arch", "python", "git", "encoding", "line_endings")
    )
    assert repository["file_system"] and repository["walk"]["digest"] and result["tool"]["files_sha256"]


def test_the_untimed_profile_claims_no_timings(project):
    result = project.run("--suite", project.suite())
    assert set(result["timing"].values()) == {None}
    assert result["repositories"][0]["queries"][0]["search_ms"] == []


def test_a_result_holds_no_path_or_name_of_the_machine(project):
    leak = f"""
        answer["where"] = [root, os.path.expanduser("~"), sys.argv[0]]
        if query == "handle":
            sys.exit("cannot open " + root + " or " + {str(Path.home() / "notes")!r})
    """
    result = project.run("--suite", project.suite(), "--tool", project.tool(after=leak), code=3)
    result["repositories"][0].pop("source")
    failed, answered = result["repositories"][0]["queries"]
    assert json.loads(answered["payloads"][0]["text"])["where"][:2] == ["<root>", "<home>"]
    assert "cannot open <root> or ~" in failed["error"]
    text = json.dumps(result).replace("<root>", "").replace('"root_length"', "")
    assert not [
        name
        for name in (str(project.folder), f'"{platform.node()}"', f"/{getpass.getuser()}/")
        if name in text
    ]


def test_the_users_home_leaves_an_answer_unless_the_corpus_holds_it(project, tmp_path):
    home = str(tmp_path / "somebody")
    suite = project.suite(project.repository("plain"), project.repository("quoting", files={"a.txt": home}))
    tool = project.tool(after=f'answer["seen"] = {home!r}')
    result = project.run("--suite", suite, "--tool", tool, env={"HOME": home, "USERPROFILE": home})
    answers = [json.loads(each["queries"][0]["payloads"][0]["text"]) for each in result["repositories"]]
    assert [answer["seen"] for answer in answers] == ["~", home]


def test_without_the_vocabulary_a_run_shows_bytes_and_can_be_counted_later(project, tmp_path, vocabulary):
    suite, offline = (
        project.suite(),
        {"TIKTOKEN_CACHE_DIR": str(tmp_path / "none"), "SAMERUN_CACHE_DIR": str(tmp_path / "c")},
    )
    shown = project.samerun(
        "run", "--suite", suite, "--profile", "untimed", "--out", "later.json", env=offline
    ).stdout
    assert "bytes" in shown and shown.count("samerun vocabulary") == 1
    assert project.read_json("later.json")["usage"]["tokens"] is None
    assert "samerun vocabulary" in project.samerun("count", "later.json", env=offline, code=2).stderr
    assert "SHA-256" in project.samerun("vocabulary", "later.json", env=offline, code=2).stderr

    project.samerun("vocabulary", vocabulary, env=offline)
    project.samerun("count", "later.json", env=offline)
    later, at_once = project.read_json("later.json")["usage"], project.run("--suite", suite)["usage"]
    assert [later[key] for key in ("stable_tokens", "grep_tokens")] == [
        at_once["stable_tokens"],
        at_once["grep_tokens"],
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"format": "samerun-result", "format_version": 99}', "Upgrade samerun"),
        ('{"format": "samerun-result", "platform": 7}', "$.platform"),
        ('{"format": "samerun-res', "not valid JSON"),
        ("[1]", "not a samerun result"),
        ("[" * 100_000, "bad.json"),
    ],
    ids=["newer", "damaged", "cut-short", "other-json", "nested"],
)
def test_a_bad_result_is_refused(project, content, message):
    assert message in project.samerun("report", project.write("bad.json", content), code=2).stderr
