"""What is worth keeping between runs: the parse tables and the compiled kernel. Nothing about any model.

An entry starts with the hash of the rest, and counts as missing unless that fits. So it is written in place: neither a
full disk nor a second writer can make a reader use part of one, and a killed run leaves no temporary file.
"""

import hashlib
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path


def _file(name: str) -> Path:
    return user_cache_path("tacheck", appauthor=False, ensure_exists=True) / name


def read_cached(name: str) -> bytes | None:
    with suppress(OSError):
        data = _file(name).read_bytes()
        if data[:32] == hashlib.sha256(data[32:]).digest():
            return data[32:]
    return None


def write_cached(name: str, data: bytes) -> None:
    """Keeps nothing where it cannot write, as in a read-only home: then every run rebuilds the entry."""
    try:
        _file(name).write_bytes(hashlib.sha256(data).digest() + data)
    except OSError:
        with suppress(OSError):
            _file(name).unlink()
