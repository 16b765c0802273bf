"""What all Graphviz pictures share: labels in which users' text stays text, and the way from DOT to a file's bytes."""

from __future__ import annotations

import re
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator
from html import escape
from typing import TYPE_CHECKING, NamedTuple

from tacheck.errors import UnsupportedError
from tacheck.render.lettering import FONT, GREY, INK, printable, wrapped

if TYPE_CHECKING:
    from graphviz import Digraph

_TABLE = '<table border="0" cellspacing="0" cellpadding="{}">{}</table>'
# In a process of its own, so that Ctrl-C ends a long layout and a crash in Graphviz is only a message.
_PYGRAPHVIZ = """
import sys, pygraphviz
graph = pygraphviz.AGraph(string=sys.stdin.buffer.read().decode())
sys.stdout.buffer.write(graph.draw(format=sys.argv[1], prog="dot"))
"""


class NoGraphviz(UnsupportedError):
    """Neither `dot` nor pygraphviz could draw the picture."""


class Row(NamedTuple):
    """One line of a label."""

    text: str
    colour: str = INK
    size: int = 11
    bold: bool = False


def label(rows: Iterable[Row], align: str = "left", padding: int = 0, margin: int = 0) -> str:
    """An HTML-like label, or an empty one. `padding` goes around each line, and `margin` around them all."""
    cells = "".join(f'<tr><td align="{align}">{_formatted(row)}</td></tr>' for row in rows if row.text.strip())
    if cells and margin:
        cells = f'<tr><td cellpadding="{margin}">{_TABLE.format(padding, cells)}</td></tr>'
    return f"<{_TABLE.format(padding, cells)}>" if cells else ""


def _formatted(row: Row) -> str:
    """Graphviz expands `\\N` and its like even here, and its parser trips over a bare `]`."""
    text = escape(printable(row.text), quote=False).replace("\\", "\\\\").replace("]", "&#93;")
    return f'<font color="{row.colour}" point-size="{row.size}">{f"<b>{text}</b>" if row.bold else text}</font>'


def digraph(title: str, notes: Iterable[str], **attributes: str) -> Digraph:
    """An empty picture with its heading."""
    from graphviz import Digraph

    rows = [Row(line, size=17, bold=True) for line in wrapped(title, 70, 3)]
    rows += [Row(line, GREY, 12) for note in notes for line in wrapped(note, 120, 4)]
    heading = {"label": label(rows, padding=1, margin=8), "labelloc": "t", "labeljust": "l"}
    return Digraph(
        "tacheck",
        graph_attr={"bgcolor": "white", "fontname": FONT, "pad": "0.25", **heading, **attributes},
        node_attr={"fontname": FONT, "fontsize": "11", "color": GREY},
        edge_attr={"fontname": FONT, "fontsize": "11", "color": GREY, "arrowsize": "0.8"},
    )


def _commands(format_: str) -> Iterator[tuple[str, list[str]]]:
    if dot := shutil.which("dot"):
        yield "dot", [dot, f"-T{format_}"]
    yield "pygraphviz", [sys.executable, "-P", "-c", _PYGRAPHVIZ, format_]


def rendered(source: str, format_: str) -> bytes:
    """The picture as svg, png or pdf."""
    failures = []
    for name, command in _commands(format_):
        try:
            done = subprocess.run(command, input=source.encode(), capture_output=True, check=False)
        except OSError as error:
            failures.append(f"{name}: {error.strerror}")
            continue
        if done.returncode == 0 and done.stdout:
            return _tidied(done.stdout) if format_ == "svg" else done.stdout
        said = done.stderr.decode(errors="replace").strip().splitlines() or [f"exit status {done.returncode}"]
        failures.append(f"{name}: {said[-1]}")
    hint = "install Graphviz (`apt install graphviz` or `brew install graphviz`), so that `dot` is on PATH"
    raise NoGraphviz(f"Graphviz could not draw the picture ({'; '.join(failures)})", hint=hint)


def _tidied(svg: bytes) -> bytes:
    """Graphviz rounds its background inwards, which leaves a clear fringe. And a viewer need not fetch its DTD."""
    start = svg.find(b"<svg")
    return re.sub(rb"(<svg[^>]*>)", rb'\1\n<rect width="100%" height="100%" fill="white"/>', svg[start:], count=1)
