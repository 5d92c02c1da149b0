"""One run's figures under the reference's names, so that two runs can be laid side by side."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from orchestrator.compare.comparability import CorpusIdentity
from orchestrator.errors import InputError
from orchestrator.triage.names import find_repo, words
from orchestrator.triage.report import RESULT_FIGURES, TOKEN_COUNTS, Figure, Measure, Statement

_ADDITIVE: tuple[Measure, ...] = (*TOKEN_COUNTS, "fetched", "grep_tokens", "read_all_tokens")


class Key(NamedTuple):
    """A query; a repository if `query` is empty; the whole run if both are."""

    repo: str = ""
    query: str = ""

    def contains(self, other: "Key") -> bool:
        return self != other and not self.query and self.repo in ("", other.repo)


@dataclass
class RowFigures:
    """All that was said about one key. Several figures for a measure are repeats."""

    figures: dict[Measure, list[Figure]] = field(default_factory=dict)
    text: str = ""
    top_hit: str = ""
    commits: set[str] = field(default_factory=set)
    complete: bool | None = None
    failed: bool = False
    unreadable: str = ""

    @property
    def holds_a_result(self) -> bool:
        return any(measure in self.figures for measure in RESULT_FIGURES)

    @property
    def corpora(self) -> list[CorpusIdentity]:
        """One for each commit that was named."""
        return [CorpusIdentity(commit, complete=self.complete) for commit in sorted(self.commits) or [""]]

    def first(self, measure: Measure) -> Figure | None:
        return next(iter(self.figures.get(measure, ())), None)

    def value(self, measure: Measure) -> float | None:
        figure = self.first(measure)
        return figure.value if figure else None

    def add(self, row: Statement) -> None:
        for measure, figure in row.figures.items():
            self.figures.setdefault(measure, []).append(figure)
        self.top_hit = self.top_hit or row.top_hit
        self.commits |= {row.commit} - {""}
        self.complete = self.complete if row.complete is None or self.complete is False else row.complete
        self.failed |= row.failed
        self.unreadable = self.unreadable or (row.unreadable and f"{row.place}: {row.unreadable}")


@dataclass
class RunFigures:
    entries: dict[Key, RowFigures] = field(default_factory=dict)
    foreign: list[str] = field(default_factory=list)
    # Only a result file says which of these the tool's answers hold.
    volatile: frozenset[str] = frozenset({"clock", "counter"})

    @property
    def repos(self) -> list[str]:
        return list(dict.fromkeys(key.repo for key in self.entries if key.repo))

    @cached_property
    def _parts(self) -> dict[Key, list[Key]]:
        """The queries of each repository; and of the whole run, its repositories and any other queries."""
        parts: dict[Key, list[Key]] = {Key(): [Key(repo) for repo in self.repos]}
        for key in self.entries:
            if key.query:
                parts.setdefault(Key(key.repo), []).append(key)
        return parts

    def query_count(self, scope: Key) -> int:
        """How many queries a key stands for; 0 if that is not known."""
        if scope.query:
            return 1
        counted = sum(self.query_count(part) for part in self._parts.get(scope, ()))
        return int(self.entries.get(scope, RowFigures()).value("queries") or counted)

    def summed(self, scope: Key) -> RowFigures:
        """The entry of `scope`, with the sums of its parts in place of the totals that it states."""
        stated = self.entries.get(scope, RowFigures())
        parts = [self.summed(part) for part in self._parts.get(scope, ())]
        parts = [part for part in parts if any(measure in part.figures for measure in TOKEN_COUNTS)]
        figures = dict(stated.figures)
        for measure in _ADDITIVE:
            found = [figure for part in parts if (figure := part.first(measure))]
            if parts and len(found) == len(parts):
                figures[measure] = [Figure(sum(f.value for f in found), sum(f.slack for f in found))]
        return replace(stated, figures=figures)


def lay_out(
    rows: Iterable[Statement], reference: RunFigures | None = None, repos: Sequence[str] = ()
) -> RunFigures:
    """Files `rows` under the names of `reference`, or under their own. `repos` is what --repo gave."""
    table = RunFigures()
    names = _Names(reference or table, repos, open_ended=reference is None)
    for row in rows:
        key = names.key_of(row)
        if key is None:
            table.foreign.append(f"{row.place}: {' / '.join(filter(None, (row.repo, row.query)))}")
            continue
        entry = table.entries.setdefault(key, RowFigures(text=row.query))
        entry.add(row)
    order = {key: position for position, key in enumerate((reference or table).entries)}
    table.entries = dict(sorted(table.entries.items(), key=lambda item: order.get(item[0], len(order))))
    return table


def keys_of(rows: Iterable[Statement], reference: RunFigures) -> list[Key | None]:
    names = _Names(reference, (), open_ended=False)
    return [names.key_of(row) for row in rows]


class _Names:
    def __init__(self, known: RunFigures, given_repos: Sequence[str], *, open_ended: bool) -> None:
        self._repos = known.repos
        self._given = given_repos
        # A reference that is one total can be set against any rows.
        self._open_ended = open_ended or known.entries.keys() <= {Key()}
        self._queries: defaultdict[str, dict[Key, None]] = defaultdict(dict)
        self._occurrences: Counter[tuple[object, ...]] = Counter()
        self._places: dict[tuple[str, ...], str] = {}
        self._found: dict[str, str] = {}
        for key, entry in known.entries.items():
            if key.query:
                self._learn(key, entry.text)
        self._listed = {key.repo for key in known.entries if key.query}

    def key_of(self, row: Statement) -> Key | None:
        repo, query = self._repo_and_query(row)
        if self._open_ended and query and not repo:
            # The same query in a second table is far likelier another repository's than a repeat.
            first_place = self._places.setdefault((words(query), *sorted(row.figures)), row.place)
            if first_place != row.place:
                raise _which_repo(row)
        if repo is None:
            return None
        if not query:
            return Key(repo)
        spellings = (f"id:{row.query_id or query}", f"text:{query}", words(row.query_id), words(query))
        for spelling in spellings[:1] if self._open_ended and row.query_id else spellings:
            keys = [key for key in self._queries.get(spelling, ()) if repo in ("", key.repo)]
            if len(keys) == 1:
                return keys[0]
            if len({key.repo for key in keys}) > 1:
                raise _which_repo(row)
        if self._listed and not self._open_ended and (not repo or repo in self._listed):
            return None
        if not repo and len(self._repos) > 1:
            raise _which_repo(row)
        key = Key(
            repo or "".join(self._repos),
            row.query_id or (words(query).replace(" ", "-") if " " in query else query),
        )
        self._learn(key, query)
        return key

    def _repo_and_query(self, row: Statement) -> tuple[str | None, str]:
        name, query = row.repo, row.query
        if query and not name:
            name, query = self._split(query)
        if query and not name and self._given:
            # With several names, each further table of the same queries takes the next.
            seen = (words(query), *sorted(row.figures))
            name = self._given[min(self._occurrences[seen], len(self._given) - 1)]
            self._occurrences[seen] += 1
        if not name:
            return "", query
        if self._listed == {""}:
            if self._found.setdefault("", name) != name:
                raise InputError(
                    f"{row.place}: the report has several repositories, and the reference names none.",
                    "Name the reference's with --repo.",
                )
            return "", query
        if name not in self._found:
            self._found[name] = find_repo(name, self._repos)
            if self._open_ended and not self._found[name]:
                self._repos.append(name)
                self._found[name] = name
        return self._found[name] or None, query

    def _split(self, cell: str) -> tuple[str, str]:
        """The repository and the query of a cell that holds both, as `express / middleware` does."""
        if words(cell) not in self._queries:
            for separator in (" / ", ": ", " · ", " - ", " — ", "/", " "):
                head, _, tail = cell.partition(separator)
                if tail and find_repo(head, self._repos):
                    return head, tail
        return "", cell

    def _learn(self, key: Key, text: str) -> None:
        for spelling in (f"id:{key.query}", f"text:{text}", words(key.query), words(text)):
            if spelling:
                self._queries[spelling][key] = None


def _which_repo(row: Statement) -> InputError:
    return InputError(
        f'{row.place}: cannot tell which repository the row "{row.query}" belongs to.',
        "Name it with --repo; for several such tables, give --repo once for each, in their order.",
    )
