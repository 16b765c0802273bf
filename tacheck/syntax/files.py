"""Reads the user's files."""

from pathlib import Path

from tacheck.errors import InvalidError, Source, Span
from tacheck.limits import Limit


def read_bytes(path: Path, name: str) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(Limit.FILE_SIZE.most + 1)
    except OSError as error:
        raise InvalidError(f"cannot read it: {error.strerror}", file=name) from None
    Limit.FILE_SIZE.enforce(len(data), None, name)
    return data


def decode(data: bytes, name: str) -> Source:
    try:
        return text_source(data.decode("utf-8-sig"), name)
    except UnicodeDecodeError as error:
        readable = text_source(error.object[: error.start].decode(), name)
        raise InvalidError(
            f"this is not UTF-8 text (byte 0x{error.object[error.start]:02x})",
            Span(readable, len(readable.text), len(readable.text)),
            hint="save the file as UTF-8",
        ) from None


def text_source(text: str, name: str) -> Source:
    return Source(name, text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n"))
