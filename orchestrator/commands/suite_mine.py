"""`samerun suite mine`: writing a suite from the history of git repositories."""

from __future__ import annotations

import os
import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from orchestrator.cache import scratch_folder
from orchestrator.checkout import GitFailed, ask_git, published_address, run_git, top_of, web_address
from orchestrator.commands.outputs import write_output
from orchestrator.commands.settings import SuiteMineSettings
from orchestrator.compare.power import FEWEST_FOR_SIGNIFICANCE
from orchestrator.corpus.git import as_the_user_reaches
from orchestrator.errors import InputError
from orchestrator.redact import without_credentials
from orchestrator.suites.fields import GITHUB_NAME
from orchestrator.suites.mining.history import History
from orchestrator.suites.mining.miner import MinedRepository, mine_history
from orchestrator.suites.mining.suite import MinedSuite, NamedRepository, suite_id_for, suite_keys
from orchestrator.suites.writing import path_from_folder, suite_text
from orchestrator.text import count_of, numbered

_REPOSITORIES_AT_ONCE = 4


@dataclass(frozen=True)
class _Source:
    """A repository as the user named it. `location` is a folder on this machine, or a URL."""

    location: Path | str
    revision: str

    @property
    def id(self) -> str:
        if isinstance(self.location, Path):
            return self.location.name.removesuffix(".git") or self.location.parent.name
        names = re.split("[/:]", self.shown.partition("?")[0].rstrip("/").removesuffix(".git").rstrip("/"))
        return "/".join(names[-2:]) if web_address(self.location) else names[-1]

    @property
    def shown(self) -> str:
        return without_credentials(str(self.location))


def _local_repository(folder: Path) -> Path:
    if top := top_of(folder):
        return top
    try:
        return Path(run_git(folder, "rev-parse", "--absolute-git-dir")).resolve()
    except GitFailed as error:
        raise InputError(
            f"{folder}: cannot be read as a git repository ({error.reason}).", "Name a clone, or its URL."
        ) from error


def _parse_source(text: str) -> _Source:
    name, _, revision = text.rpartition("@")
    # In `git@host:path` and `https://user@host/path`, the @ starts no revision.
    is_login = ":" in revision or re.fullmatch(r"[\w+]+://[^/]*", name)
    if not name or is_login or os.path.isdir(text):
        name, revision = text, ""
    if os.path.isdir(folder := os.path.expanduser(name)):
        location: Path | str = _local_repository(Path(folder))
    elif GITHUB_NAME.fullmatch(name):
        location = f"https://github.com/{name.removesuffix('.git')}.git"
    elif ":" in name:
        location = name
    else:
        raise InputError(f"{name}: is no folder.", "Name a clone, a git URL, or OWNER/NAME on GitHub.")
    return _Source(location, revision or "HEAD")


def _read_history(source: _Source, clone: Path) -> History:
    """Makes a bare clone of the repository to read its history from.

    Even a folder is cloned, so that its settings, attributes and replaced commits cannot change the suite.
    """
    is_local = isinstance(source.location, Path)
    address = source.location if is_local else as_the_user_reaches(str(source.location))
    branches = ["--single-branch"] if source.revision == "HEAD" else []
    run_git(Path(), "clone", "--quiet", "--bare", "--shared", "--template=", *branches, "--", address, clone)
    where = ["-C", source.location] if is_local else ["--git-dir", clone]
    head = ask_git(
        Path(), *where, "rev-parse", "--verify", "--end-of-options", f"{source.revision}^{{commit}}"
    )
    if not head:
        raise InputError(
            f"{source.shown}: has no commit `{source.revision}`.",
            "Name a repository with a history, and after @ one of its branches, tags or commits.",
        )
    return History(clone, head)


def _refuse_short_history(source: _Source, history: History, mined: MinedRepository, wanted: int) -> None:
    found = len(mined.queries)
    gives = f"gives {count_of(found, 'query', 'queries')} of the {wanted} asked for"
    if found < wanted and history.is_shallow:
        raise InputError(
            f"{source.shown}: is a shallow clone, whose history {gives}.",
            "Run `git fetch --unshallow` there, or name the repository by its URL.",
        )
    if found < min(wanted, FEWEST_FOR_SIGNIFICANCE):
        reasons = "; ".join(f"{reason.value} ({count})" for reason, count in mined.dropped.most_common())
        raise InputError(
            f"{source.shown}: its history of {count_of(len(history.main_line()), 'commit')} is too short: "
            f"it {gives}." + (f" Commits left out: {reasons}." if reasons else ""),
            "Mine a repository with a longer history. It need not be your tool's own.",
        )


def _mine(source: _Source, wanted: int) -> MinedRepository:
    with scratch_folder() as scratch:
        try:
            history = _read_history(source, scratch / "clone")
            mined = mine_history(history, wanted)
        except GitFailed as error:
            raise InputError(
                f"{source.shown}: its history cannot be read ({error.reason}).",
                "Check that `git clone` works for it. For a partial clone, give the URL instead.",
            ) from error
        _refuse_short_history(source, history, mined, wanted)
    return mined


def _url_in_suite(source: _Source, pin: str, out: Path) -> str:
    if isinstance(source.location, Path):
        return published_address(source.location, pin) or path_from_folder(source.location, out.parent)
    return source.shown


def _distinct_ids(sources: list[_Source]) -> list[str]:
    for location, count in Counter(source.shown for source in sources).items():
        if count > 1:
            raise InputError(f"{location}: is named more than once.", "Name each repository once.")
    return numbered(source.id for source in sources)


def _output_path(settings: SuiteMineSettings, ids: list[str]) -> Path:
    if settings.out is None:
        out = Path(os.path.relpath(settings.project.root / "suites" / f"{suite_id_for(ids)}.toml"))
        if out.exists():
            raise InputError(
                f"{out}: exists already.", "Choose a file with --out, which may also be that one."
            )
        return out
    out = Path(settings.out)
    if out.suffix.lower() not in (".toml", ".json") or out.is_dir():
        raise InputError(f"{out}: cannot be a suite.", "Give --out a file that ends in .toml or .json.")
    return out


def mine_suite(settings: SuiteMineSettings) -> MinedSuite:
    """Writes a suite of queries made from the repositories' commits. If any repository fails, nothing is written."""
    sources = list(map(_parse_source, settings.repositories))
    ids = _distinct_ids(sources)
    out = _output_path(settings, ids)

    def mine(name: str, source: _Source) -> NamedRepository:
        settings.progress(name, "reading its history")
        mined = _mine(source, settings.queries)
        return NamedRepository(name, _url_in_suite(source, mined.pin, out), mined)

    with ThreadPoolExecutor(_REPOSITORIES_AT_ONCE) as pool:
        repositories = list(pool.map(mine, ids, sources))
    write_output(out, suite_text(suite_keys(repositories), out), settings.progress)
    return MinedSuite(str(out), settings.queries, repositories)
