import pytest

from orchestrator.errors import InputError
from tests.suites.label_files import (
    QUERY_FIELDS,
    REPOS_CSV,
    REPOSITORIES_FROM,
    SHAPES,
    TASKS,
    saved_suite,
    written_out,
)


def mapped(folder, files, queries_from=None, repositories_from=None, **keys):
    return saved_suite(
        folder,
        {"repos.csv": REPOS_CSV, **files},
        repositories_from={**REPOSITORIES_FROM, **(repositories_from or {})},
        queries_from={**QUERY_FIELDS, **(queries_from or {"files": "q.json", "repository": "repo"})},
        **keys,
    )


def with_second_task(**changes):
    return {"q.json": [TASKS[0], {**TASKS[1], **changes}, TASKS[2]]}


@pytest.mark.parametrize("shape", SHAPES)
def test_the_suite_equals_the_same_one_written_out(tmp_path, shape):
    file, expected = mapped(tmp_path, *SHAPES[shape]), saved_suite(tmp_path, repositories=written_out())
    assert (file.suite, file.suite.revision, file.warnings) == (expected.suite, expected.suite.revision, ())
    assert {path.name for path in file.data_files} == {
        "repos.csv",
        *(n.split("/")[-1] for n in SHAPES[shape][0]),
    }


def test_tasks_that_each_name_their_repository_share_it(tmp_path):
    task = "repo: acme/app\ncommit: {}\nquestion: {}\nbudget: 8192\nlanguages: [go]\n"
    files = {"t/a.yaml": task.format("1.10", "no"), "t/b.yaml": task.format("1.10", "1.5")}
    keys = {
        "repositories_from": {
            "files": "t/*",
            "url": "repo",
            "commit": "commit",
            "options": {"l": "languages"},
        },
        "queries_from": {"files": "t/*", "text": "question", "options": {"budget": "budget"}},
    }
    (repository,) = saved_suite(tmp_path, files, **keys).suite.repositories
    assert (repository.id, repository.url) == ("acme/app", "https://github.com/acme/app.git")
    assert (repository.tag, repository.pin, repository.options) == ("1.10", None, {"l": ["go"]})
    assert [(q.text, q.options) for q in repository.queries] == [(t, {"budget": 8192}) for t in ("no", "1.5")]

    with pytest.raises(
        InputError, match=r"b\.yaml, field `commit`: gives `acme/app` the tag `1.1`, but .*a\.yaml"
    ):
        saved_suite(tmp_path, {"t/b.yaml": task.format("1.1", "x")}, **keys)


@pytest.mark.parametrize(
    ("changes", "parts"),
    [
        ({"query": None}, ["q.json, record 2 (`q2`), field `query`: is missing"]),
        ({"query": ["a"]}, ["record 2 (`q2`), field `query`", "text is needed"]),
        ({"query": " "}, ["record 2 (`q2`), field `query`", "blank"]),
        ({"query": "\ud800"}, ["field `query`", "half of a Unicode character"]),
        ({"id": 1.10}, ["record 2, field `id`", "Put it in quotes"]),
        ({"id": "q1"}, ["record 2, field `id`", "also used in", "record 1"]),
        ({"repo": "webapp"}, ["record 2, field `repo`", "Did you mean `web-app`?"]),
        ({"expected_files": "a.js;b.js"}, ["field `expected_files`", "split(expected_files, ';')"]),
        ({"expected_files": "a.js b.js"}, ["field `expected_files`", "one path or several"]),
        ({"expected_files": [{"path": "a.js"}]}, ["field `expected_files`", "a path is needed"]),
        ({"expected_files": ["a.js", None]}, ["field `expected_files`", "an empty path"]),
        ({"expected_files": ["a.js:9-2"]}, ["record 2 (`q2`), field `expected_files`", "ends before"]),
    ],
)
def test_a_bad_record_is_named_with_its_file_and_field(tmp_path, changes, parts):
    with pytest.raises(InputError) as caught:
        mapped(tmp_path, with_second_task(**changes))
    assert all(part in str(caught.value) for part in parts), caught.value


@pytest.mark.parametrize(
    ("keys", "parts"),
    [
        ({"expected_hits": "expected_file"}, ["none of the records", "Did you mean `expected_files`?"]),
        ({"options": {"budget": "budget"}}, ["field `budget`", "none of the records"]),
        ({"text": "the query"}, ["mine.json, at queries_from.text", "'\"the query\"'"]),
        ({"text": "length(id) + 1"}, ["queries_from.text", "not a JMESPath"]),
        ({"text": "join(' ', query)"}, ["record 1", "join() needs"]),
        ({"files": "absent/*.json"}, ["queries_from.files", "no file matches"]),
        ({"list": "tasks"}, ["q.json", "field `tasks`: is missing"]),
        ({"list": "[?repo == 'x']"}, ["finds no records"]),
        ({"repository": None}, ["does not say whose query"]),
        ({"list": "{repo}"}, ["both `repository` and `{repo}`"]),
        ({"txet": "query"}, ["Did you mean `text`?"]),
    ],
)
def test_a_slip_in_the_mapping_is_refused(tmp_path, keys, parts):
    with pytest.raises(InputError) as caught:
        mapped(tmp_path, {"q.json": TASKS}, {"files": "q.json", "repository": "repo", **keys})
    assert all(part in str(caught.value) for part in parts), caught.value


def test_a_record_is_named_by_its_place_in_the_file(tmp_path):
    with pytest.raises(InputError, match=r"repos.csv, line 4 \(`2048`\), field `commit`: `abc1234`"):
        mapped(tmp_path, {"q.json": TASKS, "repos.csv": "\n" + REPOS_CSV.replace("1" * 40, "abc1234")})
    with pytest.raises(InputError, match=r'q.json, record 2 at "web-app"\[1\], field `id`'):
        mapped(tmp_path, {"q.json": {"web-app": [TASKS[0], {}]}}, {"files": "q.json", "list": "{repo}"})


@pytest.mark.parametrize("nothing", [None, "", []])
def test_what_is_left_out_is_said(tmp_path, nothing):
    file = mapped(tmp_path, {"q.json": with_second_task(expected_files=nothing)["q.json"][:2]})
    unlabelled, without_queries = file.warnings
    assert "record 2 (`q2`), field `expected_files`: gives no labels" in unlabelled
    assert "finds no query for them: `2048`" in without_queries
    assert [repository.id for repository in file.suite.repositories] == ["web-app"]


@pytest.mark.parametrize(
    ("value", "expression"),
    [
        ({"a.py:3-9": 2}, "gold"),
        ([{"hit": "a.py:3-9", "grade": "2"}], "gold"),
        ([{"p": "a.py", "from": 3, "to": 9, "g": 2}], "gold[].{hit: place(p, from, to), grade: g}"),
    ],
)
def test_graded_targets(tmp_path, value, expression):
    keys = {"files": "q.json", "repository": "repo", "relevant": expression}
    (label,) = mapped(tmp_path, with_second_task(gold=value), keys).suite.repositories[0].queries[1].graded
    assert (label.hit, label.grade) == ("a.py:3-9", 2)


def test_only_chooses_repositories_and_queries(tmp_path):
    suite = mapped(tmp_path, {"q.json": TASKS}, only=["20*", "q2"]).suite
    assert [(r.id, q.id) for r in suite.repositories for q in r.queries] == [
        ("web-app", "q2"),
        ("2048", "q1"),
    ]
    with pytest.raises(InputError, match="`q3` matches no repository and no query"):
        mapped(tmp_path, {"q.json": TASKS}, only=["q1", "q3"])


def test_options_belong_to_the_revision(tmp_path):
    def revision(of_repository, of_query):
        repository = {**written_out()[1], "options": of_repository}
        repository["queries"][0]["options"] = of_query
        return saved_suite(tmp_path, repositories=[repository]).suite.revision

    revisions = [revision({}, {}), revision({"a": 1}, {}), revision({}, {"a": 1}), revision({}, {"a": 2})]
    assert len(set(revisions)) == 4
    assert revision({"a": 1, "b": 2}, {}) == revision({"b": 2, "a": 1}, {})
