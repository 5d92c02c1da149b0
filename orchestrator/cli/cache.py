"""`samerun cache`."""

from __future__ import annotations

import sys
from pathlib import Path

import typer

from orchestrator.cli import options

app = typer.Typer(rich_markup_mode=None)

# The folder may be one that the user named, so `clear` removes only what samerun puts there.
_SECTIONS = {
    "store": "corpora and packages as targets get them, and tools' own caches",
    "git": "fetched commits",
    "releases": "downloaded archives",
    "wheels": "wheels built from checkouts",
    "parcels": "which pin gave which corpus",
    "resolutions": "resolved package versions",
    "packages": "which packages each platform gets",
    "experiments": "results of experiments",
    "tokens": "token counts of corpus files",
    "grep": "grep baselines",
    "scratch": "work in progress",
}


def _size(folder: Path) -> int:
    return sum(path.lstat().st_size for path in folder.rglob("*") if not path.is_dir())


@app.callback(invoke_without_command=True)
def cache(context: typer.Context, format: options.FormatOption = options.Format.text) -> None:
    """Show where the cache is and what it holds. SAMERUN_CACHE_DIR moves it."""
    if context.invoked_subcommand is not None:
        return
    from orchestrator.cache import cache_root
    from orchestrator.limits import MIB
    from orchestrator.render.engine import render_listing
    from orchestrator.render.table import Table

    sizes = {name: _size(cache_root() / name) for name in _SECTIONS}
    rows = [[name, f"{size / MIB:,.1f}", _SECTIONS[name]] for name, size in sizes.items() if size]
    table = Table(
        ["folder", "MiB", "holds"], [*rows, ["total", f"{sum(sizes.values()) / MIB:,.1f}", ""]], ["MiB"]
    )
    data = {"path": str(cache_root()), "bytes": sizes}
    sys.stdout.write(render_listing(format.value, data, [f"The cache is at `{cache_root()}`.", table]))


@app.command()
def clear() -> None:
    """Empty the cache, but for the tokenizer's vocabulary. Do it while no run is going on."""
    from orchestrator.cache import cache_root
    from orchestrator.worker.tree import remove_tree

    for name in _SECTIONS:
        remove_tree(cache_root() / name)
    sys.stdout.write(f"Cleared {cache_root()}\n")
