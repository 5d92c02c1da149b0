"""`samerun suite import`: writing a suite that reads the user's label files where they are."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from orchestrator.checkout import ask_git, origin_of, top_of, web_address
from orchestrator.commands.outputs import refuse_overwriting, write_output
from orchestrator.commands.settings import SuiteImportSettings
from orchestrator.documents import Document
from orchestrator.errors import InputError
from orchestrator.redact import public_source
from orchestrator.suites.beir import BEIR_METRICS, beir_folder_and_split, chosen_split
from orchestrator.suites.data_files import FORMATS, format_of, read_data_file
from orchestrator.suites.guess import Guess, Imported, guess_mapping
from orchestrator.suites.load import suite_in
from orchestrator.suites.model import Suite
from orchestrator.suites.places import parse_place
from orchestrator.suites.records import find_files
from orchestrator.suites.writing import path_from_folder, suite_text


def _files_named(names: Sequence[str | os.PathLike[str]]) -> list[Path]:
    """The data files that the arguments name. Folders are listed, and patterns expanded since Windows shells do not."""
    paths = []
    for name in map(Path, names):
        if name.is_dir():
            found = [path for path in find_files("*", name) if format_of(path)]
        else:
            found = find_files(str(name), Path())
        if not found:
            raise InputError(f"{name}: names no data file.", f"Give files that end in {', '.join(FORMATS)}.")
        paths += found
    return list(dict.fromkeys(paths))


def _default_name(paths: Sequence[Path]) -> str:
    name = paths[0].name.partition(".")[0] if len(paths) == 1 else paths[0].resolve().parent.name
    return re.sub(r"[^\w-]+", "-", name).strip("-") or "imported"


def _load(data: dict[str, Any], out: Path) -> tuple[Suite, tuple[str, ...]]:
    file = suite_in(Document(out, b"", "", data), "")
    return file.suite, file.warnings


def _own_repository(data: dict[str, Any], out: Path) -> dict[str, str] | None:
    """The current git repository as an item of a suite's `repositories`, pinned at HEAD.

    None unless most of the files named by the labels of `data`, the draft suite, are in it.
    """
    top = top_of(Path.cwd())
    commit = top and ask_git(top, "rev-parse", "--verify", "HEAD")
    if top is None or not commit:
        return None
    url = public_source(web_address(origin_of(top)) or "") or path_from_folder(top, out.parent)
    repository = {"id": top.name, "url": url, "commit": commit}
    try:
        suite, _ = _load({**data, "repositories": [repository]}, out)
    except InputError:
        return None
    paths = [parse_place(hit).path for query in suite.repositories[0].queries for hit in query.places]
    return repository if 2 * sum(os.path.isfile(top / path) for path in paths) > len(paths) else None


def _add_repositories(guess: Guess, data: dict[str, Any], out: Path) -> None:
    if own := _own_repository(data, out):
        data["repositories"] = [own]
        guess.notes.append("The files name no repository, so the suite pins this one at its current commit.")
    else:
        guess.gaps.append(
            "the repositories, since no field holds a URL or OWNER/NAME. "
            "Add [[repositories]] with `id`, `url` and `commit`, or import the file that lists them too."
        )


def _note_meaning_of_labels(guess: Guess, suite: Suite) -> None:
    queries = [query for repository in suite.repositories for query in repository.queries]
    if any(len(query.expected_hits) > 1 for query in queries):
        guess.notes.append(
            "The files cannot show whether a query's labels are alternatives. `expected_hits` takes them so: "
            "finding any one is a full score. If each should be found, rename that key to `relevant`."
        )
    elif any(len(query.relevant) > 1 for query in queries):
        guess.notes.append(
            "`relevant` asks for each of a query's labels to be found. "
            "If they are alternatives, rename that key to `expected_hits`."
        )


def _output_path(settings: SuiteImportSettings, paths: Sequence[Path]) -> Path:
    default = settings.project.root / "suites" / f"{_default_name(paths)}.toml"
    out = Path(settings.out or os.path.relpath(default))
    refuse_overwriting([out], paths)
    if settings.out is None and out.exists():
        raise InputError(f"{out}: exists already.", "Choose a file with --out, which may also be that one.")
    return out


def _guess_for_files(paths: Sequence[Path], folder: Path) -> Guess:
    files = {path_from_folder(path, folder): read_data_file(path) for path in paths}
    return guess_mapping(files, folder)


def _guess_for_beir(beir_folder: Path, split: str | None, folder: Path) -> Guess:
    keys = {"folder": path_from_folder(beir_folder, folder), "split": chosen_split(beir_folder, split)}
    return Guess({"metrics": BEIR_METRICS, "beir": keys}, is_known_format=True)


def import_suite(settings: SuiteImportSettings) -> Imported:
    """Writes a suite that reads the user's label files. What cannot be guessed is left for the user to fill in."""
    beir = beir_folder_and_split(Path(settings.files[0])) if len(settings.files) == 1 else None
    paths = _files_named([beir[0]] if beir else settings.files)
    out = _output_path(settings, paths)
    # Create the folder first: the suite's paths are relative to it, and `suites/..` resolves only if it exists.
    out.parent.mkdir(parents=True, exist_ok=True)
    guess = _guess_for_beir(*beir, out.parent) if beir else _guess_for_files(paths, out.parent)
    only = {"only": list(settings.only)} if settings.only else {}
    data = {"suite_id": out.stem, "suite_version": 1, **only, **guess.data}
    if not beir and "repositories_from" not in data:
        _add_repositories(guess, data, out)
    write_output(out, suite_text(data, out), settings.progress)
    imported = Imported(str(out), data, guess.gaps, guess.notes)
    if beir or ("text" in data["queries_from"] and data.keys() & {"repositories", "repositories_from"}):
        try:
            imported.suite, warnings = _load(data, out)
        except InputError as error:
            imported.error = str(error)
        else:
            guess.notes += warnings
            if not guess.is_known_format:
                _note_meaning_of_labels(guess, imported.suite)
    return imported
