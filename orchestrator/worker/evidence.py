"""The evidence search: repeats each query with a larger limit, after timing has ended, to see ties at the cut-off."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from .driver import Driver
from .failure import Failure

# A query's placeholders, and its record.
Asked = tuple[dict[str, Any], dict[str, Any]]


class EvidenceSearch:
    def __init__(self, job: Mapping[str, Any], driver: Driver) -> None:
        self._job, self._driver = job, driver
        # Search in parallel only on spare cores, since an untimed run measures its repositories at once. A server or
        # adapter answers one call at a time.
        repositories = 1 if job["profile"]["timed"] else len(job["repositories"])
        is_command = isinstance(job["tool"]["steps"]["search"], list) and job["tool"]["kind"] != "http"
        cores = job.get("cores") or os.cpu_count() or 1
        self._at_once = max(1, cores // repositories) if is_command else 1

    def _ask(self, asked: Asked) -> None:
        values, row = asked
        step = "evidence" if self._driver.has("evidence") else "search"
        row.pop("deep_answer", None)
        try:
            row["deep_answer"] = self._driver.perform(step, **{**values, "limit": self._job["depth"]}).text
        except Failure as failure:
            row["deep_error"] = str(failure)

    def _hits(self, asked: Asked, answer: str = "answer", most: int | None = None) -> list[dict[str, Any]]:
        return self._driver.hits_in(asked[1].get(answer, ""), most)

    def _ask_together(self, rows: Sequence[Asked]) -> None:
        with ThreadPoolExecutor(self._at_once) as pool:
            list(pool.map(self._ask, rows))
        # Parallel searches can disturb each other, through a lock or a shared file. So repeat alone any that failed or
        # disagreed with the measured answer.
        for asked in rows if self._at_once > 1 and len(rows) > 1 else ():
            counted = self._hits(asked, most=self._job["limit"])
            if "deep_answer" not in asked[1] or self._hits(asked, "deep_answer", len(counted)) != counted:
                self._ask(asked)

    def gather(self, rows: Sequence[Asked]) -> None:
        if not self._job.get("reads_hits"):
            for asked in rows:
                self._ask(asked)
            return
        counts = [len(self._hits(asked)) for asked in rows]
        short = sorted(
            (n for n, count in enumerate(counts) if count < self._job["limit"]), key=counts.__getitem__
        )
        # An answer with fewer hits than the limit is the whole list, unless the tool filters after limiting.
        # Only the longest such answer is asked again, to test that.
        skipped = [rows[n] for n in short[:-1]]
        self._ask_together([asked for n, asked in enumerate(rows) if n not in short[:-1]])
        if skipped and self._hits(rows[short[-1]], "deep_answer") != self._hits(rows[short[-1]]):
            self._ask_together(skipped)
        else:
            for _, row in skipped:
                row["is_whole_list"] = True
