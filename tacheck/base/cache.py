"""What is worth keeping between runs: parse tables, parsed texts and machine code, each named by what it is made from.

An entry starts with the hash of the rest, and counts as missing unless that fits. So it is written in place: neither a
full disk nor a second writer can make a reader use part of one, and a killed run leaves no temporary file.
"""

import os
import sys
import time
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path

from tacheck.base.data import PREBUILT

MOST_BYTES, MOST_ENTRIES = 128 << 20, 1000
# Listing the folder is slow. So one eviction frees this share of both limits, and the next comes when that is used up.
_SLACK = 1 / 8
_room = 0.0  # the share that this process may still write before it evicts again
_OF_ONE_MODEL = ("module-", "text-")  # how the names of such entries begin
# Kernels and parse tables serve every model, and take seconds to make. They count as used this many nanoseconds later.
_GRACE = 7 * 86_400 * 10**9
_keeps_models = True


def keep_no_more_models() -> None:
    """For a process that makes thousands, each to be used once. They would push out those that the user works on."""
    global _keeps_models
    _keeps_models = False


def fingerprint(*parts: str | bytes | Path) -> str:
    """Of the parts in this order. A path stands for the file's content."""
    digest = blake2b(digest_size=16)
    for part in parts:
        data = part.read_bytes() if isinstance(part, Path) else part
        data = data.encode(errors="surrogatepass") if isinstance(data, str) else data
        digest.update(b"%d:" % len(data))
        digest.update(data)
    return digest.hexdigest()


def _checksum(data: bytes) -> bytes:
    return fingerprint(data).encode()


def _folder() -> Path:
    """Not from platformdirs, whose import took 4% of a small check."""
    usual = {"win32": "~/AppData/Local", "darwin": "~/Library/Caches"}.get(sys.platform, "~/.cache")
    chosen = os.environ.get("XDG_CACHE_HOME", "")
    return Path(chosen if os.path.isabs(chosen) else os.path.expanduser(usual), "tacheck")


def read_cached(name: str) -> bytes | None:
    file = _folder() / name
    if (data := _read(file)) is None:
        return _read(PREBUILT / name)
    with suppress(OSError):  # most file systems do not note every read by themselves
        os.utime(file, ns=(time.time_ns(), file.stat().st_mtime_ns))
    return data


def _read(file: Path) -> bytes | None:
    with suppress(OSError):
        data = file.read_bytes()
        if data[:32] == _checksum(data[32:]):
            return data[32:]
    return None


def write_cached(name: str, data: bytes) -> None:
    """Keeps nothing where it cannot write, as in a read-only home: then every run rebuilds the entry."""
    global _room
    share = max((32 + len(data)) / MOST_BYTES, 1 / MOST_ENTRIES)
    if share > _SLACK or (name.startswith(_OF_ONE_MODEL) and not _keeps_models):
        return
    folder = _folder()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # it holds code, and tells of the user's models
        if share > _room:
            _evict(folder)
            _room = _SLACK
        _room -= share
        (folder / name).write_bytes(_checksum(data) + data)
    except OSError:
        with suppress(OSError):
            (folder / name).unlink()


def _evict(folder: Path) -> None:
    """Delete the entries that have gone unused for longest, until the slack is free."""
    entries = []
    for entry in os.scandir(folder):
        with suppress(OSError):  # another run has just evicted it
            status = entry.stat()
            grace = 0 if entry.name.startswith(_OF_ONE_MODEL) else _GRACE
            entries.append((max(status.st_atime_ns, status.st_mtime_ns) + grace, status.st_size, entry.path))
    total = 0
    for count, (_, size, path) in enumerate(sorted(entries, reverse=True), 1):
        total += size
        if max(total / MOST_BYTES, count / MOST_ENTRIES) > 1 - _SLACK:
            with suppress(OSError):
                os.unlink(path)
