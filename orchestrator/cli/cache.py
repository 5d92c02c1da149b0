"""`samerun cache`."""

from __future__ import annotations

import sys

import typer

from orchestrator.cli import options

app = typer.Typer(rich_markup_mode=None)


@app.callback(invoke_without_command=True)
def cache(context: typer.Context, format: options.FormatOption = options.Format.text) -> None:
    """Show where the cache is and what it holds. SAMERUN_CACHE_DIR moves it, and SAMERUN_CACHE_MIB bounds it."""
    if context.invoked_subcommand is not None:
        return
    from orchestrator.cache import SECTIONS, cache_limit, cache_root, section_sizes
    from orchestrator.limits import MIB, in_mib
    from orchestrator.render.engine import render_listing
    from orchestrator.render.table import Table

    sizes = section_sizes()
    rows = [[name, f"{size / MIB:,.1f}", SECTIONS[name].holds] for name, size in sizes.items() if size]
    table = Table(
        ["folder", "MiB", "holds"], [*rows, ["total", f"{sum(sizes.values()) / MIB:,.1f}", ""]], ["MiB"]
    )
    data = {"path": str(cache_root()), "bytes": sizes, "limit_bytes": cache_limit()}
    heading = f"The cache is at `{cache_root()}`, and is kept within {in_mib(cache_limit())}."
    sys.stdout.write(render_listing(format.value, data, [heading, table]))


@app.command()
def clear() -> None:
    """Empty the cache, but for the tokenizer's vocabulary and what a run in progress is using."""
    from orchestrator.cache import cache_root, clear_cache
    from orchestrator.text import count_of

    in_use = clear_cache()
    spared = f", but for {count_of(in_use, 'entry', 'entries')} in use by a run" if in_use else ""
    sys.stdout.write(f"Cleared {cache_root()}{spared}\n")
