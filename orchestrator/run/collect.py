"""From a worker's record of one repository to that repository's result."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Container, Sequence

from msgspec.structs import replace

from orchestrator.corpus.contents import paths_in
from orchestrator.corpus.document_sets import document_ids
from orchestrator.parcels import Parcel
from orchestrator.redact import Placeholders, without_likely_secrets
from orchestrator.results.hit_lists import scores_of
from orchestrator.results.model import (
    Hit,
    Payload,
    PayloadStep,
    QueryResult,
    Ranking,
    RepositoryResult,
    VolatileKind,
)
from orchestrator.results.payloads import find_volatile
from orchestrator.results.rounds import record_rounds
from orchestrator.results.scores import direction_of, end_of_tie, equal_scores, noise_floor, without_noise
from orchestrator.run.events import QueryRecord, RepositoryRecord
from orchestrator.run.job import evidence_depth
from orchestrator.tools.answers import Subfolder, UnreadableAnswer, read_hits, read_index_facts
from orchestrator.tools.batch_answers import BatchAnswers, read_batch
from orchestrator.tools.model import Hits, Tool

# For a tool that takes no limit, the depth to which its whole answer is kept as evidence.
_UNLIMITED_DEPTH = 5000
_NOTES_KEPT = 200
_UNREADABLE_KEPT = 64 * 1024


@dataclasses.dataclass
class Collector:
    """Turns the raw answers and times that the worker sent for a repository into that repository's result.

    `scrub` is a function that removes the platform's host name and home folder from a message. `served` is a dict that
    it fills with the text of each query's answers, for counting tokens. With `keeps_run`, the raw output of a tool that
    answers all queries at once is stored too, so that it can be shown.
    """

    tool: Tool
    limit: int
    timed: bool
    scrub: Callable[[str], str]
    served: dict[tuple[str, str], list[str]]
    keeps_run: bool = False

    def __post_init__(self) -> None:
        tool = self.tool
        self._depth = evidence_depth(tool, self.limit)
        self._most_kept = max(_UNLIMITED_DEPTH, tool.depth, self._depth or 0)
        kinds: dict[VolatileKind, list[str]] = {
            "clock": [*tool.volatile, *tool.volatile_patterns],
            "counter": tool.counters,
            "stamp": tool.stamps,
        }
        self._volatile = {name: kind for kind, names in kinds.items() for name in names}

    def fill(self, repository: RepositoryResult, record: RepositoryRecord) -> None:
        places = Placeholders(record.places)
        repository.error = record.error and self.scrub(places.apply(record.error))
        repository.not_run = record.not_run
        repository.walk, repository.file_system = record.walk, record.file_system
        repository.symlinks, repository.root_length = record.symlinks, record.root_length
        repository.observed, repository.stderr = record.observed, record.stderr
        for said in (record.stderr.shared, *record.stderr.queries.values()) if record.stderr else ():
            said.lines = [without_likely_secrets(self.scrub(places.apply(line))) for line in said.lines]
        if self.timed:
            repository.cold_index_ms = _rounded(record.cold_index_ms)
            repository.warm_index_ms = _rounded(record.warm_index_ms)
            repository.tool_ms = record.tool_ms and round(record.tool_ms, 3)
        subfolder = _subfolder(repository, needs_files=bool(repository.root or record.batch))
        notes = [*record.notes, *self._read_description(repository, record, places, subfolder)]
        if repository.indexed.complete is None and not self.tool.indexed.complete:
            repository.indexed.completeness_unknown = self.tool.indexed.completeness_unknown
        if record.batch is None or record.error:
            notes += self._fill_rows(repository, record, places, subfolder)
        else:
            notes += self._fill_from_batch(repository, record.batch, places, subfolder)
        if repository.has_documents:
            notes += _check_documents(repository, subfolder.files)
        repository.notes += [self.scrub(places.apply(note)) for note in notes[:_NOTES_KEPT]]
        if len(notes) > _NOTES_KEPT:
            repository.notes.append(f"and {len(notes) - _NOTES_KEPT:,} more notes like these")

    def _fill_rows(
        self,
        repository: RepositoryResult,
        record: RepositoryRecord,
        places: Placeholders,
        subfolder: Subfolder,
    ) -> list[str]:
        rows, notes = {row.id: row for row in record.queries}, []
        for query in repository.queries:
            row = rows.get(query.id)
            if row is None or row.answer is None or row.error is not None:
                reason = (row and row.error) or record.error or "The target returned no answer."
                query.error = self.scrub(places.apply(reason))
                continue
            try:
                notes += self._fill_query(query, row, row.answer, places, subfolder)
                self.served[repository.id, query.id] = [row.answer, *row.fetched]
            except UnreadableAnswer as error:
                query.error = self.scrub(str(error))
                query.payloads = [Payload("search", places.apply(row.answer)[:_UNREADABLE_KEPT])]
        return notes

    def _fill_from_batch(
        self, repository: RepositoryResult, batch: QueryRecord, places: Placeholders, subfolder: Subfolder
    ) -> list[str]:
        """Fills in each query's hits from the output of a tool that answered all queries at once. Returns any notes.

        The queries get no payloads or times of their own.
        """
        asked = [query.id for query in repository.queries]

        def read(text: str | None, rule: Hits = self.tool.hits) -> BatchAnswers:
            return read_batch(places.apply(text or ""), rule, asked, subfolder)

        repository.batch_ms = _rounded(batch.search_ms) if self.timed else []
        counted, later_rounds = read(batch.answer), list(map(read, batch.later_answers))
        for query in repository.queries:
            if query.id in counted.errors:
                query.error = self.scrub(counted.errors[query.id])
                continue
            query.error, query.hits = None, counted.hits[query.id][: self.limit]
            rounds = (later.hits.get(query.id, [])[: self.limit] for later in later_rounds)
            record_rounds(query, rounds, self.tool.score_tolerance)
        if self.keeps_run or counted.errors:
            shown = next(query for query in repository.queries if query.error or not counted.errors)
            shown.entries = [Payload("entry", places.apply(batch.answer or "")[:_UNREADABLE_KEPT])]
        problem = batch.deep_error
        if self._depth is None:
            self._rank_batch(repository, counted, counted)
        elif batch.deep_answer is not None:
            deep = read(batch.deep_answer, self.tool.evidence_hits or self.tool.hits)
            self._rank_batch(repository, counted, deep)
            problem = next((error for id, error in deep.errors.items() if id in counted.hits), None)
        return [*counted.notes, *([f"Lists past the limit are missing. {problem}"] if problem else [])]

    def _rank_batch(self, repository: RepositoryResult, counted: BatchAnswers, deep: BatchAnswers) -> None:
        depth = self._depth or min(self._most_kept, self.tool.max_limit or self._most_kept)
        # A script may have a limit of its own, unless it has shown that it gives as many hits as it is asked for.
        obeys_limit = self._depth is not None and not self.limit <= deep.longest <= counted.longest
        cut_at = depth if obeys_limit or self.tool.max_limit else min(depth, deep.longest)
        for query in repository.queries:
            if query.error is None and (hits := deep.hits.get(query.id)) is not None:
                kept = hits[: self._most_kept if self._depth else depth]
                self._rank(query, Ranking(kept, depth, exhausted=not hits or len(hits) < cut_at))

    def _read_description(
        self,
        repository: RepositoryResult,
        record: RepositoryRecord,
        places: Placeholders,
        subfolder: Subfolder,
    ) -> list[str]:
        if record.description is None:
            return []
        try:
            description = places.apply(record.description)
            repository.indexed, head = read_index_facts(description, self.tool.indexed, subfolder)
        except UnreadableAnswer as error:
            return [str(error)]
        # A corpus pinned by hash has no commit. Keep that hash as `head`, whatever commit the tool reports.
        is_commit = len(repository.head or "") == 40
        if is_commit and (head or self.tool.indexed.head):
            is_abbreviated = head is not None and len(head) >= 7 and (repository.head or "").startswith(head)
            repository.head = repository.head if is_abbreviated else head
        return []

    def _payload(self, step: PayloadStep, text: str, hit: int | None = None) -> Payload:
        volatile = find_volatile(text, self._volatile, self.tool.volatile_patterns)
        return Payload(step, text, hit, volatile)

    def _fill_query(
        self, query: QueryResult, row: QueryRecord, answer: str, places: Placeholders, subfolder: Subfolder
    ) -> list[str]:
        text = places.apply(answer)
        found = read_hits(text, self.tool.hits, subfolder)
        shown = found[: self.limit]
        query.error = None
        query.hits = [item.hit for item in shown]
        query.search_ms = _rounded(row.search_ms) if self.timed else []
        query.payloads = [self._payload("search", text)]
        query.payloads += [
            self._payload("fetch", places.apply(fetched), n) for n, fetched in enumerate(row.fetched)
        ]
        query.entries = [self._payload("entry", item.entry(n + 1), n) for n, item in enumerate(shown)]
        query.usage.bytes = sum(len(payload.encode()) for payload in (answer, *row.fetched))
        rounds = (self._hits_in(places.apply(later), subfolder) for later in row.later_answers)
        record_rounds(query, rounds, self.tool.score_tolerance)
        kept = self._most_kept
        if self._depth is None:
            cap = min(kept, self.tool.max_limit or kept)
            # Exactly as many hits as the limit suggests that the tool has a limit of its own.
            exhausted = len(found) < cap and len(found) != self.limit
            self._rank(query, Ranking([item.hit for item in found[:cap]], cap, exhausted))
            return []
        if row.is_whole_list:
            self._rank(query, Ranking(list(query.hits), self._depth, exhausted=True))
            return []
        try:
            if row.deep_answer is None:
                raise UnreadableAnswer(row.deep_error or "The run ended before it.")
            rule = self.tool.evidence_hits or self.tool.hits
            deep = read_hits(places.apply(row.deep_answer), rule, subfolder)
        except UnreadableAnswer as error:
            return [f"`{query.id}` has no list past the limit. {error}"]
        hits = [item.hit for item in deep[:kept]]
        self._rank(query, Ranking(hits, self._depth, len(deep) < self._depth))
        return []

    def _hits_in(self, answer: str, subfolder: Subfolder) -> list[Hit]:
        try:
            return [item.hit for item in read_hits(answer, self.tool.hits, subfolder)[: self.limit]]
        except UnreadableAnswer:
            return []

    def _rank(self, query: QueryResult, ranking: Ranking) -> None:
        """Stores in `query` its `ranking`: a list of hits that goes past the suite's limit, to reveal ties there.

        If `ranking` starts with the query's own hits, any of those without a score gets its score from `ranking`. If
        `ranking` is also sorted by score, it is cut one hit after those that tie with the query's last hit.
        """
        query.ranking, shown = ranking, len(query.hits)
        if self.tool.ties_depend_on_limit:
            ranking.hits = _with_counted_hits_first(query.hits, ranking.hits, self.tool.score_tolerance)
        if not shown or [hit.location for hit in ranking.hits[:shown]] != [
            hit.location for hit in query.hits
        ]:
            return
        # Some tools give scores only on request, and asking would have changed the counted answer.
        query.hits = [
            replace(hit, score=deep.score) if hit.score is None else hit
            for hit, deep in zip(query.hits, ranking.hits, strict=False)
        ]
        scores = scores_of(without_noise(ranking.hits, noise_floor(ranking.hits)))
        if direction_of(scores, self.tool.score_tolerance) is not None:
            # Keep one hit after the tie at the limit. Its different score proves that the whole tie is listed.
            needed = end_of_tie(scores, shown - 1, self.tool.score_tolerance) + 1
            ranking.exhausted = ranking.exhausted and needed >= len(ranking.hits)
            ranking.hits = ranking.hits[:needed]


def _subfolder(repository: RepositoryResult, *, needs_files: bool) -> Subfolder:
    if repository.parcel and repository.has_documents:
        return Subfolder(files=document_ids(Parcel(repository.parcel)), has_documents=True)
    if repository.parcel and needs_files:
        return Subfolder(repository.root or "", paths_in(Parcel(repository.parcel)))
    return Subfolder()


def _check_documents(repository: RepositoryResult, ids: Container[str]) -> list[str]:
    """Checks that the hits name documents of the corpus, whose `ids` are given. Returns a note if only some do.

    If no hit does, every query is marked as failed, because a score of 0 would mislead.
    """
    names = [hit.path for query in repository.queries for hit in query.hits]
    unknown = [name for name in names if name not in ids]
    if not unknown:
        return []
    advice = f"The first is `{unknown[0][:120]}`. Give each document's `_id` as `path` or `id` under [hits]."
    if len(unknown) < len(names):
        return [f"{len(unknown):,} of {len(names):,} hits name no document of the corpus. {advice}"]
    for query in repository.queries:
        query.error = query.error or f"No hit names a document of the corpus. {advice}"
        query.hits, query.ranking = [], None
    return []


def _with_counted_hits_first(counted: Sequence[Hit], deep: Sequence[Hit], tolerance: float) -> Sequence[Hit]:
    """Reorders tied hits in `deep` so that it starts with the hits in `counted`, and returns the new list.

    `counted` came from the measured search, and `deep` from the same query with a larger limit. `deep` is returned
    unchanged if it lacks one of those hits, or if hits whose scores differ beyond `tolerance` would have to move.
    """
    rest = list(range(len(deep)))
    leading = []
    for hit in counted:
        at_its_place = [index for index in rest if deep[index].location == hit.location]
        if not at_its_place:
            return deep
        leading.append(next((index for index in at_its_place if deep[index].id == hit.id), at_its_place[0]))
        rest.remove(leading[-1])
    scores = [hit.score for hit in without_noise(deep, noise_floor(deep))]
    moves = zip(scores, leading + rest, strict=True)
    keeps_scores = all(
        score is not None and equal_scores(score, scores[new], tolerance) for score, new in moves
    )
    return [deep[index] for index in leading + rest] if keeps_scores else deep


def _rounded(samples: list[float]) -> list[float]:
    return [round(sample, 3) for sample in samples]
