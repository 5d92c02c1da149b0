"""Matches the names that people write to the names in the reference."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache


@lru_cache(maxsize=4096)
def words(text: str) -> str:
    """`text` without case, markup or punctuation, so that `Error_Exception` equals `error exception`."""
    return " ".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", text).casefold()))


def find_repo(name: str, repos: Iterable[str]) -> str:
    """Finds the repository in `repos` that a user means by `name`: its id, its URL, or the part after the slash.

    Returns "" unless exactly one fits.
    """
    repos = list(repos)
    if name in repos:
        return name
    wanted = words(re.sub(r"^(?:\w+://)?(?:[\w-]+\.)+\w+/(?=.+/)|\.git/?$|^local/", "", name))
    matches = [repo for repo in repos if words(repo) == wanted]
    matches = matches or [repo for repo in repos if words(repo.rpartition("/")[2]) == wanted]
    matches = matches or [repo for repo in repos if words(repo) == words(name.rpartition("/")[2])]
    return only(matches)


def mentioned_repos(text: str, repos: Iterable[str]) -> list[str]:
    """Those of `repos` that `text` mentions, either in full (`expressjs/express`) or by name alone (`express`)."""
    padded, repos = f" {words(text)} ", list(repos)
    in_full = [repo for repo in repos if f" {words(repo)} " in padded]
    for repo in in_full:
        padded = padded.replace(f" {words(repo)} ", " ")
    return in_full + [
        repo for repo in repos if f" {words(repo.rpartition('/')[2])} " in padded and repo not in in_full
    ]


def only(names: Iterable[str]) -> str:
    """The single item of `names`, or "" if there are several or none."""
    first, *others = [*names] or [""]
    return "" if others else first
