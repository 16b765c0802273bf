"""Reads the user's files."""

from pathlib import Path

from tacheck.base.errors import InvalidError, Source
from tacheck.base.limits import Limit


def read_bytes(path: Path, name: str) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(Limit.FILE_SIZE.most + 1)
    except OSError as error:
        raise InvalidError(f"cannot read it: {error.strerror}", file=name) from None
    Limit.FILE_SIZE.enforce(len(data), None, name)
    return data


def decode(data: bytes, name: str) -> Source:
    """Bytes that are not UTF-8 do no harm in a comment. Anywhere else the parser refuses what replaces them."""
    return text_source(data.decode(errors="replace"), name)


def text_source(text: str, name: str) -> Source:
    return Source(name, text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n"))
