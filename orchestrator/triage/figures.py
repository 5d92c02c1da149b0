"""Arranges a run's figures by row and measure, under the reference's names, so that two runs can be compared."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from orchestrator.compare.comparability import CorpusIdentity
from orchestrator.errors import InputError
from orchestrator.triage.measures import BASELINES, CONTEXT, COUNTS, FROM_TOKENS, RATIOS, TOKEN_COUNTS
from orchestrator.triage.names import find_repo, words
from orchestrator.triage.report import Figure, Statement

Figures = dict[str, list[Figure]]
_ADDITIVE = (*TOKEN_COUNTS, *BASELINES, "fetched")
_MAX_REPEATS = 64


class Key(NamedTuple):
    """Names a row of figures: a query, a repository if `query` is empty, or the whole run if both are."""

    repo: str = ""
    query: str = ""

    def contains(self, other: "Key") -> bool:
        return self != other and not self.query and self.repo in ("", other.repo)


@dataclass
class RowFigures:
    """What a user's report, or the reference, says about one query, one repository or the whole run.

    `figures` holds the numbers by metric; several for one metric are repeated runs. `statements` is all that was read
    about the row.
    """

    figures: Figures = field(default_factory=dict)
    statements: list[Statement] = field(default_factory=list)

    @property
    def holds_a_result(self) -> bool:
        return any(measure not in CONTEXT for measure in self.figures)

    @property
    def corpora(self) -> list[CorpusIdentity]:
        """The commits at which a report says that this repository was indexed, and whether the index was complete.

        There is one item for each commit named, or a single item without a commit if none is.
        """
        complete = None if not self.facts("complete") else "no" not in self.facts("complete")
        return [CorpusIdentity(commit, complete=complete) for commit in self.facts("commit") or [""]]

    @property
    def failed(self) -> bool:
        return any(statement.measure == "failed" for statement in self.statements)

    def facts(self, measure: str) -> list[str]:
        return sorted(
            {statement.text for statement in self.statements if statement.measure == measure} - {""}
        )

    def first(self, measure: str) -> Figure | None:
        return next(iter(self.figures.get(measure, ())), None)

    def value(self, measure: str) -> float | None:
        figure = self.first(measure)
        return figure.value if figure else None


@dataclass
class RunFigures:
    """One benchmark run's figures as a table, with a row for each query, each repository and the whole run.

    `foreign` holds what a user said about queries or repositories that the reference lacks.
    """

    entries: dict[Key, RowFigures] = field(default_factory=dict)
    foreign: list[Statement] = field(default_factory=list)
    # What in the tool's answers may vary from run to run. Without a result file to say, both kinds are assumed.
    volatile: frozenset[str] = frozenset({"clock", "counter"})

    def __getitem__(self, key: Key) -> RowFigures:
        return self.entries.get(key) or RowFigures()

    @property
    def repos(self) -> list[str]:
        return list(dict.fromkeys(key.repo for key in self.entries if key.repo))

    @cached_property
    def measures(self) -> list[str]:
        names = (name for entry in self.entries.values() for name in entry.figures)
        return [name for name in dict.fromkeys(names) if name not in CONTEXT]

    def named(self, part: str) -> tuple[str, ...]:
        """Lists the distinct repositories, queries or methods that this table of figures mentions.

        `part` is the field of Statement to collect, as in `named("repo")`.
        """
        names = (
            getattr(statement, part) for entry in self.entries.values() for statement in entry.statements
        )
        return tuple(filter(None, dict.fromkeys(names)))

    @cached_property
    def parts(self) -> defaultdict[Key, list[Key]]:
        """Maps the key of each total in this table of figures to the keys of the rows that add up to it.

        A repository maps to its queries. The whole run maps to its repositories, and to the queries that name none.
        """
        parts = defaultdict(list, {Key(): [] if self.named("method") else [*map(Key, self.repos)]})
        for key in self.entries:
            parts[Key(key.repo)] += [key] if key.query else []
        return parts

    def query_count(self, scope: Key) -> int:
        """How many queries a row covers: 1 for a query, more for a total, and 0 if that is not known."""
        stated = 1 if scope.query else self[scope].value("queries")
        return int(stated or sum(map(self.query_count, self.parts[scope])))

    def sums(self, scope: Key) -> Figures:
        """Adds up the token counts of the rows within `scope`, which is a repository or the whole run.

        Returns a list for each kind of count, with one sum for each repeated run.
        """
        parts = [self[part].figures | self.sums(part) for part in self.parts[scope]]
        parts, sums = [part for part in parts if part.keys() & {*TOKEN_COUNTS}], {}
        for name in (name for name in _ADDITIVE if parts and all(name in part for part in parts)):
            repeats = range(min(_MAX_REPEATS, max(len(part[name]) for part in parts)))
            sums[name] = [summed([nth(part[name], repeat) for part in parts]) for repeat in repeats]
        return sums

    def completed(self, key: Key) -> RowFigures:
        """Returns the figures of the row `key`, together with those that can be calculated from the table.

        A repository or the whole run gets the token sums and metric means of the rows within it. A row with a token
        count also gets tokens per query, and ratios and reductions against baselines such as grep.
        """
        figures, parts = self[key].figures | self.sums(key), [self[part].figures for part in self.parts[key]]
        for name in self.measures if parts else ():
            if name not in (*figures, *COUNTS, *FROM_TOKENS) and all(name in part for part in parts):
                total = summed([part[name][0] for part in parts])
                figures[name] = [Figure(total.value / len(parts), total.slack / len(parts), "mean")]
        for name in FROM_TOKENS if "tokens" in figures else ():
            if figure := from_tokens(name, figures["tokens"][0], figures, self.query_count(key)):
                figures.setdefault(name, [figure])
        return replace(self[key], figures=figures)


def nth(figures: list[Figure], repeat: int) -> Figure:
    return figures[min(repeat, len(figures) - 1)]


def summed(figures: Sequence[Figure]) -> Figure:
    return Figure(sum(figure.value for figure in figures), sum(figure.slack for figure in figures), "sum")


def from_tokens(measure: str, tokens: Figure, figures: Figures, queries: int) -> Figure | None:
    """Calculates `measure` from a token count: tokens per query, or a ratio or reduction against a baseline.

    The baseline's count, such as grep's, is taken from `figures`. The result is only as precise as `tokens`. Returns
    None if it cannot be calculated.
    """
    baseline = figures.get(f"{measure.rpartition('_')[0]}_tokens", [Figure(0)])[0].value
    if not (whole := queries if measure == "mean_tokens" else baseline) or tokens.value <= tokens.slack:
        return None
    shares = ((tokens.value + way * tokens.slack) / whole for way in (-1, 1))
    low, high = (1 / s if measure in RATIOS else s if measure == "mean_tokens" else 1 - s for s in shares)
    return Figure((low + high) / 2, abs(high - low) / 2, "tokens")


def lay_out(
    statements: Iterable[Statement], reference: RunFigures | None = None, repos: Sequence[str] = ()
) -> RunFigures:
    """Arranges the figures and facts read from a report as a table by repository and query.

    Rows take their names and order from `reference`, if there is one. `repos` are the names given with --repo.
    """
    table = RunFigures()
    names = RowNames(reference or RunFigures(), repos, open_ended=reference is None)
    for statement in statements:
        if (key := names.key_of(statement)) is None:
            table.foreign.append(statement)
            continue
        entry = table.entries.setdefault(key, RowFigures())
        entry.statements.append(statement)
        if statement.figure:
            entry.figures.setdefault(statement.measure, []).append(statement.figure)
    order = {key: position for position, key in enumerate((reference or table).entries)}
    table.entries = dict(sorted(table.entries.items(), key=lambda item: order.get(item[0], len(order))))
    return table


class RowNames:
    """Matches the repository and query names that a user wrote to the reference's rows.

    With `open_ended`, a name that the reference lacks makes a new row.
    """

    def __init__(self, known: RunFigures, given_repos: Sequence[str], *, open_ended: bool = False) -> None:
        self._repos = known.repos
        self._given = given_repos
        # A reference that has only a total can be compared with any rows.
        self._open_ended = open_ended or known.entries.keys() <= {Key()}
        self._queries: defaultdict[str, dict[Key, None]] = defaultdict(dict)
        self._lines: defaultdict[tuple[str, ...], dict[str, int]] = defaultdict(dict)
        self._methods = known.named("method")
        self._found: dict[str, str] = {}
        for key, entry in known.entries.items():
            if key.query:
                self._learn(key, entry.statements[0].query)
        self._listed = {key.repo for key in known.entries if key.query}

    def key_of(self, row: Statement) -> Key | None:
        repo, query = self._repo_and_query(row)
        # The same query in a second table is far likelier another repository's than a repeat.
        if self._open_ended and query and not repo and self._occurrence(row):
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
        id = row.query_id or (words(query).replace(" ", "-") if " " in query else query)
        key = Key(repo or "".join(self._repos), id)
        self._learn(key, query)
        return key

    def _repo_and_query(self, row: Statement) -> tuple[str | None, str]:
        name, query = row.repo, row.query
        if query and not name:
            name, query = self._split(query)
        if query and not name and self._given:
            # If --repo gave several names, the first table of these queries gets the first name, and so on.
            name = self._given[min(self._occurrence(row), len(self._given) - 1)]
        if row.method:
            method = find_repo(row.method, self._methods) or row.method
            name = f"{method} on {name.rpartition('/')[2]}" if name else method
        if not name:
            return "", query
        if self._listed == {""}:
            if self._found.setdefault("", name) != name:
                problem = f"{row.place}: the report has several repositories, and the reference names none."
                raise InputError(problem, "Name the reference's with --repo.")
            return "", query
        if name not in self._found:
            self._found[name] = find_repo(name, self._repos)
            if self._open_ended and not self._found[name]:
                self._repos.append(name)
                self._found[name] = name
        return self._found[name] or None, query

    def _occurrence(self, row: Statement) -> int:
        """Counts the earlier lines of a user's report that gave a figure for the same query and metric as `row`."""
        lines = self._lines[words(row.query), row.measure]
        return lines.setdefault(row.place, len(lines))

    def _split(self, cell: str) -> tuple[str, str]:
        """Splits a table cell such as `express / middleware` into repository and query; else returns `("", cell)`."""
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
