"""A made-up benchmark of two repositories, as a result and as a README."""

import msgspec

from orchestrator.results import model
from orchestrator.results.metrics import derive_figures
from tests.results_support import query, result

RANKS = {"acme/router": [1, 5, None, 2], "zeta/queue": [1, 1, 3, 1]}
README = """# finder

## Benchmark

Measured with v2.1.0 on Ubuntu 24.04.

| Repository | Top-1 | Top-3 | MRR | nDCG@10 | Tokens |
|---|--:|--:|--:|--:|--:|
| acme/router | 0.250 | 0.500 | 0.425 | 0.504 | 4,206 |
| zeta/queue | 0.750 | 1.000 | 0.833 | 0.875 | 6,406 |
| **Overall** | **0.500** | **0.750** | **0.629** | **0.690** | **10,612** |
"""
DATASETS = """## Results (nDCG@10)

| Dataset | BM25 | finder |
|---|--:|--:|
| SciFact | 66.5 | 71.3 |
| FiQA | 23.6 | 35.2 |
"""
METHODS = "| Method | MRR | F1 |\n|---|--:|--:|\n| finder | 0.629 | 0.551 |\n| BM25 | 0.512 | 0.402 |\n"


def measured():
    repositories = []
    for (repo, ranks), tokens in zip(RANKS.items(), (1050, 1600), strict=True):
        queries = []
        for number, rank in enumerate(ranks):
            ranked = [("wanted.py" if at == rank else f"{at}.py", 20.0 - at) for at in range(1, 11)]
            usage = model.Usage(tokens=tokens + number, grep_tokens=30_000)
            queries.append(query(ranked, id=f"{repo[5]}{number}", expected_hits=["wanted.py"], usage=usage))
        repositories.append(model.RepositoryResult(id=repo, queries=queries))
    built = result(repositories=repositories, tool=model.ToolInfo("finder", version="2.1.0"))
    derive_figures(built)
    return built


RESULT = msgspec.json.encode(measured())


def thread(body, *comments, author="pat"):
    """As `gh issue view` pipes it. A comment is its author and its text; `lead` is the maintainer."""
    text = f"title:\tNumbers\nstate:\tOPEN\nauthor:\t{author}\nlabels:\t\nnumber:\t7\n--\n{body}\n"
    for login, comment in comments:
        association = "owner" if login == "lead" else "none"
        text += f"author:\t{login}\nassociation:\t{association}\nedited:\tfalse\nstatus:\tnone\n--\n{comment}\n--\n"
    return text


def json_thread(body, *comments):
    """As `gh issue view --json body,comments` prints it, which does not say who opened the issue."""
    posts = [
        {
            "author": {"login": login},
            "authorAssociation": "OWNER" if login == "lead" else "NONE",
            "body": text,
        }
        for login, text in comments
    ]
    return msgspec.json.encode({"body": body, "comments": posts}).decode()
