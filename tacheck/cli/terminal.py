"""Writes to stdout and stderr. Users' text stays text: it is never read as markup, and cannot steer the terminal."""

from __future__ import annotations

import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TextIO

from tacheck.engines.budget import Progress
from tacheck.errors import Located
from tacheck.render.text import Line, message_lines, plain

_CONTROL = re.compile("[\x00-\x08\x0a-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_QUIET_SECONDS = 0.5


def _is_terminal(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def show(lines: Iterable[Line], stream: TextIO | None = None) -> None:
    stream = stream or sys.stdout
    cleaned = ([(_CONTROL.sub("\ufffd", text), style) for text, style in line] for line in lines)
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
    sys.stdout.write(json.dumps(document) + "\n")
    sys.stdout.flush()


@contextmanager
def progress_line() -> Iterator[Callable[[Progress], None] | None]:
    """One line that rewrites itself on a terminal, and is gone afterwards."""
    if not _is_terminal(sys.stderr):
        yield None
        return
    shown = False

    def update(progress: Progress) -> None:
        nonlocal shown
        states, seconds, memory = progress
        if seconds >= _QUIET_SECONDS:
            shown = True
            sys.stderr.write(f"\r{states:,} states, {states / seconds:,.0f} a second, {memory / 2**20:,.0f} MB\x1b[K")
            sys.stderr.flush()

    try:
        yield update
    finally:
        if shown:
            sys.stderr.write("\r\x1b[K")
            sys.stderr.flush()
