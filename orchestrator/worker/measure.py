"""Measures one unpacked repository: indexes it, runs the queries, and then searches past the limit for ties."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping
from typing import Any

from .batch import BatchSearch
from .driver import Driver
from .evidence import Asked, EvidenceSearch
from .failure import Failure, RepositoryFailure, ToolAbsent
from .levers import reading_the_clock
from .messages import MessageLog
from .models import model_digests
from .placeholders import any_term_regex
from .processes import Output
from .sandbox import Sandbox

Progress = Callable[[str], None]
Record = dict[str, Any]

# Untimed repositories are measured at once, and would otherwise all download into one `{cache}`.
_ONE_WARMUP = threading.Lock()


def _keep_answer(row: Record, answer: Output) -> None:
    """Adds the time of one repeat of a search to `row`, with its answer if that is the first or differs from it."""
    row["search_ms"].append(answer.ms)
    if answer.text != row.setdefault("answer", answer.text):
        row.setdefault("later_answers", []).append(answer.text)


class Measurement:
    """Indexes one repository with the tool and runs its queries, recording the answers and times.

    It writes into the dict `record` as it goes, so a failure keeps what came before.
    """

    def __init__(
        self,
        job: Mapping[str, Any],
        queries: list[Record],
        driver: Driver,
        record: Record,
        progress: Progress,
    ) -> None:
        self._job = job
        self._profile = job["profile"]
        self._driver = driver
        self._record = record
        self._progress = progress
        record["queries"] = [{"id": query["id"], "search_ms": []} for query in queries]
        self._queries = list(zip(queries, record["queries"]))
        self._printed_by_query: dict[str, Record] = {}

    def run(self, sandbox: Sandbox) -> None:
        if self._driver.has("warmup"):
            self._progress("warming up")
            with _ONE_WARMUP:
                self._driver.perform("warmup")
        if self._driver.has("index"):
            self._index(sandbox)
        if self._driver.has("batch"):
            self._search_in_batches(sandbox)
        else:
            self._search_one_by_one(sandbox)
        if self._driver.has("describe"):
            try:
                self._record["description"] = self._driver.description_in(self._driver.perform("describe"))
            except Failure as failure:
                self._record["notes"].append(str(failure))
        if templates := self._job["tool"].get("models"):
            self._record["models"] = model_digests(templates, sandbox.values, sandbox.cwd)
            if not self._record["models"]:
                self._record["notes"].append("No file matches `models`, so no model's hash is recorded.")
        self._driver.end_session()
        shared = self._driver.shared_log.as_record()
        self._record["stderr"] = {"shared": shared, "queries": self._printed_by_query}

    def _index(self, sandbox: Sandbox) -> None:
        self._progress("indexing")
        for kind, step in (
            ("cold", "index"),
            ("warm", "reindex" if self._driver.has("reindex") else "index"),
        ):
            samples = self._record[f"{kind}_index_ms"] = []
            for _ in range(self._profile[f"{kind}_index_runs"]):
                if kind == "cold":
                    self._driver.end_session()
                    sandbox.remove_index()
                else:
                    self._driver.renew_session()
                output = self._driver.perform(step)
                samples.append(output.ms)
                # Log only the first cold index, which every profile runs, so timed and untimed results are comparable.
                if kind == "cold" and len(samples) == 1:
                    self._driver.shared_log.add(output.transcript)
                if kind == "cold" and not self._driver.has("describe"):
                    self._record["description"] = self._driver.description_in(output)

    def _search_one_by_one(self, sandbox: Sandbox) -> None:
        for round_number in range(self._profile["search_runs"]):
            self._progress("searching")
            # Restart the tool. If it caches answers in memory, the times and tokens would be those of cached answers.
            self._driver.renew_session()
            self._each_query(self._search if round_number else self._first_search)
        self._progress("gathering evidence")
        if self._job["depth"]:
            asked: list[Asked] = []
            self._each_query(lambda values, row: asked.append((values, row)))
            with reading_the_clock(sandbox):
                EvidenceSearch(self._job, self._driver).gather(asked)

    def _search_in_batches(self, sandbox: Sandbox) -> None:
        """Gives the tool all queries at once, in its `batch` step. The controller later splits the output by query."""
        search = BatchSearch(self._job, self._driver, sandbox, [query for query, _ in self._queries])
        batch: Record = {"id": "batch", "search_ms": []}
        for _ in range(self._profile["search_runs"]):
            self._progress("searching")
            self._driver.renew_session()
            _keep_answer(batch, output := search.ask("batch", self._job["limit"]))
            if len(batch["search_ms"]) == 1:
                self._driver.shared_log.add(output.transcript)
        self._record["batch"] = batch
        self._progress("gathering evidence")
        if self._job["depth"]:
            step = "evidence" if self._driver.has("evidence") else "batch"
            try:
                with reading_the_clock(sandbox):
                    batch["deep_answer"] = search.ask(step, self._job["depth"]).text
            except Failure as failure:
                batch["deep_error"] = str(failure)

    def _each_query(self, action: Callable[[Record, Record], object]) -> None:
        for query, row in self._queries:
            if "error" not in row:
                values = {
                    "query": query["text"],
                    "any_term": any_term_regex(query["text"]),
                    "mode": query["mode"],
                    "limit": self._job["limit"],
                    "options": query.get("options"),
                }
                try:
                    action(values, row)
                except (ToolAbsent, RepositoryFailure):
                    raise
                except Failure as failure:
                    row["error"] = str(failure)

    def _search(self, values: Record, row: Record) -> Output:
        self._driver.make_cold_for(values["query"])
        answer = self._driver.perform("search", **values)
        _keep_answer(row, answer)
        return answer

    def _first_search(self, values: Record, row: Record) -> None:
        answer = self._search(values, row)
        log = MessageLog(self._driver.redactor)
        log.add(answer.transcript)
        if log.lines:
            self._printed_by_query[row["id"]] = log.as_record()
        if self._driver.has("fetch"):
            hits = self._driver.hits_in(answer.text)[
                : min(self._job["limit"], self._job["tool"]["fetch_count"])
            ]
            row["fetched"] = [self._driver.perform("fetch", **values, **hit).text for hit in hits]
