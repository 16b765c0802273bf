"""Writes to stdout and stderr. Users' text stays text: it is never read as markup, and cannot steer the terminal."""

from __future__ import annotations

import errno
import io
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TextIO

from tacheck.base.errors import Located
from tacheck.native.budget import Progress
from tacheck.render.text import Line, message_lines, plain

_CONTROL = "[\x00-\x08\x0a-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"
_QUIET_SECONDS = 0.5


class OutputError(Exception):
    """Stdout or stderr takes no more. Not an OSError, so that nothing mistakes it for trouble with a file."""

    def __init__(self, cause: OSError):
        super().__init__(cause.strerror)
        self.reader_left = cause.errno in (errno.EPIPE, errno.EINVAL)  # the second is how Windows says it


class _Output(io.RawIOBase):
    def __init__(self, descriptor: int):
        self._raw = open(descriptor, "wb", buffering=0, closefd=False)  # noqa: SIM115 (it knows a Windows console)

    def fileno(self) -> int:
        return self._raw.fileno()

    def isatty(self) -> bool:
        return self._raw.isatty()

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        try:
            return self._raw.write(data)
        except OSError as error:
            raise OutputError(error) from None


def _encoding(stream: TextIO | None) -> str:
    """Pipes and files get UTF-8 on every system. Windows would give them a code page that lacks most signs."""
    has_a_choice = stream and (os.environ.get("PYTHONIOENCODING") or (stream.isatty() and sys.platform != "win32"))
    return stream.encoding if stream and has_a_choice else "utf-8"


def open_streams() -> None:
    """From here on all three streams exist, and a failed write to one raises OutputError, whoever makes it.

    The null device takes the descriptor of a closed stream, before a file can. So a closed stdin is empty, a closed
    stderr drops what it gets, and a closed stdout, being opened for reading, still refuses it.
    """
    for stream, access in ((sys.stdin, os.O_RDONLY), (sys.stdout, os.O_RDONLY), (sys.stderr, os.O_WRONLY)):
        if stream is None:
            os.open(os.devnull, access)  # gets the lowest free descriptor
    sys.stdin = open(0, encoding=_encoding(sys.stdin), errors="replace", closefd=False)  # noqa: SIM115
    sys.stdout, sys.stderr = (
        io.TextIOWrapper(io.BufferedWriter(_Output(number)), _encoding(own), "backslashreplace", "\n", number == 2)
        for number, own in ((1, sys.stdout), (2, sys.stderr))
    )


def _is_terminal(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def _harmless(text: str) -> str:
    return text if text.isprintable() else re.sub(_CONTROL, "\ufffd", text)


def show(lines: Iterable[Line], stream: TextIO | None = None) -> None:
    stream = stream or sys.stdout
    cleaned = ([(_harmless(text), style) for text, style in line] for line in lines)
    if _is_terminal(stream) and not os.environ.get("NO_COLOR"):
        from rich.console import Console  # slow to import, so only for a terminal
        from rich.text import Text

        console = Console(file=stream, soft_wrap=True)
        for pieces in cleaned:
            text = Text.assemble(*pieces)
            text.rstrip()
            console.print(text)
    else:
        stream.writelines("".join(text for text, _ in pieces).rstrip() + "\n" for pieces in cleaned)
    stream.flush()


def tell(text: str) -> None:
    show([plain(text)], sys.stderr)


def complain(*messages: Located) -> None:
    for message in messages:
        show(message_lines(message), sys.stderr)


def show_json(document: object) -> None:
    import json

    sys.stdout.write(json.dumps(document) + "\n")
    sys.stdout.flush()


@contextmanager
def progress_line() -> Iterator[Callable[[Progress], None] | None]:
    """One line that rewrites itself on a terminal, and is gone afterwards."""
    if not _is_terminal(sys.stderr):
        yield None
        return
    shown = 0  # columns. Blanks wipe them, since an older Windows console takes no escape codes.

    def update(progress: Progress) -> None:
        nonlocal shown
        states, seconds, memory, note = progress
        if seconds >= _QUIET_SECONDS:
            figures = f"{states:,} states, {states / seconds:,.0f} a second, {memory / 2**20:,.0f} MB"
            text = "; ".join(filter(None, [note, figures if states or not note else ""]))  # random runs have no states
            with suppress(OSError):  # Windows takes its null device for a terminal, but knows no size
                text = text.ljust(shown)[: (os.get_terminal_size(sys.stderr.fileno()).columns or 80) - 1]
                shown = sys.stderr.write(f"\r{text}") - 1
                sys.stderr.flush()

    try:
        yield update
    finally:
        if shown:
            sys.stderr.write(f"\r{' ' * shown}\r")
            sys.stderr.flush()
