"""A made-up benchmark, written out in each form that people send."""

import json
from dataclasses import dataclass, replace

COMMITS = {"acme/router": "3f2a9c41d7" * 4, "zeta/queue": "b81e07aa5c" * 4}


@dataclass(frozen=True)
class Count:
    repo: str
    query: str
    search: int
    fetch: int
    stable: int

    @property
    def tokens(self):
        return self.search + self.fetch

    @property
    def fetched(self):
        return 3 if self.fetch else 0


PUBLISHED = [
    Count("acme/router", "add route", 412, 803, 1203),
    Count("acme/router", "parse url", 388, 1650, 2026),
    Count("acme/router", "retry policy", 201, 0, 198),
    Count("zeta/queue", "add route", 455, 920, 1363),
    Count("zeta/queue", "parse url", 501, 2333, 2822),
    Count("zeta/queue", "retry policy", 430, 710, 1128),
]


def changed(index, by, counts=PUBLISHED):
    """`counts` with one query's fetches longer."""
    return [
        replace(count, fetch=count.fetch + by, stable=count.stable + by) if at == index else count
        for at, count in enumerate(counts)
    ]


def with_counter(extra, counts=PUBLISHED):
    """`counts` as served by a counter that costs `extra` more tokens in each answer."""
    return [replace(c, search=c.search + extra, fetch=c.fetch + extra * c.fetched) for c in counts]


def of(repo, counts):
    return [count for count in counts if count.repo == repo]


def harness_json(counts=PUBLISHED, commits=COMMITS, complete=True):
    return json.dumps(
        [
            {
                "repo": repo,
                "file_count": 40,
                "corpus": {"git_head": commit, "pinned_sha": COMMITS[repo], "complete": complete},
                "tasks": [
                    {
                        "query": count.query,
                        "grep_baseline_tokens": 20_000,
                        "jmunch_tokens": count.tokens,
                        "search_tokens": count.search,
                        "fetch_tokens": count.fetch,
                        "hits_fetched": count.fetched,
                        "search_ms": 4.5,
                        "stable_tokens": count.stable,
                    }
                    for count in of(repo, counts)
                ],
            }
            for repo, commit in commits.items()
        ],
        indent=2,
    )


def harness_reference(counts=PUBLISHED):
    return json.dumps(
        {
            "schema": "jcm-benchmark-reference/v2",
            "jcodemunch_version": "2.4.7",
            "tokenizer": "cl100k_base",
            "grand": {"jmunch_tokens": sum(count.tokens for count in counts), "task_runs": len(counts)},
            "repos": {
                repo: {
                    "jmunch_total_tokens": sum(count.tokens for count in of(repo, counts)),
                    "queries": 3,
                    "corpus": {"git_head": commit, "complete": True},
                }
                for repo, commit in COMMITS.items()
            },
        },
        indent=2,
    )


def harness_markdown(counts=PUBLISHED, commits=COMMITS):
    lines = ["# Token benchmark", "", "**Tokenizer:** `cl100k_base`", ""]
    for repo, commit in commits.items():
        lines += [f"## {repo}", "", "| Metric | Value |", "|---|---|", "| Files indexed | **40** |"]
        lines += [f"| Upstream commit | `{commit[:12]}` (pinned) |", "| Corpus complete | yes |", ""]
        lines += ["| Query | Grep-top-3&nbsp;tokens | jMunch&nbsp;tokens | **Ratio&nbsp;vs&nbsp;grep** |"]
        lines += ["|---|--:|--:|--:|"]
        lines += [
            f"| `{c.query}` | 20,000 | {c.tokens:,} | **{20_000 / c.tokens:.2f}x** |"
            for c in of(repo, counts)
        ]
        lines += ["| **Average** | — | — | **12.0x** |", "", "<details><summary>Detail</summary>", ""]
        lines += ["| Query | Search&nbsp;tokens | Fetch&nbsp;tokens | Hits&nbsp;fetched | Search&nbsp;ms |"]
        lines += ["|---|--:|--:|--:|--:|"]
        lines += [f"| `{c.query}` | {c.search} | {c.fetch:,} | {c.fetched} | 4.5 |" for c in of(repo, counts)]
        lines += ["", "</details>", ""]
    lines += [
        "## Grand Summary",
        "",
        "| | Tokens |",
        "|--|--:|",
        "| Baseline B total, grep-top-3 | 120,000 |",
    ]
    return "\n".join([*lines, f"| jMunch total | {sum(count.tokens for count in counts):,} |", ""])


def delimited(counts=PUBLISHED, separator=",", spell=str):
    rows = [("repo", "query", "tokens"), *((c.repo, c.query, spell(c.tokens)) for c in counts)]
    return "".join(separator.join(row) + "\n" for row in rows)


def table(header, rows):
    return "".join(f"| {' | '.join(map(str, row))} |\n" for row in (header, ["---"] * len(header), *rows))


def unch_console(top1="0.750", mrr="0.875", score=84, rank=2, revision="ab12" * 16):
    return f"""Tool: unch (v0.4.1)
Suite: suites/small.json [small v2]
Suite revision: sha256:{revision}
Environment: darwin/arm64 • Some CPU • 8 cores
Run profile: 1 cold / 3 warm / 5 search repeats • top 10 hits
Warm search mean: 316.68ms
Quality: {score}/100 (top1={top1} top3=1.000 mrr={mrr})

- acme/router [Go] • 4 queries • auto=3, lexical=1
  latest index snapshot: 120 symbols / 9 files
  pinned commit: {COMMITS["acme/router"][:12]}
  cold index: 2.10s
  quality: {score}/100 (top1={top1} top3=1.000 mrr={mrr})

Top1 misses: 1
- acme/router / parse-url (auto, 301.20ms): expected url.go:12, got route.go:80 @ rank {rank}
"""


def moved(finding):
    """The token counts that a finding shows as differing, by repository and query."""
    return {
        (row["repo"], row["query"]): difference["reported"]
        for row in finding["rows"]
        for difference in row["differences"]
        if difference["measure"] == "tokens"
    }


def causes(finding, proof="consistent"):
    return {cause["name"] for cause in finding["causes"] if cause["proof"] == proof}
