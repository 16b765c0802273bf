"""What is worth keeping between runs: the parse tables and the compiled kernel. Nothing about any model."""

from pathlib import Path

from platformdirs import user_cache_path


def cache_file(name: str) -> Path | None:
    """None where there is no folder to keep it in, as in a read-only home: then every run rebuilds it."""
    try:
        return user_cache_path("tacheck", appauthor=False, ensure_exists=True) / name
    except OSError:
        return None
