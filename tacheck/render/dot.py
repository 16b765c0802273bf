"""What all Graphviz pictures share: labels in which users' text stays text, and the way from DOT to a file's bytes."""

from __future__ import annotations

import re
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from typing import TYPE_CHECKING, NamedTuple

from tacheck.base.errors import UnsupportedError
from tacheck.render.lettering import FONT, GREY, INK, printable, wrapped

if TYPE_CHECKING:
    from graphviz import Digraph

_RULE = "#bbbbbb"
_TABLE = '<table border="0" cellspacing="0" cellpadding="{}">{}</table>'
# In a process of its own, so that Ctrl-C ends a long layout and a crash in Graphviz is only a message.
_PYGRAPHVIZ = """
import sys, pygraphviz
for source in sys.stdin.buffer.read().decode().split("\\n// next\\n"):
    sys.stdout.buffer.write(pygraphviz.AGraph(string=source).draw(format=sys.argv[1], prog="dot"))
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
    # On a machine without fonts Graphviz takes all lines to be equally high, so large ones claim their room.
    cells = "".join(
        f'<tr><td align="{align}" height="{max(1, 3 * row.size - 26)}">{_formatted(row)}</td></tr>'
        for row in rows
        if row.text.strip()
    )
    if cells and margin:
        cells = f'<tr><td cellpadding="{margin}">{_TABLE.format(padding, cells)}</td></tr>'
    return f"<{_TABLE.format(padding, cells)}>" if cells else ""


def stacked(labels: Iterable[Iterable[Row]], margin: int) -> str:
    """One label of several, with a rule between each and the next."""
    tables = (label(rows, padding=1)[1:-1] for rows in labels)
    cells = "<hr/>".join(f'<tr><td align="left" cellpadding="2">{table}</td></tr>' for table in tables)
    inner = f'<table border="0" cellspacing="0" color="{_RULE}">{cells}</table>'
    return f"<{_TABLE.format(margin, f'<tr><td>{inner}</td></tr>')}>"


def _formatted(row: Row) -> str:
    """Graphviz expands `\\N` and its like even here, and its parser trips over a bare `]`."""
    text = escape(printable(row.text), quote=False).replace("\\", "\\\\").replace("]", "&#93;")
    return f'<font color="{row.colour}" point-size="{row.size}">{f"<b>{text}</b>" if row.bold else text}</font>'


def digraph(title: str, notes: Iterable[str], key: Sequence[Row] = (), /, **attributes: str) -> Digraph:
    """An empty picture with its heading."""
    from graphviz import Digraph

    rows = [Row(line, size=17, bold=True) for line in wrapped(title, 70, 3)]
    rows += [Row(line, GREY, 12) for note in notes for line in wrapped(note, 120, 4)]
    text = label(rows, padding=1, margin=8)
    if key:
        words = "&#160;&#160;&#160;&#160;".join(map(_formatted, key))
        text = text.replace("</table>", f'<tr><td align="left">{words}</td></tr></table>', 1)
    heading = {"label": text, "labelloc": "t", "labeljust": "l"}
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
    return _tidied(_drawn(source, format_)) if format_ == "svg" else _drawn(source, format_)


def rendered_each(sources: Sequence[str]) -> list[bytes]:
    """Several pictures as SVG, from one start of Graphviz."""
    return re.findall(rb"<svg.*?</svg>", _drawn("\n// next\n".join(sources), "svg"), re.DOTALL)


def _drawn(source: str, format_: str) -> bytes:
    failures = []
    for name, command in _commands(format_):
        try:
            done = subprocess.run(command, input=source.encode(), capture_output=True, check=False)
        except OSError as error:
            failures.append(f"{name}: {error.strerror}")
            continue
        if done.returncode == 0 and done.stdout:
            return done.stdout
        said = done.stderr.decode(errors="replace").strip().splitlines() or [f"exit status {done.returncode}"]
        failures.append(f"{name}: {said[-1]}")
    hint = "install Graphviz (`apt install graphviz`, or with `brew` or `winget`), so that `dot` is on PATH"
    raise NoGraphviz(f"Graphviz could not draw the picture ({'; '.join(failures)})", hint=hint)


def _tidied(svg: bytes) -> bytes:
    """Graphviz rounds its background inwards, which leaves a clear fringe. And a viewer need not fetch its DTD."""
    start = svg.find(b"<svg")
    background = rb'<rect x="-1%" y="-1%" width="102%" height="102%" fill="white"/>'
    return re.sub(rb"(<svg[^>]*>)", rb"\1\n" + background, svg[start:], count=1)
