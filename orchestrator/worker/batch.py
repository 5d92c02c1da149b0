"""Runs a tool's `batch` step, which reads all of a repository's queries from one file and answers them at once."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import Any

from .driver import Driver
from .failure import TRY_IT, Failure
from .last_words import read_last_words
from .placeholders import names_in
from .processes import Output, decode_output
from .sandbox import Sandbox


def _line_for(query: Mapping[str, Any]) -> str:
    """One query as a line of JSON. It is ASCII, so that a script reads the same text in any default encoding."""
    line = {"id": query["id"], "text": query["text"]}
    if query["mode"] != "auto":
        line["mode"] = query["mode"]
    if query.get("options"):
        line["options"] = query["options"]
    return json.dumps(line) + "\n"


class BatchSearch:
    def __init__(
        self, job: Mapping[str, Any], driver: Driver, sandbox: Sandbox, queries: Sequence[Mapping[str, Any]]
    ) -> None:
        self._job, self._driver = job, driver
        self._queries = "".join(map(_line_for, queries)).encode()
        self._queries_file, self._run_file = sandbox.folder / "queries.jsonl", sandbox.folder / "run.txt"
        sandbox.define(queries=str(self._queries_file), run=str(self._run_file))

    def ask(self, step: str, limit: int) -> Output:
        """Runs the tool's batch step on all queries, and returns the answers that it wrote to the file `{run}`.

        If the tool's definition does not use `{run}`, the answers are what the step printed or returned.
        """
        self._queries_file.write_bytes(self._queries)
        # Remove the output of an earlier repeat, so that it cannot be mistaken for this one's.
        self._run_file.unlink(missing_ok=True)
        output = self._driver.perform(step, limit=limit)
        if self._run_file.is_file():
            return output._replace(text=self._read_run(step))
        tool = self._job["tool"]
        is_given_the_file = "run" in names_in([tool["steps"][step], tool["env"], tool["home_files"]])
        if is_given_the_file or (tool["adapter"] and output.text == "null"):
            words = read_last_words(self._driver.redactor.text(output.stderr.strip() or output.text))
            advice = f"Write the run there, even if it is empty.{TRY_IT}"
            raise Failure(words.after(f"The {step} step ended without writing `{{run}}`", advice))
        return output

    def _read_run(self, step: str) -> str:
        limit = self._job["run_file_limit"]
        if self._run_file.stat().st_size > limit:
            raise Failure(
                f"The {step} step wrote more than the limit of {limit >> 20} MiB. "
                "Write at most `{limit}` hits for each query."
            )
        return decode_output(self._run_file.read_bytes(), self._driver.encoding)
