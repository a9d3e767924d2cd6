"""Commands that show or clear the cache."""

import typer

from gaitid.cli.options import app
from gaitid.cli.terminal import say

cache = typer.Typer(help="Show or clear the cache.", rich_markup_mode=None)
app.add_typer(cache, name="cache")


@cache.command()
def info() -> None:
    """Show where the cache is, and its size."""
    from gaitid.pipeline.cache import CACHE_NAMES, cache_folder, entries, size_limit

    say(f"Folder: {cache_folder()}")
    for name in CACHE_NAMES:
        sizes = [size for _, size, _ in entries(name)]
        say(
            f"{name.removeprefix('gaitid-').capitalize()}: {len(sizes):,} entries, "
            f"{sum(sizes) / 1e6:,.1f} MB"
        )
    say(f"Limit: {size_limit() / 1e9:g} GB (set GAITID_CACHE_GB to change it)")


@cache.command()
def clear() -> None:
    """Remove every cached walk, feature and network."""
    from gaitid.pipeline.cache import cache_folder, clear_cache

    clear_cache()
    say(f"Cleared the cache in {cache_folder()}")
