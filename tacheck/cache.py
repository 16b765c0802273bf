"""What is worth keeping between runs: the parse tables and the compiled kernel. Nothing about any model."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path


def cache_file(name: str) -> Path | None:
    """None where there is no folder to keep it in, as in a read-only home: then every run rebuilds it."""
    try:
        return user_cache_path("tacheck", appauthor=False, ensure_exists=True) / name
    except OSError:
        return None


def read_cached(name: str) -> bytes | None:
    """A file starts with the hash of the rest: running a damaged one could do anything."""
    with suppress(OSError):
        data = file.read_bytes() if (file := cache_file(name)) else b""
        if data[:32] == hashlib.sha256(data[32:]).digest():
            return data[32:]
    return None


def write_cached(name: str, data: bytes) -> None:
    if file := cache_file(name):
        with suppress(OSError):
            partial = file.with_suffix(f".{os.getpid()}")
            partial.write_bytes(hashlib.sha256(data).digest() + data)
            partial.replace(file)
