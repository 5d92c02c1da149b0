import gzip
import json
import shutil

import ir_measures
import pytest

from orchestrator.errors import InputError
from orchestrator.suites.load import load_suite
from orchestrator.worker.document_order import reorder
from tests.support import Project

# Each would be changed if it were taken for a path, or escaped for TREC.
IDS = ["doc", "doc:12", "./a\\b", "e\u0301", "100%~", "#7", "x:9-2", "007"]
DOCUMENTS = [{"_id": name, "title": "", "text": f"common word{number}"} for number, name in enumerate(IDS)]
QUERIES = [{"_id": "q%1", "text": "common"}, {"_id": "q2", "text": "word1"}, {"_id": "q3", "text": "word6"}]
LABELS = [
    *(("q%1", name, number % 3) for number, name in enumerate(IDS)),
    ("q2", "doc", 1),
    ("q2", "doc:12", 2),
]

# Ties stay in the order of the file.
SEARCH = """
import json, sys
root, limit, query = sys.argv[1:]
with open(root + "/corpus.jsonl", encoding="utf-8") as file:
    found = [record["_id"] for record in map(json.loads, file) if query in record["text"]]
print(json.dumps([{"id": name, "score": 1} for name in found[: int(limit)]]))
"""


def json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def table(labels):
    return "query-id\tcorpus-id\tscore\n" + "".join("\t".join(map(str, label)) + "\n" for label in labels)


def write_folder(folder, documents=DOCUMENTS):
    project = Project(folder)
    project.write("corpus.jsonl", json_lines(documents))
    project.write("queries.jsonl", json_lines(QUERIES))
    project.write("qrels/test.tsv", table(LABELS))
    project.write("qrels/dev.tsv", table([("q3", "x:9-2", 1), ("q3", "an id", -1)]))
    return folder


def write_tool(project, script=SEARCH):
    project.write("tools/find.py", script)
    search = ["{python}", "{tool_dir}/find.py", "{root}", "{limit}", "{query}"]
    project.write("tools/find.json", {"search": search, "hits": {"id": "id", "score": "score"}})
    return "find"


def test_the_split_is_test_unless_another_is_named(tmp_path):
    folder = write_folder(tmp_path / "set")
    Project(tmp_path).write("dev.toml", 'beir = { folder = "set", split = "dev" }')
    test, dev, by_file = (
        load_suite(str(path)).suite for path in (folder, folder / "qrels/dev.tsv", tmp_path / "dev.toml")
    )
    assert [query.id for query in test.repositories[0].queries] == ["q%1", "q2"]
    (query,) = dev.repositories[0].queries
    assert [(label.hit, label.grade) for label in query.graded] == [("x:9-2", 1), ("an id", 0)]
    assert test.revision != dev.revision == by_file.revision


def test_import_writes_the_folder_and_split(project):
    write_folder(project.folder / "set")
    project.samerun("suite", "import", "set/qrels/dev.tsv")
    assert load_suite("suites/set.toml").suite.revision == load_suite("set/qrels/dev.tsv").suite.revision


def test_the_revision_follows_the_content_and_not_the_place(tmp_path):
    revision = load_suite(str(write_folder(tmp_path / "set"))).suite.revision
    moved = shutil.move(tmp_path / "set", tmp_path / "moved")
    (moved / "corpus.jsonl.gz").write_bytes(gzip.compress((moved / "corpus.jsonl").read_bytes()))
    (moved / "corpus.jsonl").unlink()
    assert load_suite(str(moved)).suite.revision == revision
    assert load_suite(str(write_folder(tmp_path / "edited", DOCUMENTS[1:]))).suite.revision != revision


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("qrels/test.tsv", table([("q9", "doc", 1)]), "test.tsv: labels the query `q9`"),
        ("qrels/test.tsv", table([("q2", "doc", "high")]), "test.tsv, line 2"),
        ("qrels/test.tsv", "q2\tdoc\t1\n", "need the header"),
        ("queries.jsonl", json_lines([*QUERIES, QUERIES[1]]), "line 4, field `_id`"),
        ("queries.jsonl", json_lines([QUERIES[0], {"_id": "q2"}]), r"line 2 \(`q2`\), field `text`"),
    ],
)
def test_a_bad_file_is_named(tmp_path, name, content, message):
    Project(write_folder(tmp_path)).write(name, content)
    with pytest.raises(InputError, match=message):
        load_suite(str(tmp_path))


def test_every_order_keeps_every_document(tmp_path):
    lines, orders = [b"%d\r\n" % number for number in range(20)], []
    for order in ("reversed", "shuffle:1", "shuffle:2", "shuffle:1"):
        (tmp_path / "corpus").write_bytes(b"".join(lines))
        reorder(tmp_path / "corpus", order)
        orders.append((tmp_path / "corpus").read_bytes().splitlines(keepends=True))
        assert orders[-1] != lines and sorted(orders[-1]) == sorted(lines)
    assert orders[0] == lines[::-1] and orders[3] == orders[1] != orders[2]


def test_the_export_scores_the_same_against_the_original_qrels(project):
    write_folder(project.folder / "set")
    result = project.run("--suite", "set", "--tool", write_tool(project))
    assert [hit["path"] for hit in result["repositories"][0]["queries"][0]["hits"]] == IDS
    run = project.samerun("report", "result.json", "--format", "trec").stdout
    measures = {"ndcg@10": ir_measures.nDCG @ 10, "recall@10": ir_measures.R @ 10}
    theirs = ir_measures.calc_aggregate(
        measures.values(), [ir_measures.Qrel(*label) for label in LABELS], ir_measures.read_trec_run(run)
    )
    ours = project.json("report", "result.json")["platforms"][0]["metrics"]
    assert {name: ours[name] for name in measures} == {
        n: pytest.approx(theirs[m]) for n, m in measures.items()
    }


def test_document_order_is_proved_to_break_the_ties(project):
    write_folder(project.folder / "set")
    arguments = ("--suite", "set", "--tool", write_tool(project))
    project.run(*arguments, out="base.json")
    project.run(*arguments, "--vary", "document-order=reversed", "--label", "other", out="other.json")
    shown = project.samerun("explain", "base.json", "other.json", *arguments).stdout
    assert "document-order" in shown and "confirmed" in shown


def test_hits_that_are_no_documents_do_not_pass_for_a_score_of_0(project):
    write_folder(project.folder / "set")
    tool = write_tool(project, SEARCH.replace('"id": name', '"id": "docs/" + name'))
    result = project.run("--suite", "set", "--tool", tool, code=3)
    assert "names a document" in result["repositories"][0]["queries"][0]["error"]


def test_check_names_absent_documents_and_damaged_lines(project):
    write_folder(project.folder / "set", DOCUMENTS[1:])
    (checked,) = project.json("suite", "check", "set", code=1)["suites"]
    assert {hit["hit"] for hit in checked["hits"] if hit["status"] == "no-document"} == {"doc"}
    write_folder(project.folder / "set", [*DOCUMENTS, DOCUMENTS[0]])
    assert "line 9, field `_id`" in project.samerun("run", "--suite", "set", code=2).stderr
